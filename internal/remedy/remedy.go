// Package remedy holds the built-in fixers, and the engine that runs them.
//
// A remedy is one file that turns a config entry and a fresh probe into a Plan.
// It changes nothing itself. The Engine previews the plan, backs up, applies
// it, probes again, and keeps it or rolls it back.
package remedy

import (
	"context"
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/source/sessionfix"
	"github.com/mcpx-diag/mcpx/schema"
)

// Remedy is a built-in fixer. The catalog says which codes it is for.
type Remedy struct {
	Key string
	// Plan says what would repair the case. Its error is the step that a person must take instead.
	Plan func(context.Context, Case) (Plan, error)
	// Worthwhile, if set, says from the config alone why healing should not
	// try the remedy. It spares the doctor, which has just probed, a second long wait.
	Worthwhile func(Case) error
	// Explicit keeps the remedy from healing and from fixes in bulk.
	Explicit bool
	// Answer takes Plan's place in a remedy that changes nothing.
	Answer func(fixer.FixRequest, Case) fixer.FixResult
}

var remedies = map[string]Remedy{}

func declare(r Remedy) {
	if _, taken := remedies[r.Key]; taken {
		panic("remedy declared twice: " + r.Key)
	}
	remedies[r.Key] = r
	// The registry's copy serves a direct call, for the usual data folder and with no log.
	fixer.Register(r.Key, func(ctx context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
		dir, err := datadir.Resolve("")
		if err != nil {
			return fixer.FixResult{}, err
		}
		engine, err := New(dir, nil)
		if err != nil {
			return fixer.FixResult{}, err
		}
		return engine.fix(ctx, r, req)
	})
}

// The askers that act with nobody looking at each plan.
const (
	AskerService = "heal"
	AskerDoctor  = "doctor-heal"
	AskerBulk    = "fix-all"
)

func unattended(asker string) bool {
	return asker == AskerService || asker == AskerDoctor || asker == AskerBulk
}

// Automatic lists the fixers for a code that may run without an explicit request, best first.
func Automatic(code schema.Code) []string {
	entry, _ := schema.Get(code)
	return slices.DeleteFunc(fixer.KeysFor(code), func(key string) bool {
		return remedies[key].Explicit || slices.ContainsFunc(entry.FixSteps, func(step schema.FixStep) bool {
			return step.FixerKey == key && step.Destructive
		})
	})
}

// FirstToAsk is the key for an unattended request to begin with. It is empty if
// the hosts can choose among several, which spares the wait for a fixer that the
// server's own host lacks.
func FirstToAsk(code schema.Code) string {
	automatic := Automatic(code)
	repairs := slices.DeleteFunc(fixer.KeysFor(code), func(key string) bool { return key == sessionfix.ShowLogs })
	if len(automatic) == 0 || len(automatic) > 1 && slices.Equal(automatic, repairs) {
		return ""
	}
	return automatic[0]
}

// OnlyOnRequest reports whether key is a repair that Automatic leaves out.
func OnlyOnRequest(key string) bool { return remedies[key].Explicit && remedies[key].Plan != nil }

// ManualStep is the first thing for a person to do, out of a verdict's steps or else the catalog's.
func ManualStep(code schema.Code, steps []schema.FixStep) string {
	entry, _ := schema.Get(code)
	for _, step := range slices.Concat(steps, entry.FixSteps) {
		switch step.Type {
		case schema.FixStepCommand:
			return step.Label + ": " + step.Command
		case schema.FixStepLink:
			return step.Label
		}
	}
	return "See 'mcpx explain " + string(code) + "'"
}

// Quote writes a name for a command line that a person will paste.
func Quote(name string) string {
	quoted, err := syntax.Quote(name, syntax.LangBash)
	if err != nil {
		return "SERVER"
	}
	return quoted
}

// needsYou is a remedy's answer when only a person can help.
func needsYou(format string, args ...any) error { return fmt.Errorf(format, args...) }
