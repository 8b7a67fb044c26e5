package emitter

import (
	"context"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// Mirror asks lister for its connections now and then at each interval, and
// reports what changed: a connection that came or went, failed or recovered. It
// returns at once, and goes on until ctx ends or the emitter is closed.
func (e *Emitter) Mirror(ctx context.Context, lister schema.ConnectionLister, interval time.Duration) {
	if e == nil || lister == nil {
		return
	}
	if interval <= 0 {
		interval = 10 * time.Second
	}
	m := &mirror{emitter: e, lister: lister}
	go func() {
		tick := time.NewTicker(interval)
		defer tick.Stop()
		for {
			m.poll()
			select {
			case <-tick.C:
			case <-ctx.Done():
				return
			case <-e.closing.Done():
				return
			}
		}
	}()
}

type mirror struct {
	emitter *Emitter
	lister  schema.ConnectionLister
	known   map[string]condition
}

// condition is what counts as a change. The time of the last success does not.
type condition struct {
	kind       schema.Kind
	lastError  string
	operations int
}

func (m *mirror) poll() {
	defer func() {
		if problem := recover(); problem != nil {
			m.emitter.config.Logger.Warn("mcpx: ListConnections panicked", "panic", problem)
		}
	}()
	current := map[string]condition{}
	for _, connection := range m.lister.ListConnections() {
		now := conditionOf(connection)
		if current[connection.Name] = now; now != m.known[connection.Name] {
			m.emitter.Emit(schema.Event{Server: connection.Name, Kind: now.kind, Message: now.lastError, Connection: &connection})
		}
	}
	for name := range m.known {
		if _, listed := current[name]; !listed {
			m.emitter.Emit(schema.Event{Server: name, Kind: schema.KindRemoved})
		}
	}
	m.known = current
}

func conditionOf(connection schema.ConnectionDetail) condition {
	now := condition{kind: schema.KindFailure, operations: connection.OperationCount}
	switch health := connection.Health; {
	case health == nil || *health == schema.ConnectionHealth{}: // not tracked, or not tried yet
		now.kind = schema.KindRegistered
	case health.Reachable:
		now.kind = schema.KindOK
	case health.LastError == "":
		now.lastError = "the connection is not reachable"
	default:
		now.lastError = health.LastError
	}
	return now
}
