package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// Pipeline is one visit to the running service, or to the same stages embedded.
type Pipeline struct {
	Bus    *bus.Bus
	Reader view.Reader
	// Settle returns once all that the log holds is projected.
	Settle            func(context.Context) error
	Close             func()
	Embedded, Healing bool
}

// recorder takes outcomes through the pipeline, batch by batch.
type recorder struct {
	open        func(context.Context) (Pipeline, error)
	onServer    func(Server)
	offer       func(context.Context, schema.Event, probe.Result) string
	afterRepair bool

	embedded, healing bool
	events            int
	verdicts          []verdict
}

func (r *recorder) record(ctx context.Context, batch []outcome) error {
	verdicts, err := r.visit(ctx, batch)
	if err != nil {
		return err
	}
	slices.SortStableFunc(verdicts, inOrder)
	// Only now, with the data folder free, may a fixer or a slow terminal hold us up.
	for _, v := range verdicts {
		if r.offer != nil && v.stamped.Code != "" {
			v.fixer = r.offer(ctx, v.stamped, v.Probe)
		}
		r.verdicts = append(r.verdicts, v)
		if r.onServer != nil {
			r.onServer(v.server())
		}
	}
	return nil
}

func inOrder(a, b verdict) int { return a.order - b.order }

func (r *recorder) visit(ctx context.Context, batch []outcome) ([]verdict, error) {
	pipeline, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	defer pipeline.Close()
	r.embedded, r.healing = pipeline.Embedded, pipeline.Healing
	before, err := pipeline.states(ctx, batch)
	if err != nil {
		return nil, err
	}
	var verdicts []verdict
	var events []schema.Event
	for _, o := range batch {
		v := verdict{outcome: o, before: before[o.name()]}
		if own := v.plan(); len(own) > 0 || o.Event.Server != clientconfig.FileServer || r.afterRepair && v.before.Status != "" {
			verdicts, events = append(verdicts, v), append(events, own...)
		}
	}
	if len(events) > 0 {
		if err := pipeline.Bus.PublishEvents(ctx, events); err != nil {
			return nil, fmt.Errorf("cannot record the results: %w", err)
		}
	}
	r.events += len(events)
	after, err := pipeline.states(ctx, batch)
	for i := 0; i < len(verdicts) && err == nil; i++ {
		verdicts[i].after = after[verdicts[i].name()]
		err = pipeline.fetchVerdict(ctx, &verdicts[i])
	}
	return verdicts, err
}

func (o outcome) name() view.Name { return view.Name{Proxy: o.Event.Proxy, Server: o.Event.Server} }

// states reads the rows of the batch's proxies, once all that is in the log has reached them.
func (p Pipeline) states(ctx context.Context, batch []outcome) (map[view.Name]view.Server, error) {
	if err := p.Settle(ctx); err != nil {
		return nil, err
	}
	states, read := map[view.Name]view.Server{}, map[string]bool{}
	for _, o := range batch {
		if read[o.Event.Proxy] {
			continue
		}
		read[o.Event.Proxy] = true
		rows, err := p.Reader.Servers(ctx, view.Filter{Proxy: o.Event.Proxy})
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			states[view.Name{Proxy: row.Proxy, Server: row.Server}] = row
		}
	}
	return states, nil
}

// fetchVerdict reads the doctor's own failure back, as the classifier has stamped it.
func (p Pipeline) fetchVerdict(ctx context.Context, v *verdict) error {
	if v.Event.Kind != schema.KindFailure {
		return nil
	}
	events, err := p.Reader.Events(ctx, view.Filter{Proxy: v.Event.Proxy, Server: v.Event.Server, Since: v.Event.Time.Add(-time.Second)})
	if i := slices.IndexFunc(events, func(e view.Event) bool { return e.ID == v.Event.ID }); i >= 0 {
		v.stamped = events[i].Event
	}
	return err
}

// plan gives the events that bring the server's state up to date.
func (v *verdict) plan() []schema.Event {
	event, was := &v.Event, v.before.Status
	if event.ID = bus.NewID(); event.Time.IsZero() {
		event.Time = bus.Now()
	}
	switch absent := was == "" || was == schema.StatusRemoved; {
	case v.disabled && !absent && was != schema.StatusUnknown:
		event.Kind = schema.KindRemoved // or its last failure would stand for ever
	case v.disabled,
		event.Kind == schema.KindRegistered && !absent,
		event.Kind == schema.KindRemoved && absent,
		event.Kind == schema.KindOK && event.Server == clientconfig.FileServer && (absent || was == schema.StatusHealthy):
		return nil
	case event.Survived && (was == schema.StatusFailing || was == schema.StatusNeedsUser):
		// The server works again, and only a success ends its incident.
		recovered := schema.Event{Kind: schema.KindOK, Time: event.Time.Add(-time.Millisecond), Proxy: event.Proxy, Server: event.Server, Client: event.Client}
		return []schema.Event{recovered, *event}
	}
	return []schema.Event{*event}
}

func (r *recorder) servers() []Server {
	slices.SortStableFunc(r.verdicts, inOrder)
	servers := make([]Server, len(r.verdicts))
	for i, v := range r.verdicts {
		servers[i] = v.server()
	}
	return servers
}

func (r *recorder) ownChecks(dir datadir.Dir) []Check {
	text := "no service is running, so the log, classifier and projector ran embedded"
	if !r.embedded && r.healing {
		text = "the service is running, with healing on"
	} else if !r.embedded {
		text = "the service is running, with healing off"
	}
	stored := "nothing was recorded"
	if r.events > 0 {
		stored = fmt.Sprintf("%s recorded in %s", plural(r.events, "event"), dir)
	}
	return []Check{{Result: OK, Text: text + "; " + stored, topic: "pipeline"}}
}
