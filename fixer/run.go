package fixer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
)

const (
	defaultTimeout = 5 * time.Minute
	// grace is how long a fixer may take to roll back once its context has ended.
	grace = 10 * time.Second
)

// carryOut runs a claimed request and logs its result.
func (h *Host) carryOut(ctx context.Context, claim *fixbus.Claim, f FixerFunc, req FixRequest) (FixResult, error) {
	started := time.Now()
	req.Mode = cmp.Or(req.Mode, ModeDryRun)
	result := h.runPaced(ctx, f, req)
	ended := fixbus.Ending(askedOf(req), result.Outcome, result.FailureMsg)
	ended.Code = cmp.Or(result.Code, req.Code)
	ended.Plan, ended.Preview = result.Plan, result.Preview
	ended.Changed = strings.FieldsFunc(result.Changed, func(r rune) bool { return r == '\n' })
	ended.Next, ended.NextCode = result.Next, result.NextCode
	ended.RetryAfterMS = int64((result.RetryAfter + time.Millisecond - 1) / time.Millisecond)
	ended.DurationMS = time.Since(started).Milliseconds()
	return result, claim.End(ctx, ended)
}

func (h *Host) runPaced(ctx context.Context, f FixerFunc, req FixRequest) FixResult {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(h.Timeout, defaultTimeout))
	defer cancel()
	h.once.Do(func() { h.running = make(chan struct{}, maxRunning) })
	select {
	case h.running <- struct{}{}:
		defer func() { <-h.running }()
	case <-ctx.Done():
		return blocked("the host stopped, or was busy for too long, before the fixer could run; ask again")
	}
	if req.Mode != ModeExecute {
		return preview(ctx, f, req)
	}
	if req.Plan != "" && !h.OwnPlans {
		if shown := preview(ctx, f, req); shown.Outcome != OutcomeSuccess {
			return shown
		} else if shown.Plan != req.Plan {
			shown.Outcome, shown.FailureMsg = OutcomeBlocked, fixbus.PlanChanged
			return shown
		}
	}
	if req.UndoOf != "" {
		return call(ctx, f, req)
	}
	done, wait := h.pace.admit(req, time.Now())
	if wait > 0 {
		return FixResult{Outcome: OutcomeBlocked, RetryAfter: wait,
			FailureMsg: "another fix of this server is running, or began less than a second ago; ask again shortly"}
	}
	defer done()
	result := call(ctx, f, req)
	result.Plan = cmp.Or(result.Plan, req.Plan)
	return result
}

func preview(ctx context.Context, f FixerFunc, req FixRequest) FixResult {
	if req.Mode == ModeExecute {
		req.Mode = ModeDryRun
	}
	result := call(ctx, f, req)
	if result.Plan == "" && result.Outcome == OutcomeSuccess {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{req.Proxy, req.ServerID, req.FixerKey, req.UndoOf, result.Preview}))
		result.Plan = fmt.Sprintf("%x", sum[:8])
	}
	return result
}

// call always comes back with one of the three outcomes, whatever f does.
func call(ctx context.Context, f FixerFunc, req FixRequest) FixResult {
	answer := make(chan FixResult, 1)
	go func() { answer <- settled(invoke(ctx, f, req)) }()
	select {
	case result := <-answer:
		return result
	case <-ctx.Done():
	}
	select {
	case result := <-answer:
		return result
	case <-time.After(grace):
		return FixResult{Outcome: OutcomeFailed, FailureMsg: "the fixer did not end when it was told to, and may still be running"}
	}
}

func settled(result FixResult, err error) FixResult {
	switch {
	case err != nil:
		if result.Outcome != OutcomeBlocked {
			result.Outcome = OutcomeFailed
		}
		result.FailureMsg = cmp.Or(result.FailureMsg, err.Error())
	case result.Outcome != OutcomeSuccess && result.Outcome != OutcomeFailed && result.Outcome != OutcomeBlocked:
		result.FailureMsg = fmt.Sprintf("the fixer gave the unknown outcome %q", result.Outcome)
		result.Outcome = OutcomeFailed
	}
	return result
}

func requestOf(asked bus.FixAsked) FixRequest {
	return FixRequest{
		ID: asked.ID, Proxy: asked.Proxy, ServerID: asked.Server, Asker: asked.Asker, Mode: asked.Mode,
		FixerKey: asked.FixerKey, Code: asked.Code, Plan: asked.Plan, UndoOf: asked.UndoOf,
	}
}

func askedOf(req FixRequest) bus.FixAsked {
	return bus.FixAsked{
		ID: req.ID, Proxy: req.Proxy, Server: req.ServerID, Asker: req.Asker, Mode: req.Mode,
		FixerKey: req.FixerKey, Code: req.Code, Plan: req.Plan, UndoOf: req.UndoOf,
	}
}
