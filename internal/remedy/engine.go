package remedy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/source/sessionfix"
	"github.com/mcpx-diag/mcpx/internal/wrappers"
	"github.com/mcpx-diag/mcpx/schema"
)

// Engine runs the remedies for the servers of this machine's clients.
type Engine struct {
	Dir datadir.Dir
	Env clientconfig.Env
	// Bus gets what the probes of an execution find. It may be nil.
	Bus *bus.Bus
	// Timeout is how long a probe waits; 0 is the doctor's default.
	Timeout time.Duration
	// Confirm is asked before an unattended fix writes this machine's paths
	// into a file that git tracks. Nil means no.
	Confirm func(question string) bool
}

// New makes an engine with this process's environment.
func New(dir datadir.Dir, b *bus.Bus) (*Engine, error) {
	env, err := clientconfig.CurrentEnv(dir)
	return &Engine{Dir: dir, Env: env, Bus: b}, err
}

// Host serves the remedies for each server that the doctor has noted.
func (e *Engine) Host() *fixer.Host {
	fixers := map[string]fixer.FixerFunc{}
	for key, r := range remedies {
		fixers[key] = func(ctx context.Context, req fixer.FixRequest) (fixer.FixResult, error) { return e.fix(ctx, r, req) }
	}
	return &fixer.Host{Fixers: fixers, Undo: e.undo, Serves: e.serves, OwnPlans: true, Timeout: 10 * time.Minute}
}

func (e *Engine) serves(req fixer.FixRequest) bool {
	_, entry, err := clientconfig.Find(e.Dir, e.Env, req.Proxy, req.ServerID)
	if errors.Is(err, clientconfig.ErrNotLocal) {
		return false
	}
	// A running wrapper holds its server's session, and restarts it itself.
	running, _ := wrappers.Look(e.Dir, entry)
	return !running || req.FixerKey != sessionfix.Restart && sessionfix.Serves(req)
}

// Local reports whether the server is in one of this machine's config files.
func (e *Engine) Local(proxy, server string) bool {
	return e.serves(fixer.FixRequest{Proxy: proxy, ServerID: server})
}

// Look starts a server of this machine, and returns its present fault; if
// record is set, also to the log. It is empty if the server works, or cannot be started.
func (e *Engine) Look(ctx context.Context, proxy, server string, record bool) (schema.Code, error) {
	c, unable := e.examine(ctx, fixer.FixRequest{Proxy: proxy, ServerID: server}, e.Timeout)
	if unable != nil || c.Fault.Code == "" || !record {
		return c.Fault.Code, ctx.Err()
	}
	return c.Fault.Code, e.emit(ctx, c.raw)
}

func (e *Engine) fix(ctx context.Context, r Remedy, req fixer.FixRequest) (result fixer.FixResult, err error) {
	if req.Proxy, err = e.proxyOf(req); err != nil {
		return blocked(err), nil
	}
	if r.Worthwhile != nil && unattended(req.Asker) {
		if c, err := e.find(req); err == nil && r.Worthwhile(c) != nil {
			return blocked(r.Worthwhile(c)), nil
		}
	}
	if req.Mode == fixer.ModeExecute {
		unlock, err := e.lock(ctx, req)
		if err != nil {
			return blocked(err), nil
		}
		defer unlock()
	}
	c, err := e.examine(ctx, req, e.Timeout)
	if err != nil {
		return blocked(err), ctx.Err()
	}
	result, err = e.treat(ctx, r, req, c)
	result.Code = c.Fault.Code
	// A fix that changed nothing still saw the server, which may not be as the log has it.
	if req.Mode == fixer.ModeExecute && result.Changed == "" && (c.Fault.Code != req.Code || c.Fault.Code == "") {
		err = errors.Join(err, e.emit(ctx, c.raw))
	}
	return result, err
}

func (e *Engine) treat(ctx context.Context, r Remedy, req fixer.FixRequest, c Case) (fixer.FixResult, error) {
	switch code := c.Fault.Code; {
	case r.Answer != nil:
		return r.Answer(req, c), nil
	case code == "" || c.works() && req.Asker == AskerDoctor:
		return fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: "nothing to repair: the server works"}, nil
	case !slices.Contains(fixer.KeysFor(code), r.Key):
		return blocked(fmt.Errorf("%s is not for the server's present fault, %s: %s", r.Key, code, c.Fault.Cause)), nil
	case r.Explicit && unattended(req.Asker):
		return blocked(explicitly("this fix takes an explicit request", req)), nil
	}
	plan, err := r.Plan(ctx, c)
	if err != nil {
		return blocked(err), nil
	}
	result := fixer.FixResult{Outcome: fixer.OutcomeSuccess, Plan: plan.hash(req.Proxy, req.ServerID), Preview: plan.preview(c.secrets())}
	if err = plan.obstacle(); err == nil && req.Mode == fixer.ModeExecute {
		err = e.permit(ctx, req, c, plan)
	}
	if err != nil {
		result.Outcome, result.FailureMsg = fixer.OutcomeBlocked, err.Error()
	}
	if result.Outcome == fixer.OutcomeBlocked || req.Mode != fixer.ModeExecute {
		return result, nil
	}
	req.FixerKey = r.Key
	return e.executeInTurn(ctx, req, c, plan, result), nil
}

// proxyOf fills in the proxy for a direct call, which may name only the server.
func (e *Engine) proxyOf(req fixer.FixRequest) (string, error) {
	if req.Proxy != "" {
		return req.Proxy, nil
	}
	noted, err := clientconfig.Noted(e.Dir)
	noted = slices.DeleteFunc(noted, func(l clientconfig.Location) bool { return l.Server != req.ServerID })
	if err == nil && len(noted) != 1 {
		err = fmt.Errorf("%d of this machine's servers are named %q; run 'mcpx doctor', and name the proxy", len(noted), req.ServerID)
	}
	if err != nil {
		return "", err
	}
	return noted[0].Proxy, nil
}

func (e *Engine) lock(ctx context.Context, req fixer.FixRequest) (unlock func(), err error) {
	if _, err := Recover(ctx, e.Dir); err != nil {
		return nil, err
	}
	return journal{e.Dir}.lock(req.Proxy, req.ServerID)
}

// Busy reports whether a fix of the server is running, in any process.
func (e *Engine) Busy(proxy, server string) bool {
	unlock, err := journal{e.Dir}.lock(proxy, server)
	if err == nil {
		unlock()
	}
	return errors.Is(err, errBusy)
}

// find reads the entry as it is in its file now.
func (e *Engine) find(req fixer.FixRequest) (c Case, err error) {
	c = Case{Dir: e.Dir, Env: e.Env, patience: e.Timeout}
	if c.File, c.Entry, err = clientconfig.Find(e.Dir, e.Env, req.Proxy, req.ServerID); err == nil {
		c.Content, err = os.ReadFile(c.File.Path)
	}
	return c, err
}

// examine finds the entry and probes it, if it may be started.
func (e *Engine) examine(ctx context.Context, req fixer.FixRequest, timeout time.Duration) (Case, error) {
	c, err := e.find(req)
	if err == nil {
		err = e.mayStart(c.Entry)
	}
	if err != nil {
		return c, err
	}
	return c.probed(ctx, req, timeout)
}

func (e *Engine) mayStart(entry clientconfig.Entry) error {
	switch approved, err := doctor.Approved(e.Dir, entry); {
	case entry.Name == "":
		return nil
	case entry.Disabled != "":
		return fmt.Errorf("the client does not start this server: %s", entry.Disabled)
	case err != nil:
		return err
	case !approved:
		return fmt.Errorf("this project's entry is not approved, so mcpx does not start it; read it in %s, then run: mcpx approve %s", entry.Path, Quote(entry.Name))
	}
	return nil
}

func (c Case) probed(ctx context.Context, req fixer.FixRequest, timeout time.Duration) (Case, error) {
	if req.ServerID == clientconfig.FileServer {
		c.raw = doctor.CheckFile(c.File).Event
	} else {
		finding := doctor.CheckEntry(ctx, c.Entry, doctor.Options{Timeout: timeout, Dir: c.Dir, Env: c.Env})
		c.raw, c.Probe = finding.Event, finding.Probe
	}
	c.raw.Proxy, c.raw.Server = req.Proxy, req.ServerID
	if c.raw.Kind == schema.KindRegistered {
		return c, fmt.Errorf("mcpx could not verify a fix, since the server is %s", c.raw.Message)
	}
	c.Fault = classifier.Default().Stamp(c.raw.Sanitized())
	return c, ctx.Err()
}

// emit outlasts ctx, so that the log learns what state a fix left behind.
func (e *Engine) emit(ctx context.Context, event schema.Event) error {
	if e.Bus == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	event.Time = bus.Now()
	return e.Bus.PublishEvents(ctx, []schema.Event{event})
}

func blocked(reason error) fixer.FixResult {
	result := fixer.FixResult{Outcome: fixer.OutcomeBlocked, FailureMsg: reason.Error()}
	if errors.Is(reason, errBusy) {
		result.RetryAfter = time.Second
	}
	return result
}

func explicitly(reason string, req fixer.FixRequest) error {
	return fmt.Errorf("%s; preview it with: mcpx fix %s --proxy %s", reason, Quote(req.ServerID), Quote(req.Proxy))
}
