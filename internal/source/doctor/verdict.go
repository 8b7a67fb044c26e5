package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// verdict is an outcome with what the pipeline knew before, and made of it.
type verdict struct {
	outcome
	before, after view.Server
	// stamped is the outcome's failure with its code; zero for other kinds.
	stamped schema.Event
	fixer   string
}

func (v verdict) server() Server {
	server := Server{
		Server: v.Event.Server, Proxy: v.Event.Proxy, Client: v.Event.Client, Path: v.path, Line: v.line, Fixer: v.fixer,
		Status: cmp.Or(v.after.Status, schema.StatusUnknown), Code: v.after.Code, Cause: v.after.Cause, FixSteps: v.after.FixSteps,
	}
	// The state keeps a cause for a minute against its symptoms, but this run may have found a new fault.
	if entry, known := schema.Get(v.stamped.Code); known {
		server.Code, server.Cause, server.FixSteps = v.stamped.Code, v.stamped.Cause, v.stamped.FixSteps
		if v.after.Code != v.stamped.Code {
			server.Status = entry.Status
		}
		if v.stamped.Survived {
			server.Status = schema.StatusDegraded
		}
	}
	// These fixers only write down an address that the probe has found to answer.
	server.FixSteps = slices.DeleteFunc(append([]schema.FixStep{}, server.FixSteps...), func(step schema.FixStep) bool {
		return strings.HasPrefix(step.FixerKey, "remote_") && v.Event.Transport != probe.Stdio && v.Probed && v.Probe.Hints.Answers == nil && len(server.FixSteps) > 1
	})
	server.Checks = slices.Concat(v.headline(server), v.Notes, v.history())
	if v.variables != "" && !v.disabled {
		server.Checks[0].Details = append(server.Checks[0].Details, "In its entry, "+v.variables+".")
	}
	for i, check := range server.Checks {
		server.Checks[i].Text = schema.Redact(check.Text)
	}
	return server
}

func (v verdict) headline(server Server) []Check {
	switch kind := v.Event.Kind; {
	case v.excused != nil:
		return []Check{*v.excused}
	case v.disabled || kind == schema.KindRegistered:
		return []Check{{Result: Info, Text: v.Event.Message}}
	case kind == schema.KindRemoved && v.Event.Server == clientconfig.FileServer:
		return []Check{{Result: Info, Text: "removed: the faulty file of " + v.Event.Proxy + " is gone, or holds no servers now"}}
	case kind == schema.KindRemoved:
		return []Check{{Result: Info, Text: "removed: it is no longer in its config"}}
	case kind == schema.KindOK && v.Event.Server == clientconfig.FileServer:
		return []Check{{Result: OK, Text: v.path + " is sound again"}}
	case kind == schema.KindOK:
		return []Check{v.answered()}
	}
	fault := Check{Result: Fail, Code: server.Code, Text: cmp.Or(server.Cause, v.Event.Message), Details: slices.Concat(v.details, lastOutput(v.stamped))}
	// The probe's own words add nothing to an exit or a system error.
	typed := v.stamped.ExitCode != nil || v.stamped.Signal != "" || v.stamped.Errno != ""
	if (v.Probed && !typed || v.stamped.Confidence == schema.ConfidenceLow) && !strings.Contains(fault.Text, v.stamped.Message) {
		fault.Details = append([]string{"Seen: " + v.stamped.Message}, fault.Details...)
	}
	if server.Status == schema.StatusDegraded {
		fault.Result = Info
	}
	if v.Probe.OK {
		fault.Details = append(fault.Details, "It does answer: "+v.answered().Text+".")
	}
	return []Check{fault}
}

func (v verdict) answered() Check {
	took, unit := v.Probe.Elapsed, time.Millisecond
	if took > time.Second {
		unit = 100 * time.Millisecond
	}
	text := fmt.Sprintf("%s over %s in %s", plural(len(v.Probe.Tools), "tool"), v.Probe.Event.Transport, max(took.Round(unit), unit))
	if name := strings.TrimSpace(v.Probe.Info.Name + " " + v.Probe.Info.Version); name != "" {
		text += " (" + name + ")"
	}
	return Check{Result: OK, Text: text}
}

// history tells what the pipeline had seen before this run, where that is news.
func (v verdict) history() (checks []Check) {
	was := v.before
	if was.Code != "" && was.Code != v.stamped.Code && v.Event.Kind != schema.KindRemoved {
		text := fmt.Sprintf("before this check it was %s, which began %s: %s", statusWords[was.Status], ago(was.Since), cmp.Or(was.Cause, was.LastError))
		checks = append(checks, Check{Result: Info, Text: text, Code: was.Code})
	} else if was.Code != "" && was.Code == v.stamped.Code && time.Since(was.Since) > time.Minute {
		checks = append(checks, Check{Result: Info, Text: "the trouble began " + ago(was.Since)})
	}
	if step := was.Healing; step != nil && (was.Code != "" || step.SafeProfile) {
		text := fmt.Sprintf("automatic repair: %s, after %s", strings.ReplaceAll(step.Phase, "_", " "), plural(step.Attempts, "attempt"))
		if step.SafeProfile {
			text += ", with the safe profile"
		}
		if step.LastError != "" {
			text += ": " + step.LastError
		}
		checks = append(checks, Check{Result: Info, Text: text})
	}
	if v.after.Flapping && v.after.Status != schema.StatusRemoved {
		checks = append(checks, Check{Result: Info, Text: "it keeps failing and recovering"})
	}
	if v.after.Mute != nil {
		checks = append(checks, Check{Result: Info, Text: "it is muted, so no notification goes out"})
	}
	return checks
}

// lastOutput is the line that decided the code, or else the last few.
func lastOutput(event schema.Event) (lines []string) {
	const few, longest = 4, 240
	said := event.Stderr
	if event.Confidence == schema.ConfidenceHigh && event.Evidence != "" && strings.Contains(said, event.Evidence) {
		if said = event.Evidence; strings.Contains(event.Cause, said) {
			return nil
		}
	}
	for line := range strings.Lines(said) {
		if text := []rune(strings.TrimSpace(line)); len(text) > longest {
			lines = append(lines, quoted+string(text[:longest])+"…")
		} else if len(text) > 0 {
			lines = append(lines, quoted+string(text))
		}
	}
	return lines[max(0, len(lines)-few):]
}
