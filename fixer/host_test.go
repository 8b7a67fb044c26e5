package fixer_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

type fixers = map[string]fixer.FixerFunc

func start(t *testing.T, b *bus.Bus, host *fixer.Host) (stop func()) {
	t.Helper()
	stop, err := host.Start(b.Conn())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return stop
}

func ask(t *testing.T, b *bus.Bus, asked bus.FixAsked) bus.FixEnded {
	t.Helper()
	asked.Proxy, asked.Asker = "edge/1", "test"
	ended, err := fixbus.Ask(t.Context(), b, asked)
	if err != nil {
		t.Error(err)
	}
	return ended
}

func counting(executions *atomic.Int32) fixer.FixerFunc {
	return func(_ context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
		if req.Mode == fixer.ModeExecute {
			executions.Add(1)
		}
		return fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: "restart " + req.ServerID}, nil
	}
}

func TestARequestRunsOnceHoweverOftenItIsDelivered(t *testing.T) {
	b := testrig.Bus(t)
	var executions atomic.Int32
	stops := []func(){
		start(t, b, &fixer.Host{Proxy: "edge/1", Fixers: fixers{"k": counting(&executions)}}),
		start(t, b, &fixer.Host{Proxy: "edge/1", Fixers: fixers{"k": counting(&executions)}}),
	}
	request := bus.FixAsked{ID: "once", Server: "a.b *", FixerKey: "k", Mode: fixer.ModeExecute}
	if ended := ask(t, b, request); ended.Outcome != fixer.OutcomeSuccess || ended.Server != "a.b *" || ended.Asker != "test" {
		t.Fatalf("got %+v", ended)
	}
	for _, stop := range stops {
		stop()
	}

	host := &fixer.Host{Proxy: "edge/1", Fixers: fixers{"k": counting(&executions)}}
	stop := start(t, b, host)
	if _, err := b.Publish(t.Context(), bus.FixRequest.Subject("edge/1", "a.b *", "test"), request); err != nil {
		t.Fatal(err)
	}
	ask(t, b, bus.FixAsked{Server: "a.b *", FixerKey: "k"})
	if _, err := host.Do(t.Context(), b.Conn(), fixer.FixRequest{ID: "once", ServerID: "x", FixerKey: "k", Mode: fixer.ModeExecute}); err == nil {
		t.Error("Do served an id again")
	}
	stop()
	if n := executions.Load(); n != 1 {
		t.Errorf("ran %d times", n)
	}
}

func TestEveryAnswerOfAFixerEndsItsRequest(t *testing.T) {
	b := testrig.Bus(t)
	token := "ghp_" + strings.Repeat("a1B2", 9)
	start(t, b, &fixer.Host{Proxy: "edge/1", Fixers: fixers{
		"panics": func(context.Context, fixer.FixRequest) (fixer.FixResult, error) { panic("boom") },
		"errs": func(context.Context, fixer.FixRequest) (fixer.FixResult, error) {
			return fixer.FixResult{}, errors.New("refused " + token)
		},
		"silent": func(context.Context, fixer.FixRequest) (fixer.FixResult, error) { return fixer.FixResult{}, nil },
	}})
	for key, want := range map[string]string{"panics": "boom", "errs": "refused", "silent": "unknown outcome"} {
		ended := ask(t, b, bus.FixAsked{Server: key, FixerKey: key, Mode: fixer.ModeExecute})
		if ended.Outcome != fixer.OutcomeFailed || !strings.Contains(ended.FailureMsg, want) || strings.Contains(ended.FailureMsg, token) {
			t.Errorf("%s: %+v", key, ended)
		}
	}
	if ended := ask(t, b, bus.FixAsked{Server: "a", FixerKey: "panics", Mode: "yes"}); ended.Outcome != fixer.OutcomeBlocked {
		t.Errorf("unknown mode: %+v", ended)
	}
}

func TestAnExecutionNeedsThePlanThatWasPreviewed(t *testing.T) {
	b := testrig.Bus(t)
	var executions atomic.Int32
	start(t, b, &fixer.Host{Proxy: "edge/1", Fixers: fixers{"k": counting(&executions)}})

	other := ask(t, b, bus.FixAsked{Server: "b", FixerKey: "k"})
	shown := ask(t, b, bus.FixAsked{Server: "a", FixerKey: "k"})
	refused := ask(t, b, bus.FixAsked{Server: "a", FixerKey: "k", Mode: fixer.ModeExecute, Plan: other.Plan})
	if shown.Mode != fixer.ModeDryRun || refused.Outcome != fixer.OutcomeBlocked || executions.Load() != 0 {
		t.Fatalf("%d executions after %+v and %+v", executions.Load(), shown, refused)
	}
	done := ask(t, b, bus.FixAsked{Server: "a", FixerKey: "k", Mode: fixer.ModeExecute, Plan: shown.Plan})
	if done.Outcome != fixer.OutcomeSuccess || executions.Load() != 1 {
		t.Errorf("got %+v", done)
	}
}

func TestAnExecutionDuringAnotherIsTooSoon(t *testing.T) {
	b := testrig.Bus(t)
	began := make(chan struct{})
	stop := start(t, b, &fixer.Host{Proxy: "edge/1", Fixers: fixers{"k": func(ctx context.Context, _ fixer.FixRequest) (fixer.FixResult, error) {
		close(began)
		<-ctx.Done()
		return fixer.FixResult{}, ctx.Err()
	}}})
	request := bus.FixAsked{Server: "a", FixerKey: "k", Mode: fixer.ModeExecute}
	first := make(chan bus.FixEnded)
	go func() { first <- ask(t, b, request) }()
	<-began

	if ended := ask(t, b, request); ended.Outcome != fixer.OutcomeBlocked || fixbus.RetryAfter(ended) <= 0 {
		t.Errorf("second: %+v", ended)
	}
	stop()
	if ended := <-first; ended.Outcome != fixer.OutcomeFailed {
		t.Errorf("a host that stops must still log its result; got %+v", ended)
	}
}

func TestAHostTakesOnlyWhatItServes(t *testing.T) {
	b := testrig.Bus(t)
	for name, req := range map[string]fixer.FixRequest{
		"another proxy":  {Proxy: "edge/2", ServerID: "a", FixerKey: "k"},
		"another server": {ServerID: "b", FixerKey: "k"},
		"another key":    {ServerID: "a", FixerKey: "other"},
		"another code":   {ServerID: "a", Code: "MCPX_HTTP_404"},
		"an undo":        {ServerID: "a", FixerKey: "k", UndoOf: "earlier"},
		"turned down":    {ServerID: "a", FixerKey: "k", Asker: "stranger"},
	} {
		host := &fixer.Host{Proxy: "edge/1", Server: "a", Fixers: fixers{"k": saying("")},
			Serves: func(req fixer.FixRequest) bool { return req.Asker != "stranger" }}
		if _, err := host.Do(t.Context(), b.Conn(), req); !errors.Is(err, fixer.ErrNotServed) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := (&fixer.Host{}).Start(b.Conn()); err == nil {
		t.Error("a host with no proxy started")
	}
}

func TestARequestWithNoKeyGetsTheBestFixerOfItsCode(t *testing.T) {
	b := testrig.Bus(t)
	keys := fixer.KeysFor("MCPX_STDIO_SPAWN_ENOENT")
	best, last := keys[0], keys[len(keys)-1]
	start(t, b, &fixer.Host{Proxy: "edge/1", Fixers: fixers{best: saying(""), last: saying("")},
		Serves: func(req fixer.FixRequest) bool { return req.ServerID == "a" || req.FixerKey == last }})

	for server, want := range map[string]string{"a": best, "b": last} {
		if ended := ask(t, b, bus.FixAsked{Server: server, Code: "MCPX_STDIO_SPAWN_ENOENT"}); ended.FixerKey != want {
			t.Errorf("%s got %q, want %q", server, ended.FixerKey, want)
		}
	}
}
