// Package doctor checks the servers of this machine's MCP clients. It starts
// each as its client would, emits what happened, and reports what the
// pipeline made of that.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/wrappers"
	"github.com/mcpx-diag/mcpx/schema"
)

// longestWait bounds the wait for a server, however patient its client is.
const longestWait = time.Minute

// Options say how entries are checked. The zero value only probes.
type Options struct {
	// Timeout replaces each client's own.
	Timeout time.Duration
	// Dir, if set, holds the approvals and tool pins to honour.
	Dir datadir.Dir
	// Env, if its Home is set, leads to the clients' own logs.
	Env clientconfig.Env
	// OnInstall, if set, hears of a download that outlasts the time-out.
	OnInstall func(server string)
}

// Finding is what checking one entry found.
type Finding struct {
	// Event is raw. Its kind is registered for an entry that cannot be checked or is switched off.
	Event schema.Event
	// Probe is zero unless Probed.
	Probe  probe.Result
	Probed bool
	// Notes are the lines beside the verdict.
	Notes []Check
	// details belong under the verdict.
	details []string
	// excused is the fault that the client's log has shown to be none.
	excused *Check
}

// CheckEntry judges an entry's config and probes its server. It records nothing.
func CheckEntry(ctx context.Context, entry clientconfig.Entry, options Options) Finding {
	f := examine(ctx, entry, options)
	f.Event.Proxy, f.Event.Server, f.Event.Client = entry.Proxy, entry.Name, entry.Client
	f.Event.Transport = cmp.Or(f.Event.Transport, entry.Transport)
	for _, finding := range entry.Findings {
		if finding.String() != f.Event.Message {
			f.Notes = append(f.Notes, Check{Result: Info, Text: finding.String(), Code: finding.Code})
		}
	}
	if options.Env.Home != "" && entry.Disabled == "" {
		f.weighClientLog(entry, options.Env)
	}
	return f
}

func examine(ctx context.Context, entry clientconfig.Entry, options Options) Finding {
	if entry.Disabled != "" {
		return unchecked("not started: " + entry.Disabled)
	}
	if fatal, found := entry.Fatal(); found {
		return Finding{Event: configEvent(fatal, entry)}
	}
	if len(entry.NotChecked) > 0 {
		return unchecked("not checked: " + strings.Join(entry.NotChecked, "; "))
	}
	if options.Dir != "" {
		if approved, err := Approved(options.Dir, entry); err != nil {
			return unchecked("not started: " + err.Error())
		} else if !approved {
			return pendingApproval(entry)
		}
	}
	f := probeEntry(ctx, entry, options)
	if !f.Probe.OK {
		f.blameConfig(entry)
		for _, suspect := range entry.Suspects {
			f.note(Info, "%s", suspect)
		}
		return f
	}
	// Our own patience does not make the client's any longer.
	if limit := entry.Timeout; limit > 0 && options.Timeout > limit && f.Probe.Elapsed > limit && entry.Transport == probe.Stdio {
		f.Event = schema.Event{Kind: schema.KindFailure, Phase: "handshake", Code: schema.STDIOHandshakeTimeout, Message: fmt.Sprintf(
			"the server answers after %s, but the client gives up after %s", f.Probe.Elapsed.Round(100*time.Millisecond), limit)}
		return f
	}
	for _, finding := range entry.Findings {
		if finding.Level == clientconfig.Degraded && f.Event.Kind == schema.KindOK {
			f.Event = configEvent(finding, entry)
		}
	}
	if options.Dir != "" {
		f.comparePins(options.Dir, entry)
		// The entry works, but an ok would hide that its client still talks to the old one.
		if _, drifted := wrappers.Look(options.Dir, entry); drifted && f.Event.Kind == schema.KindOK {
			f.Event = wrappers.Drift(wrappers.Edited(entry))
		}
	}
	return f
}

func unchecked(why string) Finding {
	return Finding{Event: schema.Event{Kind: schema.KindRegistered, Message: why}}
}

func configEvent(finding clientconfig.Finding, entry clientconfig.Entry) schema.Event {
	return finding.Event(entry.Proxy, entry.Name, entry.Client)
}

func pendingApproval(entry clientconfig.Entry) Finding {
	return Finding{Event: schema.Event{
		Kind: schema.KindFailure, Phase: "config", Code: schema.QuarantinePendingApproval,
		Message: "not started: it comes from a project's file, and nobody has approved it",
	}, details: []string{Describe(entry)}}
}

// blameConfig names the mistake in the file that explains a failure, if there is one.
func (f *Finding) blameConfig(entry clientconfig.Entry) {
	if finding, found := entry.Explain(f.code()); found {
		blamed := configEvent(finding, entry)
		f.Event.Code, f.Event.Message = blamed.Code, blamed.Message
	}
}

// code is the code that the built-in rules give. It only steers the doctor's
// next look: the verdict that counts is the pipeline's.
func (f *Finding) code() schema.Code {
	if f.Event.Code != "" {
		return f.Event.Code
	}
	return classifier.Default().Stamp(f.Event.Sanitized()).Code
}

func probeEntry(ctx context.Context, entry clientconfig.Entry, options Options) Finding {
	if entry.Wrapped != nil {
		if _, fault := probe.Command(entry.LaunchAsWritten()); fault != nil {
			return Finding{Event: fault.Event, Probe: *fault, Probed: true, details: []string{"The entry starts its server through 'mcpx wrap'."}}
		}
	}
	direct := probe.Run(ctx, options.prepare(entry, entry.Launch()))
	f := Finding{Event: direct.Event, Probe: direct, Probed: true}
	// A second try after a time-out would double the wait.
	if prefixed, set := entry.LaunchThroughPrefix(); set && (direct.OK || direct.Elapsed < options.timeout(entry)) {
		f.weighPrefix(entry, probe.Run(ctx, options.prepare(entry, prefixed)))
	}
	f.noteHints(entry)
	return f
}

func (o Options) timeout(entry clientconfig.Entry) time.Duration {
	return cmp.Or(o.Timeout, min(entry.Timeout, longestWait), probe.DefaultTimeout)
}

func (o Options) prepare(entry clientconfig.Entry, target probe.Target) probe.Target {
	target.Timeout, target.Filtered = o.timeout(entry), entry.Wrapped != nil
	if o.Timeout == 0 {
		target.InstallTimeout = longestWait
	}
	if o.OnInstall != nil {
		target.OnInstall = func() { o.OnInstall(entry.Name) }
	}
	return target
}

// weighPrefix says which part broke: the server, or the shell prefix that its client puts before it.
func (f *Finding) weighPrefix(entry clientconfig.Entry, prefixed probe.Result) {
	prefix := probe.Scrub(entry.ShellPrefix, entry.Secrets)
	switch direct := f.Probe; {
	case prefixed.OK && direct.OK && direct.Hints.Noise == "" && prefixed.Hints.Noise != "":
		f.Event, f.Probe = prefixed.Event, prefixed
		f.note(Info, "the text on stdout comes from the shell prefix %s: directly, the server writes none", prefix)
	case prefixed.OK && direct.OK:
		f.Event, f.Probe = prefixed.Event, prefixed
		f.note(OK, "starts directly, and through the shell prefix %s", prefix)
	case prefixed.OK:
		f.Event, f.Probe = prefixed.Event, prefixed
		f.note(Info, "starts only through the shell prefix %s; directly, %s", prefix, direct.Event.Message)
	case direct.OK:
		f.Event, f.Probe = prefixed.Event, prefixed
		f.Event.Code = "MCPX_STDIO_SHELL_PREFIX_FAILED"
		f.Event.Message = fmt.Sprintf("the server starts directly, but not through the shell prefix %s: %s", prefix, prefixed.Event.Message)
		if prefixed.Event.Phase != "spawn" {
			f.details = []string{"The prefix gets the whole command line as one argument, and must hand it to a shell."}
		}
	default:
		f.note(Info, "the shell prefix %s is not to blame: the server fails without it too", prefix)
	}
}

func (f *Finding) noteHints(entry clientconfig.Entry) {
	result, client := f.Probe, clientconfig.Title(entry.Client)
	if result.OK && result.Hints.Installing {
		f.note(Info, "its first download outlasted the time-out; it is installed now")
	} else if result.OK && entry.Timeout > 0 && result.Elapsed > entry.Timeout {
		f.note(Info, "it took longer to start than the %s that %s waits", entry.Timeout, client)
	}
	if result.Info.Modern() {
		f.note(Info, "it speaks only protocol %s, so a client that opens with initialize cannot use it", result.Info.Protocol)
	}
	if problems := result.Hints.ToolProblems; len(problems) > 0 && result.Event.Code != "MCPX_PROTOCOL_TOOL_SCHEMA_INVALID" {
		f.Notes = append(f.Notes, Check{Result: Info, Text: "clients may refuse some of its tools", Details: problems})
	}
	if oauth := result.Hints.OAuth; oauth != nil && oauth.Problem == "" {
		f.details = append(f.details, fmt.Sprintf("mcpx holds none of %s's tokens: if you are signed in there, all may be well.", client))
		if oauth.NeedsClientID {
			f.details = append(f.details, oauth.Issuer+" registers no clients, so the entry needs a client id.")
		}
	}
}

func (f *Finding) note(result Result, format string, args ...any) {
	f.Notes = append(f.Notes, Check{Result: result, Text: fmt.Sprintf(format, args...)})
}
