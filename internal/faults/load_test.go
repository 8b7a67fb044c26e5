//go:build linux

package faults

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/storm"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/projector"
	"github.com/mcpx-diag/mcpx/schema"
)

// load publishes events and asks for fixes until it is stopped, and remembers what was acknowledged.
type load struct {
	t    *testing.T
	bus  *bus.Bus
	stop func()

	acknowledged atomic.Int64
	// The publisher alone writes these, until stop.
	acked      map[string]bool
	longestGap time.Duration

	mu   sync.Mutex
	runs map[string]int
}

func startLoad(t *testing.T, b *bus.Bus) *load {
	l := &load{t: t, bus: b, acked: map[string]bool{}, runs: map[string]int{}}
	// Two hosts hear every request, and every request is sent twice.
	for range 2 {
		host := &fixer.Host{Proxy: "fixes", Fixers: map[string]fixer.FixerFunc{"count": l.countRun}}
		stop, err := host.Start(b.Conn())
		testrig.Must(t, err)
		t.Cleanup(stop)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	workers.Go(func() { l.publish(ctx) })
	workers.Go(func() { l.ask(ctx) })
	l.stop = func() { cancel(); workers.Wait() }
	t.Cleanup(l.stop)
	return l
}

// publish sends single events and batches, 2,000 to 3,000 events a second.
func (l *load) publish(ctx context.Context) {
	source, lastAck := storm.New(1, 200, 0.3), time.Now()
	for round := 0; bus.Pause(ctx, 15*time.Millisecond) == nil; round++ {
		count := []int{1, 64, 8, 64}[round%4]
		if round%200 == 0 {
			count = 2100 // a flood, in whose wake the 64 go as batches too
		}
		events := bus.Encode(source.Events(count))
		if l.bus.PublishEncoded(ctx, events) != nil {
			continue // never acknowledged, so they may arrive or not
		}
		for _, event := range events {
			l.acked[event.ID] = true
		}
		l.longestGap, lastAck = max(l.longestGap, time.Since(lastAck)), time.Now()
		l.acknowledged.Add(int64(len(events)))
	}
}

func (l *load) ask(ctx context.Context) {
	for n := 0; bus.Pause(ctx, 100*time.Millisecond) == nil; n++ {
		request := bus.FixAsked{ID: bus.NewID(), FixerKey: "count", Mode: string(fixer.ModeExecute)}
		for range 2 {
			_, _ = l.bus.Publish(ctx, bus.FixRequest.Subject("fixes", fmt.Sprint("server-", n), "owner"), request) // it may be lost
		}
	}
}

func (l *load) countRun(_ context.Context, request fixer.FixRequest) (fixer.FixResult, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if request.Mode == fixer.ModeExecute {
		l.runs[request.ID]++
	}
	return fixer.FixResult{Outcome: fixer.OutcomeSuccess}, nil
}

// await waits until so many more events are acknowledged.
func (l *load) await(more int) {
	l.t.Helper()
	goal := l.acknowledged.Load() + int64(more)
	testrig.Eventually(l.t, "ingest to go on", func() bool { return l.acknowledged.Load() >= goal })
}

// verify stops the load and holds each folder's database against it, and against a rebuild.
func (l *load) verify(dirs ...datadir.Dir) {
	t := l.t
	t.Helper()
	l.stop()
	for _, dir := range dirs {
		store := openStore(t, dir.Database())
		settle(t, l.bus, store)
		l.verifyEvents(store)
		// A request that was cut off can still be ended meanwhile, so compare until both have one position.
		var difference string
		testrig.Eventually(t, "the log to come to rest", func() bool {
			rebuilt := filepath.Join(t.TempDir(), "rebuilt.db")
			testrig.Must(t, projector.Rebuild(t.Context(), rebuilt, l.bus, projector.Options{}))
			fresh := openStore(t, rebuilt)
			before := position(t, store)
			var err error
			difference, err = tables.Diff(t.Context(), store, fresh)
			testrig.Must(t, err)
			return before == position(t, fresh) && before == position(t, store)
		})
		if difference != "" {
			t.Errorf("the tables differ from a rebuild's: %s", difference)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, runs := range l.runs {
		if runs > 1 {
			t.Errorf("the fix %s ran %d times", id, runs)
		}
	}
	if len(l.runs) == 0 {
		t.Error("no fix ran at all")
	}
	t.Logf("%d events acknowledged, %d fixes run, longest wait for an acknowledgement %s", len(l.acked), len(l.runs), l.longestGap.Round(time.Millisecond))
}

func (l *load) verifyEvents(store *projector.Store) {
	t := l.t
	t.Helper()
	events, err := store.Events(t.Context(), view.Filter{})
	testrig.Must(t, err)
	stored, failures := map[string]int{}, int64(0)
	for _, event := range events {
		if stored[event.ID]++; event.Kind == schema.KindFailure {
			failures++
		}
	}
	lost := 0
	for id := range l.acked {
		if stored[id] == 0 {
			lost++
		}
	}
	if lost > 0 || len(stored) != len(events) {
		t.Errorf("of %d acknowledged events %d are lost, and %d are stored twice", len(l.acked), lost, len(events)-len(stored))
	}
	servers, err := store.Servers(t.Context(), view.Filter{})
	testrig.Must(t, err)
	for _, server := range servers {
		failures -= server.Failures
	}
	if failures != 0 {
		t.Errorf("the servers' counts are off by %d", -failures)
	}
}

func openStore(t *testing.T, path string) *projector.Store {
	t.Helper()
	store, err := projector.OpenStore(path)
	testrig.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func position(t *testing.T, store *projector.Store) uint64 {
	t.Helper()
	reached, err := store.Position(t.Context())
	testrig.Must(t, err)
	return reached
}

func settle(t *testing.T, b *bus.Bus, store *projector.Store) {
	t.Helper()
	testrig.Eventually(t, "the stages to catch up", func() bool {
		raw, err := b.Info(t.Context(), bus.RawStream)
		if err != nil {
			return false
		}
		progress, err := b.Progress(t.Context(), bus.RawStream, bus.ClassifierConsumer)
		if err != nil || raw.Messages > 0 && progress.Done < raw.LastSeq {
			return false
		}
		info, err := b.Info(t.Context(), bus.EventStream)
		return err == nil && position(t, store) >= info.LastSeq
	})
}
