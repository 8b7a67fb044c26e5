// Package fixbus is the protocol by which a fix is asked for, claimed and ended.
//
// A request is logged on mcpx.fix.request. Whoever first writes the request's
// claim owns it, and must log its result. A host that has claimed a request
// renews the claim while it works. The asker and the service both look after a
// request that nobody claims, or whose claim goes stale, and end it themselves.
package fixbus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// ClaimWindow is how long a request waits for a host.
	ClaimWindow = 10 * time.Second
	// Pace is the least time between two executions for one server and code.
	Pace = time.Second
	// PlanChanged is the reason given when a plan is no longer what was previewed.
	PlanChanged = "the plan has changed since its preview, so nothing was done; preview it again"

	maxText = 16 << 10
)

// These repeat the constants of package fixer, which imports this one.
const (
	dryRun  = "dry_run"
	failed  = "failed"
	blocked = "blocked"
)

// ParseRequest reads a message on mcpx.fix.request. The subject says whose it
// is. What has no id is no request: an acknowledgement looks like that.
func ParseRequest(subject string, body []byte) (asked bus.FixAsked, ok bool) {
	names, err := bus.FixRequest.Names(subject, 3)
	if err != nil || bus.Decode(body, &asked) != nil || schema.CheckName(asked.ID) != nil {
		return asked, false
	}
	asked.Proxy, asked.Server, asked.Asker = names[0], names[1], names[2]
	return asked, true
}

// requestWithoutID reads what is plainly meant as a request, and names it by its place in the log.
func requestWithoutID(message bus.Message) (asked bus.FixAsked, ok bool) {
	names, err := bus.FixRequest.Names(message.Subject, 3)
	if err != nil || json.Unmarshal(message.Data, &asked) != nil || asked.ID != "" || asked.Mode+asked.FixerKey+asked.UndoOf == "" {
		return asked, false
	}
	asked.ID, asked.Proxy, asked.Server, asked.Asker = fmt.Sprint("no-id-", message.Seq), names[0], names[1], names[2]
	return asked, true
}

func parseResult(subject string, body []byte) (ended bus.FixEnded, ok bool) {
	names, err := bus.FixResult.Names(subject, 2)
	if err != nil || bus.Decode(body, &ended) != nil || ended.ID == "" {
		return ended, false
	}
	ended.Proxy, ended.Server = names[0], names[1]
	return ended, true
}

// Ending is the result of a request, with this outcome and reason.
func Ending(asked bus.FixAsked, outcome, reason string) bus.FixEnded {
	return bus.FixEnded{
		V: schema.Version, ID: asked.ID, Time: time.Now().UTC(),
		Proxy: asked.Proxy, Server: asked.Server, Asker: asked.Asker,
		FixerKey: asked.FixerKey, Code: asked.Code, Mode: cmp.Or(asked.Mode, dryRun), UndoOf: asked.UndoOf,
		Outcome: outcome, FailureMsg: reason,
	}
}

// RequestOf is the request that a result answers.
func RequestOf(ended bus.FixEnded) bus.FixAsked {
	return bus.FixAsked{
		ID: ended.ID, Proxy: ended.Proxy, Server: ended.Server, Asker: ended.Asker,
		FixerKey: ended.FixerKey, Code: ended.Code, Mode: ended.Mode, UndoOf: ended.UndoOf,
	}
}

// RetryAfter is how long to wait if the request came too soon after another, and else 0.
func RetryAfter(ended bus.FixEnded) time.Duration {
	return time.Duration(ended.RetryAfterMS) * time.Millisecond
}

// sanitized is ended with its free text redacted and bounded.
func sanitized(ended bus.FixEnded) bus.FixEnded {
	clean := func(text string) string {
		if text = schema.Redact(text); len(text) > maxText {
			const mark = "\n[… cut …]\n"
			keep := (maxText - len(mark)) / 2
			text = text[:keep] + mark + text[len(text)-keep:]
		}
		return strings.ToValidUTF8(text, "")
	}
	for _, text := range []*string{&ended.Preview, &ended.FailureMsg, &ended.Next, &ended.FixerKey, &ended.Mode, &ended.UndoOf} {
		*text = clean(*text)
	}
	if len(ended.Changed) > 0 {
		ended.Changed = strings.Split(clean(strings.Join(ended.Changed, "\n")), "\n")
	}
	return ended
}
