// Package fixer runs repairs on request.
//
// A fixer is a function with a key. The catalog's button steps name these
// keys, and so tie each code to its fixers, best first. A [Host] hears the
// requests for a proxy on NATS, claims each so that it runs once, calls the
// fixer, and logs how it ended.
package fixer

import (
	"context"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// The modes of a request. An empty mode is ModeDryRun.
const (
	ModeDryRun  = "dry_run"
	ModeExecute = "execute"
)

// The outcomes of a request.
const (
	// OutcomeSuccess means that the server now answers, or that its fault is
	// gone and the next one is named. For a dry run it means that there is a plan.
	OutcomeSuccess = "success"
	// OutcomeFailed means that the fix was tried and did not work.
	OutcomeFailed = "failed"
	// OutcomeBlocked means that something else must happen first.
	OutcomeBlocked = "blocked"
)

// FixerFunc previews or carries out one kind of repair. Unless the mode is
// ModeExecute it must change nothing. It must return when its context ends.
// A host logs an error as OutcomeFailed.
type FixerFunc func(context.Context, FixRequest) (FixResult, error) //nolint:revive // the name that mcpproxy's users know

// FixRequest asks for a repair. It never holds a command, a path or a URL: a
// fixer takes those from its own machine.
type FixRequest struct {
	// ServerID is the server's bare name.
	ServerID string `json:"server_id"`
	Mode     string `json:"mode,omitempty"`

	// ID names the request in the log.
	ID    string `json:"id,omitempty"`
	Proxy string `json:"proxy,omitempty"`
	Asker string `json:"asker,omitempty"`
	// FixerKey is empty to ask a host for its best fixer for Code.
	FixerKey string `json:"fixer_key,omitempty"`
	// Chosen is true if the asker named no fixer, and the host filled in FixerKey.
	Chosen bool `json:"chosen,omitempty"`
	// Code is the code that the asker saw as active. It is a hint, and may be empty.
	Code schema.Code `json:"code,omitempty"`
	// Plan is the hash that a preview returned.
	Plan string `json:"plan,omitempty"`
	// UndoOf is the ID of an execution to take back. Only Host.Undo gets such requests.
	UndoOf string `json:"undo_of,omitempty"`
}

// FixResult tells how a request ended. A host redacts its text before logging it.
type FixResult struct {
	Outcome string `json:"outcome"`
	// Preview says what the fix does, or did.
	Preview string `json:"preview,omitempty"`
	// FailureMsg says why the fix failed, or the step that would unblock it.
	FailureMsg string `json:"failure_msg,omitempty"`

	// Plan identifies what a dry run showed. A host hashes Preview if it is empty.
	Plan string `json:"plan,omitempty"`
	// Code is the fault that the fixer found, if it looked.
	Code schema.Code `json:"code,omitempty"`
	// Changed says what an execution changed, a line for each thing.
	Changed string `json:"changed,omitempty"`
	// Next is what is left for a person to do, such as restarting the client.
	Next string `json:"next,omitempty"`
	// NextCode is the fault that showed once this one was gone.
	NextCode schema.Code `json:"next_code,omitempty"`
	// RetryAfter is set when the request was blocked for coming too soon.
	RetryAfter time.Duration `json:"retry_after,omitempty"`
}

func blocked(reason string) FixResult {
	return FixResult{Outcome: OutcomeBlocked, FailureMsg: reason}
}

// KeysFor lists the fixers that the catalog offers for a code, best first.
func KeysFor(code schema.Code) []string {
	entry, _ := schema.Get(code)
	var keys []string
	for _, step := range entry.FixSteps {
		if step.Type == schema.FixStepButton {
			keys = append(keys, step.FixerKey)
		}
	}
	return keys
}
