package remedy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/fileedit"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/schema"
)

// permit says why this request may not carry out the plan.
func (e *Engine) permit(ctx context.Context, req fixer.FixRequest, c Case, plan Plan) error {
	switch {
	case req.Plan != "" && req.Plan != plan.hash(req.Proxy, req.ServerID):
		return errors.New(fixbus.PlanChanged)
	case !unattended(req.Asker):
		return nil
	case !plan.undoable():
		return explicitly("the fix ("+plan.Summary+") cannot be undone, so it takes an explicit request", req)
	case !plan.MachinePaths || !trackedByGit(ctx, c.File.Path):
		return nil
	}
	warning := fmt.Sprintf("git tracks %s, and the fix would write this machine's paths into it (%s)", c.File.Path, plan.Summary)
	if e.Confirm == nil || !e.Confirm(req.ServerID+": "+warning) {
		return errors.New(warning + "; allow that with --yes, or by asking for this one fix: mcpx fix " + Quote(req.ServerID) + " --execute")
	}
	return nil
}

// executeInTurn looks for the plan, among plan and its alternatives, that makes
// the server work. If none does, the first may still get it as far as its next fault.
func (e *Engine) executeInTurn(ctx context.Context, req fixer.FixRequest, c Case, plan Plan, result fixer.FixResult) fixer.FixResult {
	if err := e.pace(ctx, req, c.Fault.Code); err != nil {
		return failure(result, err, &Record{}, nil)
	}
	if len(plan.otherwise) == 0 {
		return e.execute(ctx, req, c, plan, result)
	}
	var failures []fixer.FixResult
	for _, choice := range append([]Plan{plan}, plan.otherwise...) {
		choice.MustAnswer, choice.otherwise = true, nil
		tried := e.execute(ctx, req, c, choice, fixer.FixResult{Outcome: result.Outcome, Plan: result.Plan, Preview: choice.preview(c.secrets())})
		if tried.Outcome != fixer.OutcomeFailed || tried.Changed != "" || ctx.Err() != nil {
			return tried
		}
		failures = append(failures, tried)
	}
	if plan.MustAnswer {
		return failures[0]
	}
	result.Preview = failures[0].Preview
	return e.execute(ctx, req, c, plan, result)
}

// execute applies the plan, and keeps it only if a new probe shows that it helped.
func (e *Engine) execute(ctx context.Context, req fixer.FixRequest, c Case, plan Plan, result fixer.FixResult) fixer.FixResult {
	j := journal{e.Dir}
	release, err := j.reserve(ctx, plan.sharedFiles(c.File.Path))
	if err != nil {
		return failure(result, err, &Record{}, nil)
	}
	defer release()
	record := &Record{
		ID: cmp.Or(req.ID, bus.NewID()), Time: time.Now().UTC(), Proxy: req.Proxy, Server: req.ServerID,
		FixerKey: req.FixerKey, Code: c.Fault.Code, Summary: plan.Summary,
	}
	after, err := e.attempt(ctx, req, c, plan, record)
	if err == nil {
		err = j.keep(record)
	}
	if err != nil {
		return failure(result, err, record, j.rollBack(ctx, record))
	}
	result.Changed = plan.Summary
	result.Next = restartHint(c.File.Client)
	if plan.Handover != "" && !after.works() {
		result.Outcome, result.FailureMsg, result.Next = fixer.OutcomeBlocked, plan.Handover, ""
		return result
	}
	if fault := doctor.CheckFile(after.File).Event; req.ServerID != clientconfig.FileServer && fault.Kind == schema.KindFailure && !fault.Survived {
		result.Next = fmt.Sprintf("its file has a fault too (see: mcpx fix %s --proxy %s); once that is repaired, %s",
			Quote(clientconfig.FileServer), Quote(after.File.Proxy), result.Next)
	}
	result.NextCode = after.Fault.Code
	after.raw.Labels = maps.Collect(maps.All(after.raw.Labels))
	after.raw.Labels["fix_id"] = record.ID
	if err := errors.Join(e.emit(ctx, after.raw), e.noteProfile(ctx, record, true)); err != nil {
		result.Next += "; run 'mcpx doctor', as the repair could not be recorded in full: " + err.Error()
	}
	return result
}

// attempt returns the case as it is afterwards, or why the plan is not to be kept.
func (e *Engine) attempt(ctx context.Context, req fixer.FixRequest, c Case, plan Plan, record *Record) (Case, error) {
	// The entry was approved, and probed, as it was then. Someone else's edit of it is neither.
	if now, err := e.find(req); err != nil || now.Entry.Fingerprint() != c.Entry.Fingerprint() {
		return c, fmt.Errorf("%s: %w", c.File.Path, fileedit.ErrChanged)
	}
	for _, s := range plan.steps {
		if s.Kind == kindSetAside {
			s.Aside = asideName(s.Path, record)
		}
		if err := s.apply(ctx, e.Dir, func(s step) error { return journal{e.Dir}.note(record, s) }); err != nil {
			return c, err
		}
	}
	after, err := e.find(req)
	if err == nil {
		err = doctor.Approve(e.Dir, after.Entry) // it was approved before, and the change is ours
	}
	if err == nil {
		after, err = after.probed(ctx, req, cmp.Or(plan.Patience, e.Timeout))
	}
	if err == nil && plan.Handover == "" && !helped(c, after, plan) {
		err = fmt.Errorf("with the fix, the server had the fault %s: %s", after.Fault.Code, strings.TrimSuffix(after.Fault.Cause, "."))
	}
	return after, err
}

// helped is true if the server now works, or has got past its fault to another that has a name.
func helped(before, after Case, plan Plan) bool {
	code := after.Fault.Code
	if code == "" || after.works() && (code != before.Fault.Code || !before.works()) {
		return true
	}
	entry, _ := schema.Get(code)
	started := func(c Case) bool { return !slices.Contains([]string{"config", "spawn"}, c.Fault.Phase) }
	wentBack := before.works() || started(before) && !started(after)
	return code != before.Fault.Code && !entry.Symptom && !plan.MustAnswer && !wentBack
}

func failure(result fixer.FixResult, cause error, record *Record, rollBack error) fixer.FixResult {
	result.Outcome, result.FailureMsg = fixer.OutcomeFailed, cause.Error()
	if errors.Is(cause, context.Canceled) {
		result.FailureMsg = "the fix was interrupted"
	}
	switch {
	case rollBack != nil:
		result.FailureMsg += "; it could not be rolled back: " + rollBack.Error()
		result.Changed = record.Summary
	case errors.Is(cause, fileedit.ErrChanged):
		result.Outcome, result.FailureMsg = fixer.OutcomeBlocked, cause.Error()+", so nothing was done; ask again"
		result.RetryAfter = fixbus.Pace
	case errors.Is(cause, fs.ErrPermission) || errors.Is(cause, syscall.EROFS):
		result.Outcome, result.FailureMsg = fixer.OutcomeBlocked, cause.Error()+"; have its owner "+record.Summary
	case len(record.Steps) > 0 && (Plan{steps: record.Steps}).undoable():
		result.FailureMsg += "; the fix was rolled back"
	}
	return result
}

// pace keeps executions for a server and code a second apart, also across processes.
func (e *Engine) pace(ctx context.Context, req fixer.FixRequest, code schema.Code) error {
	type execution struct {
		Code schema.Code `json:"code"`
		Time time.Time   `json:"time"`
	}
	file := datadir.Record[execution]{Path: e.Dir.Private("locks", "last-"+digest(req.Proxy, req.ServerID)), Version: 1}
	if last, _ := file.Load(); last.Code == code {
		if err := bus.Pause(ctx, min(fixbus.Pace, time.Until(last.Time.Add(fixbus.Pace)))); err != nil {
			return err
		}
	}
	return file.Save(execution{code, time.Now()})
}

// asideName is beside the original, so that the move is one rename.
func asideName(path string, record *Record) string {
	return filepath.Join(filepath.Dir(path), ".mcpx-aside-"+digest(record.Proxy, record.ID, path))
}

func restartHint(client string) string {
	return "restart " + clientconfig.Title(client) + " for the change to take effect"
}
