package healer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// heal moves a server from phase to phase until it works or the budget is
// spent. Each phase is in the log before it begins, so a restart loses nothing.
func (h *Healer) heal(ctx context.Context, name view.Name) error {
	var step bus.HealingStep
	for first := true; ; first = false {
		rows, err := h.Servers(ctx, view.Filter{Proxy: name.Proxy, Server: name.Server})
		if err != nil || len(rows) == 0 {
			return err
		}
		row := rows[0]
		if first {
			step = carriedOver(row)
		}
		next := h.Policy.next(step, row)
		if next == "" {
			return nil
		}
		if step.Phase = next; next == Repairing {
			step.Attempts++
		} else if next == Repaired {
			step.LastError = ""
		}
		if err = h.note(ctx, step); err == nil && next == Waiting {
			err = bus.Pause(ctx, h.Policy.wait(step.Attempts))
		} else if err == nil && next == Repairing {
			step.LastError, err = h.attempt(ctx, row)
		}
		if err != nil {
			return err
		}
	}
}

// next is the phase that follows step, or empty if there is nothing to do.
func (p Policy) next(step bus.HealingStep, row view.Server) string {
	covered := p.covers(row.Status, row.Code)
	switch {
	case !covered && !underWay(&step), step.Phase == GaveUp && step.Attempts >= p.Attempts:
		return ""
	case !covered && (row.Status == schema.StatusHealthy || row.Status == schema.StatusDegraded):
		return Repaired
	case !covered, step.Attempts >= p.Attempts:
		return GaveUp
	case step.Attempts > 0 && step.Phase != Waiting:
		return Waiting
	}
	return Repairing
}

func (h *Healer) note(ctx context.Context, step bus.HealingStep) error {
	step.V, step.ID, step.Time = schema.Version, bus.NewID(), bus.Now()
	_, err := h.Bus.Publish(ctx, bus.Healing.Subject(step.Proxy, step.Server), step)
	return err
}

// attempt asks for the code's fixers in turn until one of them acts, and says what went wrong.
func (h *Healer) attempt(ctx context.Context, row view.Server) (lastError string, err error) {
	select {
	case h.asking <- struct{}{}:
		defer func() { <-h.asking }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	left := remedy.Automatic(row.Code)
	asked := bus.FixAsked{
		Proxy: row.Proxy, Server: row.Server, Asker: remedy.AskerService,
		FixerKey: remedy.FirstToAsk(row.Code), Code: row.Code, Mode: fixer.ModeExecute,
	}
	for {
		ended, err := fixbus.Patiently(ctx, func() (bus.FixEnded, error) { return fixbus.Ask(ctx, h.Bus, asked) })
		switch {
		case err != nil:
			return "", err
		case ended.Outcome == fixer.OutcomeSuccess:
			return "after " + ended.FixerKey + ", the server still failed, or failed again", h.awaitChange(ctx, row)
		case ended.Outcome == fixer.OutcomeFailed:
			lastError = ended.FailureMsg
		default:
			lastError = cmp.Or(lastError, ended.FailureMsg)
		}
		tried := slices.Index(left, cmp.Or(asked.FixerKey, ended.FixerKey))
		if left = left[tried+1:]; tried < 0 || len(left) == 0 {
			return lastError, nil
		}
		if asked.FixerKey = left[0]; bus.Pause(ctx, fixbus.Pace) != nil {
			return "", ctx.Err()
		}
	}
}

// awaitChange gives a proxy's report of the recovery a moment to arrive.
func (h *Healer) awaitChange(ctx context.Context, row view.Server) error {
	for range 10 {
		rows, err := h.Servers(ctx, view.Filter{Proxy: row.Proxy, Server: row.Server})
		if err != nil || len(rows) == 0 || rows[0].Code != row.Code || rows[0].Failures != row.Failures {
			return err
		}
		if err := bus.Pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
