package fixer_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/fixer"
)

func saying(preview string) fixer.FixerFunc {
	return func(_ context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
		return fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: preview, Next: req.Mode}, nil
	}
}

func register(t *testing.T, key string, f fixer.FixerFunc) {
	t.Helper()
	fixer.Register(key, f)
	t.Cleanup(func() { fixer.Register(key, nil) })
}

func TestALaterFixerReplacesAnEarlierOne(t *testing.T) {
	register(t, "zz", saying("old"))
	register(t, "aa", saying("other"))
	register(t, "zz", saying("new"))

	result, err := fixer.InvokeFixer(t.Context(), "zz", fixer.FixRequest{})
	if err != nil || result.Preview != "new" || result.Next != fixer.ModeDryRun {
		t.Errorf("got %+v, %v; want a dry run of the later fixer", result, err)
	}
	if keys := fixer.FixerKeys(); !slices.IsSorted(keys) || keys[0] != "aa" || keys[len(keys)-1] != "zz" {
		t.Errorf("keys = %v", keys)
	}
}

func TestInvokeFixerErrors(t *testing.T) {
	register(t, "panics", func(context.Context, fixer.FixRequest) (fixer.FixResult, error) { panic("boom") })

	if _, err := fixer.InvokeFixer(t.Context(), "absent", fixer.FixRequest{}); !errors.Is(err, fixer.ErrUnknownFixer) {
		t.Errorf("unknown key: %v", err)
	}
	result, err := fixer.InvokeFixer(t.Context(), "panics", fixer.FixRequest{})
	if err == nil || result.Outcome != fixer.OutcomeFailed || !strings.Contains(result.FailureMsg, "boom") {
		t.Errorf("panic: %+v, %v", result, err)
	}
	result, err = fixer.InvokeFixer(t.Context(), "panics", fixer.FixRequest{Mode: "Execute"})
	if err == nil || result.Outcome != fixer.OutcomeBlocked {
		t.Errorf("unknown mode: %+v, %v", result, err)
	}
}
