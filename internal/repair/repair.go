// Package repair is how a command has servers repaired. It hosts the remedies
// for this machine's servers itself, since it has the user's environment, and
// asks other hosts for the rest.
package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// Repairer asks for fixes through a pipeline.
type Repairer struct {
	// Engine may be adjusted before the first fix.
	Engine *remedy.Engine

	pipeline *service.Pipeline
	host     *fixer.Host
}

// New makes a Repairer that works for as long as the pipeline is open.
func New(p *service.Pipeline) (*Repairer, error) {
	engine, err := remedy.New(p.Dir, p.Bus)
	if err != nil {
		return nil, err
	}
	return &Repairer{Engine: engine, pipeline: p, host: engine.Host()}, nil
}

// EndInterrupted logs the end of the latest fixes whose process was killed. A
// running service does that itself; without one, no fix can be under way.
func (r *Repairer) EndInterrupted(ctx context.Context) error {
	if !r.pipeline.Embedded {
		return nil
	}
	if err := r.pipeline.Settle(ctx); err != nil {
		return err
	}
	fixes, err := r.pipeline.Store.Fixes(ctx, view.Filter{Limit: 100})
	for _, fix := range fixes {
		if fix.Outcome == "" {
			err = errors.Join(err, fixbus.EndAbandoned(ctx, r.pipeline.Bus, fixbus.RequestOf(fix.FixEnded)))
		}
	}
	return errors.Join(err, r.pipeline.Settle(ctx))
}

// Server finds the one server of that name. Proxy may be empty.
func (r *Repairer) Server(ctx context.Context, proxy, name string) (view.Server, error) {
	if err := r.pipeline.Settle(ctx); err != nil {
		return view.Server{}, err
	}
	return view.FindServer(ctx, r.pipeline.Store, proxy, name)
}

// Fix logs a request and returns its result, once that is projected. It needs
// Proxy, Server and Asker, and the active Code unless FixerKey is set.
func (r *Repairer) Fix(ctx context.Context, asked bus.FixAsked) (bus.FixEnded, error) {
	asked.ID = cmp.Or(asked.ID, bus.NewID())
	chosen := asked.FixerKey == "" && asked.UndoOf == ""
	// No fixer would start the server, so a record that is out of date would go unnoticed.
	if chosen && len(fixer.KeysFor(asked.Code)) == 0 {
		present, err := r.Engine.Look(ctx, asked.Proxy, asked.Server, asked.Mode == fixer.ModeExecute)
		if err != nil {
			return bus.FixEnded{}, err
		}
		asked.Code = cmp.Or(present, asked.Code)
	}
	ended, err := r.route(ctx, asked)
	// The fixer was chosen for the code on record, and its probe has found another.
	if err == nil && chosen && ended.Outcome == fixer.OutcomeBlocked && ended.Code != asked.Code {
		asked.ID, asked.Code = bus.NewID(), ended.Code
		ended, err = r.route(ctx, asked)
	}
	if err != nil {
		return ended, err
	}
	return ended, r.pipeline.Settle(context.WithoutCancel(ctx))
}

func (r *Repairer) route(ctx context.Context, asked bus.FixAsked) (bus.FixEnded, error) {
	b := r.pipeline.Bus
	named := asked.FixerKey != "" || asked.UndoOf != ""
	if !named && len(fixer.KeysFor(asked.Code)) == 0 {
		return r.answer(ctx, r.withoutFixer(ctx, asked))
	}
	_, err := r.host.Do(ctx, b.Conn(), fixer.FixRequest{
		ID: asked.ID, Proxy: asked.Proxy, ServerID: asked.Server, Asker: asked.Asker, Mode: asked.Mode,
		FixerKey: asked.FixerKey, Code: asked.Code, Plan: asked.Plan, UndoOf: asked.UndoOf,
	})
	switch {
	case err == nil:
		return fixbus.Result(context.WithoutCancel(ctx), b, asked)
	case !errors.Is(err, fixer.ErrNotServed):
		return bus.FixEnded{}, err
	case r.pipeline.Embedded:
		return r.answer(ctx, fixbus.Ending(asked, fixer.OutcomeBlocked,
			"no fixer for this server can be reached; a wrapper, bridge or proxy is asked through 'mcpx serve', and a server in a config file of this machine needs 'mcpx doctor' first"))
	}
	return fixbus.Ask(ctx, b, asked)
}

// withoutFixer is the result for a server that has no fault, or one that no fixer is for.
func (r *Repairer) withoutFixer(ctx context.Context, asked bus.FixAsked) bus.FixEnded {
	row, _ := r.Server(ctx, asked.Proxy, asked.Server) // the catalog's steps will do without it
	switch {
	case asked.Code != "" && asked.Code != row.Code:
		return byHand(asked, view.Server{}, "no fixer can repair "+string(asked.Code))
	case asked.Code != "":
		return byHand(asked, row, "no fixer can repair "+string(asked.Code))
	case row.Status != schema.StatusHealthy:
		return fixbus.Ending(asked, fixer.OutcomeBlocked, "the server is "+string(cmp.Or(row.Status, schema.StatusUnknown))+", with no failure to repair")
	}
	ended := fixbus.Ending(asked, fixer.OutcomeSuccess, "")
	ended.Preview = "nothing to repair: the server is healthy"
	return ended
}

func (r *Repairer) answer(ctx context.Context, ended bus.FixEnded) (bus.FixEnded, error) {
	return ended, fixbus.Answer(ctx, r.pipeline.Bus, ended)
}

// byHand is the result that leaves a fault to a person.
func byHand(asked bus.FixAsked, row view.Server, why string) bus.FixEnded {
	ended := fixbus.Ending(asked, fixer.OutcomeBlocked, why+". "+remedy.ManualStep(asked.Code, row.FixSteps))
	ended.Preview = row.Cause
	return ended
}

// FixPatiently is Fix, asked anew a few times while the answer is "too soon".
func (r *Repairer) FixPatiently(ctx context.Context, asked bus.FixAsked) (bus.FixEnded, error) {
	return fixbus.Patiently(ctx, func() (bus.FixEnded, error) { return r.Fix(ctx, asked) })
}

// UndoRequest finds the server that a fix was for, and returns the request that takes it back.
func (r *Repairer) UndoRequest(ctx context.Context, id string) (bus.FixAsked, error) {
	if record, ok := r.Engine.Done(id); ok {
		return bus.FixAsked{Proxy: record.Proxy, Server: record.Server, FixerKey: record.FixerKey, Code: record.Code, UndoOf: id}, nil
	}
	fixes, err := r.pipeline.Store.Fixes(ctx, view.Filter{ID: id})
	if err != nil {
		return bus.FixAsked{}, err
	} else if len(fixes) == 0 {
		return bus.FixAsked{}, fmt.Errorf("no fix has the id %q; 'mcpx-report fixes' lists them", id)
	}
	return bus.FixAsked{Proxy: fixes[0].Proxy, Server: fixes[0].Server, FixerKey: fixes[0].FixerKey, Code: fixes[0].Code, UndoOf: id}, nil
}

// CheckKey refuses a key that is not built in, where no other host can be listening.
func (r *Repairer) CheckKey(row view.Server, key string) error {
	if key == "" || slices.Contains(fixer.FixerKeys(), key) || !r.pipeline.Embedded && !r.Engine.Local(row.Proxy, row.Server) {
		return nil
	}
	if offered := fixer.KeysFor(row.Code); len(offered) > 0 {
		return fmt.Errorf("there is no fixer %q; %s has %s", key, row.Code, strings.Join(offered, ", "))
	}
	return fmt.Errorf("there is no fixer %q; 'mcpx doctor list-codes' lists them", key)
}
