package emitter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

// nowhere is a loopback port that nothing listens on.
const nowhere = "nats://127.0.0.1:1"

func start(t testing.TB, config emitter.Config) *emitter.Emitter {
	t.Helper()
	config.Proxy, config.DataDir = "edge", t.TempDir()
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	e, err := emitter.New(config)
	testrig.Must(t, err)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func rawEvents(t *testing.T, b *bus.Bus) (events []schema.Event) {
	t.Helper()
	for _, message := range testrig.Stored(t, b, bus.RawStream) {
		for line := range bytes.Lines(message.Data) {
			event, err := schema.ParseEvent(line)
			testrig.Must(t, err)
			events = append(events, event)
		}
	}
	return events
}

func lastBeat(t *testing.T, b *bus.Bus) (beat bus.Beat) {
	t.Helper()
	message, found, err := b.Last(t.Context(), bus.ControlStream, bus.Heartbeat.Subject("edge"))
	if testrig.Must(t, err); found {
		testrig.Must(t, bus.Decode(message.Data, &beat))
	}
	return beat
}

func TestAFailureCarriesTheFactsOfItsChain(t *testing.T) {
	b := testrig.Bus(t)
	e := start(t, emitter.Config{URL: b.Conn().ConnectedUrl()})
	e.Failure("a.b c/*>é", fmt.Errorf("starting: %w", exec.Command(filepath.Join(t.TempDir(), "absent")).Run()))
	e.Failure("github", schema.WrapOAuthRefresh403(errors.New("no")))
	e.Failure("github", nil)
	e.Success("github")
	testrig.Must(t, e.Flush(t.Context()))

	got := rawEvents(t, b)
	if len(got) != 3 || got[0].Server != "a.b c/*>é" || got[0].Errno != "ENOENT" || got[1].Code != schema.OAuthRefresh403 || got[2].Kind != schema.KindOK {
		t.Fatalf("got %+v", got)
	}
	if got[0].ID == got[1].ID || !got[1].Time.After(got[0].Time) {
		t.Errorf("ids and times do not tell the events apart: %+v", got)
	}
}

func TestEventsWaitOnDiskAndArriveOnce(t *testing.T) {
	spoolDir, secret := t.TempDir(), "ghp_"+strings.Repeat("a1B2", 9)
	first := start(t, emitter.Config{URL: nowhere, SpoolDir: spoolDir})
	for n := range 500 {
		first.Failure("s", fmt.Errorf("try %d with %s", n, secret))
	}
	testrig.Must(t, first.Close())
	if stats := first.Stats(); stats != (emitter.Stats{Spooled: 500}) {
		t.Fatalf("got %+v", stats)
	}
	testrig.Must(t, fs.WalkDir(os.DirFS(spoolDir), ".", func(name string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(filepath.Join(spoolDir, name)); bytes.Contains(content, []byte(secret)) {
			t.Errorf("%s holds the secret", name)
		}
		return err
	}))

	b := testrig.Bus(t)
	second := start(t, emitter.Config{URL: b.Conn().ConnectedUrl(), SpoolDir: spoolDir})
	testrig.Must(t, second.Flush(t.Context()))
	got := rawEvents(t, b)
	if len(got) != 500 || !strings.HasPrefix(got[499].Message, "try 499 ") {
		t.Fatalf("%d events arrived", len(got))
	}
}

func TestItSpoolsWhileTheLogIsFullAndGoesOnByItself(t *testing.T) {
	b := testrig.Bus(t)
	testrig.Must(t, b.SetRefusing(t.Context(), true))
	e := start(t, emitter.Config{URL: b.Conn().ConnectedUrl()})
	e.Success("s")
	testrig.Eventually(t, "the event to be spooled", func() bool { return e.Stats().Spooled == 1 })
	testrig.Must(t, b.SetRefusing(t.Context(), false))
	testrig.Eventually(t, "the event to arrive", func() bool { return len(rawEvents(t, b)) == 1 })
}

func TestDropsAreCountedAndReported(t *testing.T) {
	b := testrig.Bus(t)
	testrig.Must(t, b.SetRefusing(t.Context(), true))
	var logged bytes.Buffer
	e := start(t, emitter.Config{URL: b.Conn().ConnectedUrl(), MaxSpoolBytes: 2048, Logger: slog.New(slog.NewTextHandler(&logged, nil))})
	for range 100 {
		e.Success("s")
	}
	e.Success("")
	testrig.Eventually(t, "the spool to overflow", func() bool { return e.Stats().Spooled == 100 })
	testrig.Must(t, b.SetRefusing(t.Context(), false))
	testrig.Must(t, e.Flush(t.Context()))

	err, stats := e.Close(), e.Stats()
	if err == nil || stats.Dropped < 2 || stats.Sent+stats.Dropped != 101 || int(stats.Sent) != len(rawEvents(t, b)) {
		t.Errorf("Close gave %v, with %+v", err, stats)
	}
	if beat := lastBeat(t, b); beat.Dropped != stats.Dropped || !strings.Contains(logged.String(), "dropped") {
		t.Errorf("the service heard %+v, and the log has %q", beat, &logged)
	}
}

func TestHeartbeatsEndOnPurpose(t *testing.T) {
	b := testrig.Bus(t)
	e := start(t, emitter.Config{URL: b.Conn().ConnectedUrl()})
	testrig.Eventually(t, "a heartbeat", func() bool { return lastBeat(t, b).IntervalMS == 10_000 })
	testrig.Must(t, e.Close())
	testrig.Eventually(t, "the last heartbeat", func() bool { return lastBeat(t, b).IntervalMS == 0 })
}

type explosive struct{}

func (explosive) Error() string { panic("boom") }

func TestMisuseHurtsNobody(t *testing.T) {
	var none *emitter.Emitter
	none.Failure("s", errors.New("x"))
	none.Success("s")
	none.Mirror(t.Context(), nil, 0)
	testrig.Must(t, errors.Join(none.Flush(t.Context()), none.Close()))

	b := testrig.Bus(t)
	e := start(t, emitter.Config{URL: b.Conn().ConnectedUrl()})
	e.Failure("s", explosive{})
	e.Failure("s", (*fs.PathError)(nil))
	labels := map[string]string{"try": "1"}
	e.Emit(schema.Event{Server: "s", Labels: labels})
	labels["try"] = "2"
	testrig.Must(t, errors.Join(e.Close(), e.Close()))
	if got := rawEvents(t, b); len(got) != 3 || got[2].Labels["try"] != "1" {
		t.Errorf("got %+v", got)
	}
	if e.Success("late"); e.Stats().Dropped != 1 || !errors.Is(e.Flush(t.Context()), emitter.ErrClosed) {
		t.Errorf("after Close: %+v", e.Stats())
	}
}

func TestFlushDoesNotClaimWhatIsOnlySpooled(t *testing.T) {
	e := start(t, emitter.Config{URL: nowhere})
	e.Success("s")
	ctx, cancel := context.WithCancel(t.Context())
	flushed := make(chan error)
	go func() { flushed <- e.Flush(ctx) }()
	testrig.Eventually(t, "the event to be spooled", func() bool { return e.Stats().Spooled == 1 })
	cancel()
	if err := testrig.Receive(t, "Flush", flushed); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

type lister struct {
	mu          sync.Mutex
	connections []schema.ConnectionDetail
}

func (l *lister) ListConnections() []schema.ConnectionDetail {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.connections
}

func TestMirrorReportsOnlyChanges(t *testing.T) {
	b := testrig.Bus(t)
	e, connections := start(t, emitter.Config{URL: b.Conn().ConnectedUrl()}), &lister{}
	e.Mirror(t.Context(), connections, time.Millisecond)
	for i, step := range []struct {
		now  []schema.ConnectionDetail
		want schema.Kind
	}{
		{[]schema.ConnectionDetail{{Name: "db"}}, schema.KindRegistered},
		{[]schema.ConnectionDetail{{Name: "db", Health: &schema.ConnectionHealth{Reachable: true}}}, schema.KindOK},
		{[]schema.ConnectionDetail{{Name: "db", Health: &schema.ConnectionHealth{LastError: "refused"}}}, schema.KindFailure},
		{nil, schema.KindRemoved},
	} {
		connections.mu.Lock()
		connections.connections = step.now
		connections.mu.Unlock()
		testrig.Eventually(t, "the change", func() bool { return len(rawEvents(t, b)) > i })
		if got := rawEvents(t, b); len(got) != i+1 || got[i].Kind != step.want {
			t.Fatalf("got %+v, want it to end with one %s", got, step.want)
		}
	}
}

// BenchmarkFailure measures the caller's cost of one report, while the sender works beside it.
func BenchmarkFailure(b *testing.B) {
	e := start(b, emitter.Config{URL: testrig.Broker(b).Address()})
	err := fmt.Errorf("starting github: %w", exec.Command(filepath.Join(b.TempDir(), "absent")).Run())
	for n := 1; b.Loop(); n++ {
		if e.Failure("github", err); n%10_000 == 0 { // a full queue would make reports cheaper
			b.StopTimer()
			testrig.Must(b, e.Flush(b.Context()))
			b.StartTimer()
		}
	}
	testrig.Must(b, e.Close())
}
