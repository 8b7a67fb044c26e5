// Package monitor keeps a session with each of a set of servers, checks it at
// an interval, and reports when a server fails or recovers.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpx-diag/mcpx/schema"
)

// lookInterval is how soon a change to the store takes effect, and one of health shows in it.
const lookInterval = 100 * time.Millisecond

// Monitor checks the connections of a Store.
type Monitor struct {
	store Store
	proxy string
	emit  func(schema.Event)
	log   *slog.Logger

	// changed is true while the note of what is bound is out of date.
	changed atomic.Bool
	workers sync.WaitGroup

	mu sync.Mutex
	// ctx is nil unless Run is running.
	ctx      context.Context
	watchers map[string]*watcher
}

var (
	_ schema.ConnectionManager = (*Monitor)(nil)
	_ schema.ConnectionLister  = (*Monitor)(nil)
)

// New makes a monitor that reports under the name of proxy.
func New(store Store, proxy string, emit func(schema.Event), log *slog.Logger) *Monitor {
	return &Monitor{store: store, proxy: proxy, emit: emit, log: log, watchers: map[string]*watcher{}}
}

// Run monitors until ctx ends, and returns once every session is closed.
func (m *Monitor) Run(ctx context.Context) error {
	// Of several services on one folder, one monitors and the others stand by.
	lock := flock.New(m.store.monitorLock())
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lookInterval); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	earlier, err := m.store.bound.Load()
	if err != nil {
		m.log.Warn("the monitor starts without its connections' history", "error", err)
	}
	seen, _ := os.Stat(m.store.connections.Path)
	m.mu.Lock()
	m.ctx = ctx
	m.reload(earlier)
	m.mu.Unlock()
	defer m.stop()
	m.note()
	for tick := time.Tick(lookInterval); ; m.note() {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if now, _ := os.Stat(m.store.connections.Path); !unchanged(seen, now) {
			seen = now
			m.refresh()
		}
	}
}

func unchanged(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (m *Monitor) stop() {
	m.mu.Lock()
	m.ctx = nil
	for _, w := range m.watchers {
		w.cancel()
	}
	m.mu.Unlock()
	m.workers.Wait()
	m.note()
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.watchers)
}

func (m *Monitor) refresh() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx != nil {
		m.reload(nil)
	}
}

// reload binds what is stored. What cannot be read leaves the old running, as drift.
func (m *Monitor) reload(earlier map[string]binding) {
	stored, err := m.store.connections.Load()
	if err != nil {
		m.log.Warn("cannot read the monitored connections", "error", err)
		for _, w := range m.watchers {
			w.setDrift(err)
		}
		return
	}
	for name := range earlier {
		if _, kept := stored[name]; !kept {
			m.report(name, schema.Event{Kind: schema.KindRemoved})
			m.changed.Store(true)
		}
	}
	for name, w := range m.watchers {
		if _, kept := stored[name]; !kept {
			m.unbind(w)
			m.report(name, schema.Event{Kind: schema.KindRemoved})
		}
	}
	for name, c := range stored {
		old := m.watchers[name]
		switch invalid := errors.Join(schema.CheckName(name), c.check()); {
		case old != nil && (invalid != nil || old.connection.fingerprint() == c.fingerprint()):
			old.setDrift(invalid)
		case invalid != nil:
			m.report(name, schema.Event{Phase: "config", Code: "MCPX_CONFIG_INVALID_ENTRY", Message: invalid.Error()})
		default:
			m.bind(name, c, old, earlier[name])
		}
	}
}

func (m *Monitor) bind(name string, c Connection, old *watcher, earlier binding) {
	w := newWatcher(m, name, c)
	if earlier.Fingerprint == w.state.Fingerprint && earlier.Detail.Health != nil {
		w.state.Detail.Health.LastSuccessUnix = earlier.Detail.Health.LastSuccessUnix
	} else {
		m.report(name, schema.Event{Kind: schema.KindRegistered, Transport: c.transport(), Connection: new(w.binding().Detail)})
	}
	if old != nil {
		m.unbind(old)
	}
	var ctx context.Context
	ctx, w.cancel = context.WithCancel(m.ctx)
	m.watchers[name] = w
	m.changed.Store(true)
	m.workers.Go(func() {
		if old != nil {
			<-old.done // some servers allow one instance only
		}
		w.run(ctx)
	})
}

func (m *Monitor) unbind(w *watcher) {
	w.silence()
	w.cancel()
	delete(m.watchers, w.name)
	m.changed.Store(true)
}

func (m *Monitor) report(name string, event schema.Event) {
	event.Proxy, event.Server = m.proxy, name
	m.emit(event)
}

func (m *Monitor) bindings() map[string]binding {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := map[string]binding{}
	for name, w := range m.watchers {
		all[name] = w.binding()
	}
	return all
}

func (m *Monitor) note() {
	if !m.changed.Swap(false) {
		return
	}
	if err := m.store.bound.Save(m.bindings()); err != nil {
		m.log.Warn("cannot note the state of the monitored connections", "error", err)
	}
}

// ListConnections lists what is bound now, by name.
func (m *Monitor) ListConnections() []schema.ConnectionDetail {
	all, details := m.bindings(), []schema.ConnectionDetail{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		details = append(details, all[name].Detail)
	}
	return details
}

// AddConnection stores a connection and binds it. The keys of config are those of Connection's JSON.
func (m *Monitor) AddConnection(name string, config map[string]any) error {
	c, err := connectionOf(config)
	if err != nil {
		return fmt.Errorf("bad config for connection %q: %w", name, err)
	}
	defer m.refresh()
	return m.store.Add(name, c, false)
}

// RemoveConnection deletes a connection and ends its session.
func (m *Monitor) RemoveConnection(name string) error {
	defer m.refresh()
	return m.store.Remove(name)
}

// HasConnection reports whether a connection is bound.
func (m *Monitor) HasConnection(name string) bool { return m.watcher(name) != nil }

func (m *Monitor) watcher(name string) *watcher {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.watchers[name]
}
