package projector

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	missing = schema.STDIOSpawnENOENT    // a cause
	expired = schema.OAuthRefreshExpired // a cause that needs the user
	exited  = schema.STDIOExitNonzero    // a symptom
	unknown = schema.UnknownUnclassified // another
)

// epoch is a whole hour, a little in the past.
var epoch = time.Now().Add(-5 * time.Hour).Truncate(time.Hour).UTC()

func at(second int) time.Time { return epoch.Add(time.Duration(second) * time.Second) }

func seen(server string, second int, kind schema.Kind) schema.Event {
	return schema.Event{ID: bus.NewID(), Time: at(second), Proxy: "edge", Server: server, Kind: kind}
}

func ok(server string, second int) schema.Event { return seen(server, second, schema.KindOK) }

func failure(server string, second int, code schema.Code) schema.Event {
	e := seen(server, second, schema.KindFailure)
	e.Code, e.Message, e.Cause = code, fmt.Sprintf("broke at %d", second), "because of "+string(code)
	return e
}

// rig is a log, and a projector on it.
type rig struct {
	t     *testing.T
	bus   *bus.Bus
	path  string
	store *Store
	// stop ends the projector, as a command's end does.
	stop      func()
	projector *Projector
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, testrig.Bus(t)).start()
}

func rigOn(t *testing.T, b *bus.Bus) *rig {
	r := &rig{t: t, bus: b, path: filepath.Join(t.TempDir(), "a b?#%.db")}
	r.store = must(OpenStore(r.path))
	t.Cleanup(func() { testrig.Must(t, r.store.Close()) })
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) start() *rig {
	p := must(Open(r.t.Context(), r.path, r.bus, Options{}))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- p.Run(ctx) }()
	r.projector, r.stop = p, sync.OnceFunc(func() {
		cancel()
		testrig.Must(r.t, <-ended)
		testrig.Must(r.t, p.Close())
	})
	r.t.Cleanup(r.stop)
	return r
}

func (r *rig) publish(events ...schema.Event) {
	var messages []bus.Outgoing
	for _, e := range events {
		messages = append(messages, tables.Message(e))
	}
	testrig.Must(r.t, r.bus.PublishAll(r.t.Context(), messages))
}

func (r *rig) project(events ...schema.Event) {
	r.publish(events...)
	r.settle()
}

// note publishes a message that is no event.
func (r *rig) note(subject string, body any) {
	must(r.bus.Publish(r.t.Context(), subject, body))
	r.settle()
}

func (r *rig) settle() {
	r.t.Helper()
	end := must(r.bus.Info(r.t.Context(), bus.EventStream)).LastSeq
	testrig.Eventually(r.t, "the projector to catch up", func() bool {
		position, err := r.store.Position(r.t.Context())
		return err == nil && position >= end
	})
}

func (r *rig) server(name string) view.Server {
	r.t.Helper()
	servers := must(r.store.Servers(r.t.Context(), Filter{Server: name}))
	if len(servers) != 1 {
		r.t.Fatalf("%q has %d rows", name, len(servers))
	}
	return servers[0]
}

func (r *rig) changes() (changes []schema.StateChange) {
	for _, m := range testrig.Stored(r.t, r.bus, bus.StateStream) {
		var change schema.StateChange
		testrig.Must(r.t, json.Unmarshal(m.Data, &change))
		changes = append(changes, change)
	}
	return changes
}

func (r *rig) awaitChanges(count int) []schema.StateChange {
	r.t.Helper()
	testrig.Eventually(r.t, "the changes of state", func() bool { return len(r.changes()) >= count })
	return r.changes()
}

func (r *rig) wantSameAsRebuild() {
	r.t.Helper()
	other := rigOn(r.t, r.bus)
	testrig.Must(r.t, Rebuild(r.t.Context(), other.path, r.bus, Options{}))
	if diff := must(tables.Diff(r.t.Context(), r.store, other.store)); diff != "" {
		r.t.Errorf("a rebuild differs:\n%s", diff)
	}
}

// want compares by the printed form, which keeps the expectation short.
func want(t interface {
	Helper()
	Errorf(string, ...any)
}, expected string, got ...any) {
	t.Helper()
	if printed := fmt.Sprintln(got...); printed != expected+"\n" {
		t.Errorf("\n got %swant %s", printed, expected)
	}
}

func each[T, V any](rows []T, field func(T) V) (values []V) {
	for _, row := range rows {
		values = append(values, field(row))
	}
	return values
}
