package repair

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/healer"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/source/sessionfix"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// How healing a server can end.
const (
	repaired        = "repaired"
	nothingToRepair = "nothing to repair"
	alreadyHealing  = "already healing"
	noStatusYet     = "no status yet"
	noProcess       = "no process"
	needsYou        = "needs you"
	gaveUp          = "gave up"
)

// maxFaults is how many faults, one behind the other, healing follows.
const maxFaults = 6

// sideBySide keeps a small machine from starting so many servers that they miss their time-outs.
func sideBySide() int { return min(2*runtime.NumCPU(), 8) }

// Heal applies to each failing server the fixes that can be undone, until it works or none is left.
func (r *Repairer) Heal(ctx context.Context, servers []view.Name) ([]doctor.Repair, error) {
	repairs := make([]doctor.Repair, len(servers))
	var group errgroup.Group
	group.SetLimit(sideBySide())
	for i, name := range servers {
		group.Go(func() (err error) {
			repairs[i], err = r.heal(ctx, name)
			return err
		})
	}
	return repairs, group.Wait()
}

// healing is one server's way through Heal.
type healing struct {
	doctor.Repair
	changed []string
	next    string
}

func (h *healing) end(outcome, text string) doctor.Repair {
	h.Outcome, h.Text = outcome, text
	for _, change := range h.changed {
		h.Text += "\nDone: " + change
	}
	return h.Repair
}

func (r *Repairer) heal(ctx context.Context, name view.Name) (doctor.Repair, error) {
	h := &healing{Repair: doctor.Repair{Proxy: name.Proxy, Server: name.Server}}
	for range maxFaults {
		rows, err := r.pipeline.Store.Servers(ctx, view.Filter{Proxy: name.Proxy, Server: name.Server})
		if err != nil || len(rows) == 0 {
			return h.end(noStatusYet, ""), err
		}
		row := rows[0]
		if outcome, text := r.withoutFixing(row, h); outcome != "" {
			return h.end(outcome, text), nil
		}
		ended, err := r.tryFixers(ctx, row)
		h.Outdated = h.Outdated || ended.Code != row.Code || ended.Outcome == fixer.OutcomeSuccess
		if len(ended.Changed) > 0 {
			h.FixIDs, h.changed, h.next = append(h.FixIDs, ended.ID), append(h.changed, ended.Changed...), ended.Next
		}
		switch {
		case err != nil:
			return h.end(gaveUp, err.Error()), err
		case fixbus.RetryAfter(ended) > 0:
			return h.end(alreadyHealing, ""), nil
		case ended.Outcome == fixer.OutcomeSuccess || ended.Code != row.Code:
			// On to whatever the probe found.
		case ended.Outcome == fixer.OutcomeBlocked:
			return h.end(needsYou, ended.FailureMsg), nil
		default:
			return h.end(gaveUp, ended.FailureMsg), nil
		}
	}
	return h.end(gaveUp, "one fault keeps following another"), nil
}

// withoutFixing gives the outcome for a server on which no fix is to be tried.
func (r *Repairer) withoutFixing(row view.Server, h *healing) (outcome, text string) {
	switch {
	case row.Status == schema.StatusUnknown:
		return noStatusYet, "it was not started, so nothing is known"
	case !broken(row) && len(h.changed) > 0:
		return repaired, h.next
	case !broken(row) && h.Outdated:
		return nothingToRepair, "it works now"
	case !broken(row):
		return nothingToRepair, ""
	case r.Engine.Busy(row.Proxy, row.Server) || r.pipeline.Healing && row.Healing != nil && row.Healing.Phase == healer.Repairing:
		return alreadyHealing, ""
	case len(undoable(row.Code)) > 0:
		return "", ""
	case slices.Equal(fixer.KeysFor(row.Code), []string{sessionfix.Restart}) && row.Code.Domain() == "STDIO":
		return noProcess, "the server ends as soon as it starts, so there is none to restart. " + remedy.ManualStep(row.Code, row.FixSteps)
	case slices.ContainsFunc(fixer.KeysFor(row.Code), remedy.OnlyOnRequest):
		return needsYou, "its fix takes an explicit request; preview it with: mcpx fix " + remedy.Quote(row.Server) + " --proxy " + remedy.Quote(row.Proxy)
	}
	return needsYou, remedy.ManualStep(row.Code, row.FixSteps)
}

func broken(row view.Server) bool {
	return row.Status == schema.StatusFailing || row.Status == schema.StatusNeedsUser
}

// undoable leaves out a restart: the doctor has just seen a new session fail,
// and one that still works must not be ended for it.
func undoable(code schema.Code) []string {
	return slices.DeleteFunc(remedy.Automatic(code), func(key string) bool { return key == sessionfix.Restart })
}

// tryFixers returns the result of the first fixer that got anywhere, or else the best one's.
func (r *Repairer) tryFixers(ctx context.Context, row view.Server) (best bus.FixEnded, err error) {
	for i, key := range undoable(row.Code) {
		if i > 0 && bus.Pause(ctx, fixbus.Pace) != nil {
			return best, ctx.Err()
		}
		ended, err := r.FixPatiently(ctx, bus.FixAsked{
			Proxy: row.Proxy, Server: row.Server, Asker: remedy.AskerDoctor, FixerKey: key, Code: row.Code, Mode: fixer.ModeExecute,
		})
		if err = cmp.Or(err, ctx.Err()); err != nil || ended.Outcome == fixer.OutcomeSuccess || ended.Code != row.Code {
			return ended, err
		}
		if i == 0 {
			best = ended
		}
	}
	return best, nil
}
