package clientlog

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return hex.EncodeToString(sum[:12])
}

var terminalEscape = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))`)

func clean(text string, secrets []string) string {
	text = strings.ToValidUTF8(terminalEscape.ReplaceAllString(text, ""), "\uFFFD")
	return schema.Redact(probe.Scrub(strings.TrimSpace(text), secrets))
}

// event has an id that follows from the line alone, so that a log that is read
// again, or under another name, adds nothing.
func (v verdict) event(client string, id identity) schema.Event {
	event := schema.Event{
		ID:   "log-" + digest(id.name, v.stamp, v.nth, v.OK, v.survived),
		Time: v.Time, Proxy: id.proxy, Server: id.name, Client: client, Transport: cmp.Or(v.transport, id.transport),
		Kind: schema.KindOK, Labels: map[string]string{"source": "client log"},
	}
	if !v.OK {
		event.Kind, event.Phase, event.HTTPStatus, event.Survived = schema.KindFailure, v.phase, v.httpStatus, v.survived
		event.Message, event.Stderr, event.Labels["log"] = clean(v.Message, id.secrets), clean(v.Stderr, id.secrets), v.Path
	}
	return event
}
