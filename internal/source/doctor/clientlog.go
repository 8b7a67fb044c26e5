package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/source/clientlog"
	"github.com/mcpx-diag/mcpx/schema"
)

// heldByClient are the faults of a second copy, while the client's own is running.
var heldByClient = []schema.Code{"MCPX_RUNTIME_PORT_IN_USE", "MCPX_RUNTIME_RESOURCE_LOCKED", "MCPX_DOCKER_NAME_CONFLICT", "MCPX_OAUTH_CALLBACK_PORT_IN_USE"}

// weighClientLog adds the client's own last try, and withdraws a fault that only the probe can have.
func (f *Finding) weighClientLog(entry clientconfig.Entry, env clientconfig.Env) {
	last, found := clientlog.Latest(env, entry)
	if !found {
		return
	}
	client, when := clientconfig.Title(entry.Client), ago(last.Time)
	if !last.OK {
		f.noteFailedTry(entry, last, fmt.Sprintf("%s's last try, %s, failed", client, when))
		return
	}
	if !f.Probed || f.Probe.OK {
		f.note(Info, "%s's log shows it connected %s", client, when)
		return
	}
	code := f.code()
	var because string
	switch {
	case last.Connected && slices.Contains(heldByClient, code):
		because = "a second copy cannot start beside the one that " + client + " runs"
	case code.Domain() == "OAUTH" && !hasAuthorization(entry) || code == schema.HTTPUnauth && len(entry.Headers) == 0:
		because = "it asks for a sign-in, and mcpx holds none of " + client + "'s tokens"
	default:
		f.note(Info, "%s's log shows it connected %s; its next start is likely to fail", client, when)
		return
	}
	f.excused = &Check{Result: Info, Code: code, Text: fmt.Sprintf("%s; its log shows the server connected %s", because, when)}
	f.Event = schema.Event{
		Kind: schema.KindOK, Proxy: entry.Proxy, Server: entry.Name, Client: entry.Client, Transport: f.Event.Transport,
		Labels: map[string]string{"evidence": "client log"},
	}
}

func hasAuthorization(entry clientconfig.Entry) bool {
	for name := range entry.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return false
}

func (f *Finding) noteFailedTry(entry clientconfig.Entry, last clientlog.Outcome, text string) {
	seen := classifier.Default().Stamp(schema.Event{
		Transport: entry.Transport, Message: probe.Scrub(last.Message, entry.Secrets), Stderr: probe.Scrub(last.Stderr, entry.Secrets),
	}.Sanitized())
	seen.Cause = "" // it is not shown, so it cannot stand for the output
	details := append(lastOutput(seen), "Log: "+last.Path)
	if f.Probe.OK {
		text = "it works here, but " + text
		details = append(details, "Restart the client. If it fails there again, compare its environment with this terminal's.")
	}
	f.Notes = append(f.Notes, Check{Result: Info, Text: text + ": " + seen.Message, Code: seen.Code, Details: details})
}
