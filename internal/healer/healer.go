// Package healer repairs servers unasked, for 'mcpx serve --heal'. It follows
// changes of state, and asks for fixes like anybody else.
package healer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/notify"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// The phases of a bus.HealingStep.
const (
	Waiting   = "waiting"
	Repairing = "repairing"
	Repaired  = "repaired"
	GaveUp    = "gave_up"
)

// maxAsking bounds the requests in flight when a whole fleet fails at once.
const maxAsking = 64

// Healer heals the servers that its Policy covers. Only one may run on a log.
type Healer struct {
	Bus    *bus.Bus
	Policy Policy
	// Servers reads the projection, once it holds all that the log holds.
	Servers func(context.Context, view.Filter) ([]view.Server, error)
	Log     *slog.Logger

	mu sync.Mutex
	// tending holds the servers that have a worker, and whether each has changed since its worker last looked.
	tending map[view.Name]bool
	workers sync.WaitGroup
	asking  chan struct{}
}

// Run heals until ctx ends. It begins with the servers that are failing already.
func (h *Healer) Run(ctx context.Context) error {
	h.tending, h.asking = map[view.Name]bool{}, make(chan struct{}, maxAsking)
	ctx, cancel := context.WithCancel(ctx)
	defer h.workers.Wait()
	defer cancel()
	stream, err := h.Bus.Info(ctx, bus.StateStream)
	if err == nil {
		err = h.resume(ctx)
	}
	if err != nil {
		return err
	}
	return h.Bus.Follow(ctx, bus.From{Stream: bus.StateStream, After: stream.LastSeq}, func(_ context.Context, messages []bus.Message) error {
		for _, message := range messages {
			if change, ok := notify.ReadChange(message); ok && h.concerns(change) {
				h.tend(ctx, view.Name{Proxy: change.Proxy, Server: change.Server})
			}
		}
		return nil
	})
}

func (h *Healer) resume(ctx context.Context) error {
	rows, err := h.Servers(ctx, view.Filter{Brief: true})
	for _, row := range rows {
		name := view.Name{Proxy: row.Proxy, Server: row.Server}
		if underWay(row.Healing) {
			h.tend(ctx, name)
		} else if h.Policy.covers(row.Status, row.Code) {
			// Only the change itself tells whether it came from old records.
			last, _, err := h.Bus.Last(ctx, bus.StateStream, schema.StateSubject(row.Status, row.Proxy, row.Server))
			if err != nil {
				return err
			}
			if change, ok := notify.ReadChange(last); ok && h.concerns(change) {
				h.tend(ctx, name)
			}
		}
	}
	return err
}

func (h *Healer) concerns(change schema.StateChange) bool {
	return !change.Backfill && h.Policy.covers(change.Status, change.Code)
}

// tend gives the server a worker, or has its worker look again before it ends.
func (h *Healer) tend(ctx context.Context, name view.Name) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, tended := h.tending[name]
	if h.tending[name] = tended; tended {
		return
	}
	h.workers.Go(func() {
		for again := true; again && ctx.Err() == nil; {
			err := h.heal(ctx, name)
			if err != nil && !errors.Is(err, context.Canceled) {
				h.Log.Warn("healing was interrupted, and will go on", "proxy", name.Proxy, "server", name.Server, "error", err)
				_ = bus.Pause(ctx, 5*time.Second)
				continue
			}
			again = h.lookAgain(name)
		}
	})
}

func (h *Healer) lookAgain(name view.Name) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed := h.tending[name]
	if h.tending[name] = false; !changed {
		delete(h.tending, name)
	}
	return changed
}
