package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/schema"
)

const patient = Duration(testrig.Patience)

// rig is a running monitor whose events are kept.
type rig struct {
	*Monitor
	t    *testing.T
	stop func()

	mu     sync.Mutex
	events []schema.Event
}

func start(t *testing.T, store Store) *rig {
	r := &rig{t: t}
	r.Monitor = New(store, "box/monitor", func(e schema.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}, slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	testrig.Eventually(t, "the monitor runs", r.running)
	return r
}

func newStore(t *testing.T) Store { return OpenStore(datadir.Dir(t.TempDir())) }

// next waits for the next event, which must be of that kind.
func (r *rig) next(kind schema.Kind) (event schema.Event) {
	r.t.Helper()
	testrig.Eventually(r.t, "an event of kind "+string(kind), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.events) == 0 {
			return false
		}
		event, r.events = r.events[0], r.events[1:]
		return true
	})
	if got := event.Kind; got != kind && (got != "" || kind != schema.KindFailure) {
		r.t.Fatalf("want %s, got %+v", kind, event)
	}
	return event
}

// remote is a server that can be taken down and brought back without its sessions.
type remote struct {
	url      string
	handler  atomic.Pointer[http.Handler]
	requests atomic.Int64
}

func newRemote(t *testing.T) *remote {
	r := &remote{}
	r.restart()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		(*r.handler.Load()).ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + "/mcp"
	return r
}

func (r *remote) restart() { r.handler.Store(new(fakemcp.Server{}.Streamable("/mcp"))) }

func (r *remote) fail() {
	r.handler.Store(new(http.Handler(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		http.Error(w, "cannot serve "+request.Header.Get("X-Api-Key"), http.StatusServiceUnavailable)
	}))))
}

func TestAConnectionIsFollowedFromAddToRemove(t *testing.T) {
	const key = "plain" + "looking" + "value"
	server, store := newRemote(t), newStore(t)
	r := start(t, store)
	testrig.Must(t, r.AddConnection("docs", map[string]any{"url": server.url, "interval": "100ms", "timeout": "90s", "headers": map[string]string{"X-Api-Key": key}}))
	if !r.HasConnection("docs") {
		t.Fatal("it is not bound at once")
	}
	r.next(schema.KindRegistered)
	if detail := r.next(schema.KindOK).Connection; detail.OperationCount != 5 || !detail.Health.Reachable {
		t.Fatalf("detail: %+v", detail)
	}

	// Neither more checks nor a forgotten session are news.
	server.restart()
	before := server.requests.Load()
	testrig.Eventually(t, "more checks", func() bool { return server.requests.Load() > before+7 })
	server.fail()
	event := r.next(schema.KindFailure)
	health := r.ListConnections()[0].Health
	if event.HTTPStatus != 503 || health.Reachable || health.LastError == "" || health.LastSuccessUnix == 0 || strings.Contains(fmt.Sprint(event, health), key) {
		t.Fatalf("event %+v, health %+v", event, health)
	}
	server.restart()
	if health := r.next(schema.KindOK).Connection.Health; health.LastError != "" {
		t.Errorf("health: %+v", health)
	}

	testrig.Must(t, r.RemoveConnection("docs"))
	r.next(schema.KindRemoved)
	if r.HasConnection("docs") || r.RemoveConnection("docs") == nil {
		t.Error("it is still there")
	}
}

func TestTheStoreSteersTheMonitorAndLastsOverRestarts(t *testing.T) {
	server, store := newRemote(t), newStore(t)
	states := func() (all []string) {
		rows, err := store.List()
		testrig.Must(t, err)
		for _, row := range rows {
			all = append(all, fmt.Sprint(row.Name, " ", row.State, " ", row.Health.LastSuccessUnix != 0))
		}
		return all
	}
	want := func(rows ...string) {
		t.Helper()
		if got := states(); !slices.Equal(got, rows) {
			t.Fatalf("got %q, want %q", got, rows)
		}
	}
	r := start(t, store)
	for _, name := range []string{"a", "b"} {
		testrig.Must(t, store.Add(name, Connection{URL: server.url, Timeout: patient}, false))
		store.Await(t.Context(), name)
	}
	want("a reachable true", "b reachable true")
	r.stop()
	testrig.Must(t, store.Remove("b"))
	want("a not_monitored true")

	server.fail()
	r = start(t, store)
	if event := r.next(schema.KindRemoved); event.Server != "b" {
		t.Errorf("removed: %+v", event)
	}
	store.Await(t.Context(), "a")
	want("a unreachable true")
}

func TestAStoreThatCannotBeReadIsDrift(t *testing.T) {
	store := newStore(t)
	testrig.Must(t, store.Add("a", Connection{URL: newRemote(t).url, Timeout: patient, Interval: Duration(time.Hour)}, false))
	r := start(t, store)
	r.next(schema.KindRegistered)
	r.next(schema.KindOK)
	path := store.connections.Path
	testrig.Must(t, os.Link(path, path+".good"))
	testrig.Must(t, os.WriteFile(path+".bad", []byte(`{"v":1,"data":{`), 0o600))
	testrig.Must(t, os.Rename(path+".bad", path))
	if event := r.next(schema.KindFailure); event.Code != "MCPX_CONFIG_DRIFT" || !r.HasConnection("a") {
		t.Fatalf("got %+v", event)
	}
	testrig.Must(t, os.Rename(path+".good", path))
	r.next(schema.KindOK)
}

func TestReconnectSucceedsOnlyIfANewSessionAnswers(t *testing.T) {
	store, folder := newStore(t), t.TempDir()
	pids, broken := filepath.Join(folder, "pids"), filepath.Join(folder, "broken")
	testrig.Must(t, store.Add("s", Connection{
		Command: testrig.Binary(t, fakemcp.Program), Args: []string{"-pid-file", pids, "-fail-if", broken},
		Interval: Duration(time.Hour), Timeout: patient,
	}, false))
	r := start(t, store)
	store.Await(t.Context(), "s")
	fix := func(server, mode string) (outcome string, starts int, err error) {
		result, err := r.reconnect(t.Context(), fixer.FixRequest{ServerID: server, Mode: mode})
		content, _ := os.ReadFile(pids)
		return result.Outcome, len(strings.Fields(string(content))), err
	}
	if outcome, starts, err := fix("s", fixer.ModeDryRun); outcome != fixer.OutcomeSuccess || starts != 1 {
		t.Errorf("dry run: %s after %d starts, %v", outcome, starts, err)
	}
	if outcome, starts, err := fix("s", fixer.ModeExecute); outcome != fixer.OutcomeSuccess || starts != 2 || err != nil {
		t.Errorf("execute: %s after %d starts, %v", outcome, starts, err)
	}
	if outcome, _, _ := fix("other", fixer.ModeExecute); outcome != fixer.OutcomeBlocked {
		t.Errorf("an unknown name: %s", outcome)
	}
	testrig.Must(t, os.WriteFile(broken, []byte("ModuleNotFoundError: No module named 'ledger'"), 0o600))
	if _, _, err := fix("s", fixer.ModeExecute); err == nil || !strings.Contains(err.Error(), "MCPX_RUNTIME_MODULE_MISSING") {
		t.Errorf("a broken server: %v", err)
	}
}

func TestBadConnectionsAreRefused(t *testing.T) {
	m := New(newStore(t), "box/monitor", func(schema.Event) {}, slog.New(slog.DiscardHandler))
	for want, config := range map[string]map[string]any{
		"either a URL or a command": {"url": "http://127.0.0.1/mcp", "command": "x"},
		"http:// or https://":       {"url": "npx"},
		`unknown field "comand"`:    {"comand": "x"},
		"no headers":                {"command": "x", "headers": map[string]any{"A": "b"}},
		"on one line":               {"url": "http://127.0.0.1/mcp", "headers": map[string]any{"A": "b\r\nC: d"}},
		"100ms or more":             {"command": "x", "interval": "1ns"},
	} {
		if err := m.AddConnection("s", config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	testrig.Must(t, m.AddConnection("s", map[string]any{"command": "x"}))
	if err := m.AddConnection("s", map[string]any{"command": "y"}); !errors.Is(err, ErrExists) {
		t.Errorf("a second add: %v", err)
	}
}

func TestTheDeathOfAServerIsSeenAtOnceAndItsOutputIsShown(t *testing.T) {
	const secret = "plain" + "looking" + "value"
	store, pids := newStore(t), filepath.Join(t.TempDir(), "pids")
	testrig.Must(t, store.Add("s", Connection{
		Command: testrig.Binary(t, fakemcp.Program), Args: []string{"-pid-file", pids, "-stderr", "opened with $SHOP_TOKEN"},
		Env: map[string]string{"SHOP_TOKEN": secret}, Interval: Duration(time.Hour), Timeout: patient,
	}, false))
	r := start(t, store)
	r.next(schema.KindRegistered)
	r.next(schema.KindOK)
	testrig.Eventually(t, "the output is shown", func() bool {
		result, _ := r.showLogs(t.Context(), fixer.FixRequest{ServerID: "s"})
		return result.Preview == "opened with [REDACTED]"
	})
	content, err := os.ReadFile(pids)
	testrig.Must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(content)))
	testrig.Must(t, err)
	process, err := os.FindProcess(pid)
	testrig.Must(t, err)
	testrig.Must(t, process.Kill())
	r.next(schema.KindFailure)
	r.next(schema.KindOK)
}
