package remedy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/fileedit"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
)

// Done finds the record of a fix that changed something on this machine.
func (e *Engine) Done(id string) (*Record, bool) {
	records := journal{e.Dir}.done()
	at := slices.IndexFunc(records, func(r *Record) bool { return r.ID == id })
	if at < 0 {
		return nil, false
	}
	return records[at], true
}

// Undoable reports whether a result is that of a remedy whose changes can be taken back.
func Undoable(ended bus.FixEnded) bool {
	return remedies[ended.FixerKey].Plan != nil && ended.Plan != "" && len(ended.Changed) > 0 &&
		ended.UndoOf == "" && !strings.HasSuffix(ended.Preview, irreversible)
}

func (e *Engine) undo(ctx context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
	if req.Mode == fixer.ModeExecute {
		unlock, err := e.lock(ctx, req)
		if err != nil {
			return blocked(err), nil
		}
		defer unlock()
	}
	before, _ := e.find(req) // files can be restored also if the entry is gone
	record, plan, err := e.planUndo(req, before)
	if err != nil {
		return blocked(err), nil
	}
	result := fixer.FixResult{Outcome: fixer.OutcomeSuccess, Code: record.Code, Plan: plan.hash(req.Proxy, req.ServerID), Preview: plan.preview(before.secrets())}
	if req.Mode != fixer.ModeExecute {
		return result, nil
	}
	if req.Plan != "" && req.Plan != result.Plan {
		return blocked(errors.New(fixbus.PlanChanged)), nil
	}
	mayStart := e.mayStart(before.Entry) == nil
	if err := (journal{e.Dir}).undo(ctx, record); err != nil {
		return fixer.FixResult{}, err
	}
	result.Changed, result.Next = plan.Summary, restartHint(before.File.Client)
	after, err := e.find(req)
	if err == nil && mayStart {
		err = doctor.Approve(e.Dir, after.Entry)
	}
	if err == nil {
		after, err = e.examine(ctx, req, e.Timeout)
	}
	if err == nil {
		result.NextCode, err = after.Fault.Code, e.emit(ctx, after.raw)
	}
	if err = errors.Join(err, e.noteProfile(ctx, record, false)); err != nil {
		result.Next += "; the server was not checked again: " + err.Error()
	}
	return result, nil
}

// planUndo returns the fix's record, and a plan that only shows what taking it back would do.
func (e *Engine) planUndo(req fixer.FixRequest, c Case) (*Record, Plan, error) {
	j := journal{e.Dir}
	record, err := load(j.folder(doneFixes, &Record{Proxy: req.Proxy, ID: req.UndoOf}))
	switch {
	case err != nil:
		return nil, Plan{}, err
	case record == nil || record.Server != req.ServerID:
		return nil, Plan{}, fmt.Errorf("the fix %s left nothing to undo for this server, or is older than the last %d", req.UndoOf, keptFixes)
	case record.Undone:
		return nil, Plan{}, fmt.Errorf("the fix %s has been undone already", record.ID)
	case !(Plan{steps: record.Steps}).undoable():
		return nil, Plan{}, fmt.Errorf("the fix %s ran a program, which cannot be undone", record.ID)
	}
	plan := Plan{Summary: "undo: " + record.Summary}
	for _, s := range slices.Backward(record.Steps) {
		inverse, err := c.inverse(s)
		if err != nil {
			return nil, Plan{}, fmt.Errorf("undoing would lose a later change: %w; %s", err, j.wayOut(record))
		}
		plan.steps = append(plan.steps, inverse...)
	}
	return record, plan, nil
}

func (c Case) inverse(s step) ([]step, error) {
	if err := s.obstacle(); err != nil {
		return nil, err
	}
	switch {
	case s.Kind == kindChmod:
		return []step{{Kind: kindChmod, Path: s.Path, OldMode: s.NewMode, NewMode: s.OldMode}}, nil
	case s.Kind != kindWrite:
		return nil, nil
	case s.Creates:
		return []step{write(s.Path, s.after, nil)}, nil
	}
	current, err := os.ReadFile(s.Path)
	if err != nil {
		return nil, err
	}
	reverted, err := s.reversal(current)
	if err == nil && s.Path == c.File.Path && c.Entry.Name != "" && !slices.Equal(reverted, s.before) && !c.othersSurvive(s.before, reverted) {
		err = fmt.Errorf("in %s, %w", s.Path, fileedit.ErrOverlap)
	}
	return []step{write(s.Path, current, reverted)}, err
}

// othersSurvive checks a merge by its meaning: each other entry must be as it
// is now, unless the fix itself had changed how that entry reads.
func (c Case) othersSurvive(original, merged []byte) bool {
	fingerprints := func(content []byte) map[string]string {
		file, _ := clientconfig.Parse(c.Env, c.File.Path, c.File.Client, content)
		found := map[string]string{}
		for _, entry := range file.Entries {
			found[entry.Project+"\x00"+entry.Name] = entry.Fingerprint()
		}
		return found
	}
	was, now, next := fingerprints(original), fingerprints(c.Content), fingerprints(merged)
	for name, fingerprint := range now {
		if next[name] != fingerprint && !strings.HasSuffix(name, "\x00"+c.Entry.Name) && (next[name] == "" || next[name] != was[name]) {
			return false
		}
	}
	return true
}

func (j journal) wayOut(record *Record) string {
	for _, later := range slices.Backward(j.done()) {
		related := later.Proxy == record.Proxy && (later.Server == record.Server || record.Server == clientconfig.FileServer)
		if related && later.Time.After(record.Time) && !later.Undone {
			return "undo the later fix first: mcpx fix --undo " + Quote(later.ID)
		}
	}
	return "edit it by hand, from the backups in " + j.folder(doneFixes, record)
}
