package bus

import (
	"fmt"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// Topic is the fixed start of a subject. Escaped names follow it.
type Topic string

// The topics, each with the names that follow it.
const (
	Raw   Topic = "mcpx.raw"   // proxy, server
	Batch Topic = "mcpx.batch" // proxy; the body is raw events as JSON lines

	Code         Topic = "mcpx.code"         // domain, code, proxy, server
	Seen         Topic = "mcpx.seen"         // proxy, server
	Rejected     Topic = "mcpx.rejected"     // proxy
	Reclassified Topic = "mcpx.reclassified" // proxy, server
	FixRequest   Topic = "mcpx.fix.request"  // proxy, server, asker
	FixResult    Topic = "mcpx.fix.result"   // proxy, server
	Mute         Topic = "mcpx.mute"         // proxy, server
	Healing      Topic = "mcpx.healing"      // proxy, server
	Checkpoint   Topic = "mcpx.checkpoint"   // proxy, server

	State Topic = "mcpx.state" // status, proxy, server

	Heartbeat Topic = "mcpx.heartbeat" // proxy
	FixClaim  Topic = "mcpx.fix.claim" // proxy, request id
	// Control holds the stages' own notes. It lies outside "mcpx.>", which
	// the owner may publish to and subscribers listen on.
	Control Topic = "mcpxctl" // what, whose
)

// Subject joins the topic and the escaped names.
func (t Topic) Subject(names ...string) string {
	var subject strings.Builder
	subject.WriteString(string(t))
	for _, name := range names {
		subject.WriteByte('.')
		subject.WriteString(schema.EscapeName(name))
	}
	return subject.String()
}

// Under is the filter for every subject that starts with these names.
func (t Topic) Under(names ...string) string { return t.Subject(names...) + ".>" }

// Holds reports whether subject is under the topic.
func (t Topic) Holds(subject string) bool {
	return len(subject) > len(t) && subject[len(t)] == '.' && subject[:len(t)] == string(t)
}

// Names returns the unescaped names of a subject, which must be under the
// topic and have exactly count of them.
func (t Topic) Names(subject string, count int) ([]string, error) {
	if !t.Holds(subject) {
		return nil, fmt.Errorf("the subject is not under %s", t)
	}
	names := strings.Split(subject[len(t)+1:], ".")
	if len(names) != count {
		return nil, fmt.Errorf("a subject under %s takes %d names, and this one has %d; write a dot in a name as %%2E", t, count, len(names))
	}
	for i, token := range names {
		name, err := schema.UnescapeName(token)
		if err != nil {
			return nil, fmt.Errorf("a name in the subject has a %% without two hex digits; write %% itself as %%25")
		}
		names[i] = name
	}
	return names, nil
}

// FirstName is the name that follows the topic, or "" for a subject of another.
// It makes the best of a malformed subject, which Names refuses.
func (t Topic) FirstName(subject string) string {
	if !t.Holds(subject) {
		return ""
	}
	token, _, _ := strings.Cut(subject[len(t)+1:], ".")
	if name, err := schema.UnescapeName(token); err == nil {
		return name
	}
	return token
}
