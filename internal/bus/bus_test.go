package bus_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func publishNumbers(t *testing.T, b *bus.Bus, from, to int) {
	t.Helper()
	var messages []bus.Outgoing
	for n := from; n <= to; n++ {
		messages = append(messages, bus.Outgoing{Subject: bus.Seen.Subject("p", "s"), Data: fmt.Append(nil, n), ID: fmt.Sprint(n)})
	}
	testrig.Must(t, b.PublishAll(t.Context(), messages))
}

// inBackground runs read until the returned function is called, or the test ends.
func inBackground(t *testing.T, read func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		if err := read(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("reading ended with %v", err)
		}
	})
	stop = func() { cancel(); reader.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestAnyNameSurvivesASubject(t *testing.T) {
	for seed := range 500 {
		name := rapid.StringN(1, 40, -1).Example(seed) + ". *>%"
		subject := bus.Raw.Subject(name, "é")
		names, err := bus.Raw.Names(subject, 2)
		if err != nil || names[0] != name || names[1] != "é" || strings.ContainsAny(subject, " *>") {
			t.Fatalf("%q became %q, and then %q, %v", name, subject, names, err)
		}
	}
}

func TestFollowKeepsOrderThroughARestart(t *testing.T) {
	server := testrig.Broker(t)
	b := testrig.Dial(t, server.Address())
	var last atomic.Int64
	inBackground(t, func(ctx context.Context) error {
		return b.Follow(ctx, bus.From{Stream: bus.EventStream}, func(_ context.Context, batch []bus.Message) error {
			for _, message := range batch {
				if want := fmt.Sprint(last.Add(1)); string(message.Data) != want {
					return fmt.Errorf("got message %s, want %s", message.Data, want)
				}
			}
			return nil
		})
	})
	publishNumbers(t, b, 1, 10_000)
	testrig.Must(t, server.Restart())
	publishNumbers(t, b, 10_001, 11_000)
	testrig.Eventually(t, "every message", func() bool { return last.Load() == 11_000 })
}

func TestFollowDeliversAMessageLargerThanItsBuffer(t *testing.T) {
	b := testrig.Bus(t)
	large := bytes.Repeat([]byte("x"), 5<<20)
	subject := bus.Raw.Subject("p", "s")
	testrig.Must(t, b.PublishAll(t.Context(), []bus.Outgoing{{Subject: subject, Data: []byte("a")}, {Subject: subject, Data: large}, {Subject: subject}}))
	got := testrig.Stored(t, b, bus.RawStream)
	if len(got) != 3 || len(got[1].Data) != len(large) || len(got[2].Data) != 0 {
		t.Fatalf("got %d messages", len(got))
	}
}

func TestFollowStopsWhereItIsTold(t *testing.T) {
	b := testrig.Bus(t)
	publishNumbers(t, b, 1, 10)
	var seen []string
	collect := func(_ context.Context, batch []bus.Message) error {
		for _, message := range batch {
			seen = append(seen, string(message.Data))
		}
		return nil
	}
	testrig.Must(t, b.Follow(t.Context(), bus.From{Stream: bus.EventStream, After: 3, StopAt: 6}, collect))
	testrig.Must(t, b.Follow(t.Context(), bus.From{Stream: bus.EventStream, Filters: []string{bus.Code.Under()}, StopAt: 10}, collect))
	if got := strings.Join(seen, " "); got != "4 5 6" {
		t.Fatalf("got %s", got)
	}
}

func TestConsumeHandsAFailedBatchToTheNextWorker(t *testing.T) {
	b := testrig.Bus(t)
	publishNumbers(t, b, 1, 100)
	from, broken := bus.From{Stream: bus.EventStream}, errors.New("broken")
	if err := b.Consume(t.Context(), "shared", from, func(context.Context, []bus.Message) error { return broken }); !errors.Is(err, broken) {
		t.Fatalf("got %v, want the handler's error", err)
	}
	var seen sync.Map
	for range 2 {
		inBackground(t, func(ctx context.Context) error {
			return b.Consume(ctx, "shared", from, func(_ context.Context, batch []bus.Message) error {
				for _, message := range batch {
					seen.Store(message.Seq, true)
				}
				return nil
			})
		})
	}
	testrig.Eventually(t, "every acknowledgement", func() bool {
		progress, err := b.Progress(t.Context(), bus.EventStream, "shared")
		return err == nil && progress == bus.Progress{Done: 100}
	})
	for seq := uint64(1); seq <= 100; seq++ {
		if _, ok := seen.Load(seq); !ok {
			t.Errorf("message %d was acknowledged but never handled", seq)
		}
	}
}

func TestOneClaimWins(t *testing.T) {
	b := testrig.Bus(t)
	var winners atomic.Int32
	var claimants sync.WaitGroup
	for range 20 {
		claimants.Go(func() {
			won, err := b.Claim(t.Context(), bus.FixClaim.Subject("p", "1"), "mine")
			if err != nil {
				t.Error(err)
			} else if won {
				winners.Add(1)
			}
		})
	}
	if claimants.Wait(); winners.Load() != 1 {
		t.Fatalf("%d claims won", winners.Load())
	}
}

func TestALeasePassesOnWhenItsHolderEnds(t *testing.T) {
	b := testrig.Bus(t)
	var holders atomic.Int32
	started := make(chan string, 16)
	stop := map[string]func(){}
	for _, name := range []string{"a", "b"} {
		stop[name] = inBackground(t, func(ctx context.Context) error {
			return b.WithLease(ctx, "job", name, func(ctx context.Context) error {
				if holders.Add(1) > 1 {
					t.Error("two hold the lease")
				}
				defer holders.Add(-1)
				started <- name
				<-ctx.Done()
				return ctx.Err()
			})
		})
	}
	first := testrig.Receive(t, "a holder", started)
	stop[first]()
	if second := testrig.Receive(t, "its successor", started); second == first {
		t.Fatalf("%s holds the lease after it ended", first)
	}
}

func TestARefusingLogSaysThatItIsFull(t *testing.T) {
	b := testrig.Bus(t)
	events := []schema.Event{{Proxy: "p", Server: "a"}, {Proxy: "p", Server: "b"}}
	testrig.Must(t, b.PublishEvents(t.Context(), events))
	testrig.Must(t, b.SetRefusing(t.Context(), true))
	for _, some := range [][]schema.Event{events[:1], events} {
		if err := b.PublishEvents(t.Context(), some); !errors.Is(err, bus.ErrFull) {
			t.Fatalf("got %v, want ErrFull", err)
		}
	}
	testrig.Must(t, b.SetRefusing(t.Context(), false))
	testrig.Must(t, b.PublishEvents(t.Context(), events))
	if got := len(testrig.Stored(t, b, bus.RawStream)); got != 4 {
		t.Fatalf("the log holds %d events, want the 4 that it acknowledged", got)
	}
}

func TestTwoProxiesMayUseOneID(t *testing.T) {
	b := testrig.Bus(t)
	one, other := schema.Event{ID: "1\r\nX: y", Proxy: "a", Server: "s"}, schema.Event{ID: "1\r\nX: y", Proxy: "b", Server: "s"}
	testrig.Must(t, b.PublishEvents(t.Context(), []schema.Event{one, other, one}))
	if got := len(testrig.Stored(t, b, bus.RawStream)); got != 2 {
		t.Fatalf("the log holds %d events, want one of each proxy", got)
	}
}

func TestALogInANewerFormatIsRefused(t *testing.T) {
	b := testrig.Bus(t)
	js, err := jetstream.New(b.Conn())
	testrig.Must(t, err)
	stream, err := js.Stream(t.Context(), bus.EventStream)
	testrig.Must(t, err)
	config := stream.CachedInfo().Config
	config.Metadata["mcpx.format"] = "2"
	_, err = js.UpdateStream(t.Context(), config)
	testrig.Must(t, err)
	if err := b.EnsureStreams(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "upgrade mcpx") {
		t.Fatalf("got %v", err)
	}
}

func TestAFailedDialKeepsThePasswordOut(t *testing.T) {
	for _, url := range []string{"nats://u:hunter2@127.0.0.1:1", "nats://u:hunter2%zz@127.0.0.1:1", "nats://u:hunter2/x@127.0.0.1:1"} {
		if _, err := bus.Dial(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestABurstGoesOneEventAMessageAndAFloodAsBatches(t *testing.T) {
	const burst, flood = 1000, 10_000
	b := testrig.Bus(t)
	for _, count := range []int{burst, flood} {
		testrig.Must(t, b.PublishEvents(t.Context(), slices.Repeat([]schema.Event{{Proxy: "p", Server: "s"}}, count)))
	}
	single, batched := len(testrig.Stored(t, b, bus.RawStream, bus.Raw.Under())), 0
	for _, batch := range testrig.Stored(t, b, bus.RawStream, bus.Batch.Under()) {
		batched += bytes.Count(batch.Data, []byte("\n"))
	}
	if single != burst || batched != flood {
		t.Fatalf("%d events went one a message, and %d in batches", single, batched)
	}
}

func TestATimeThatCannotBeWrittenIsTakenForNow(t *testing.T) {
	mistaken := time.Unix(time.Now().UnixMilli(), 0)
	event, err := schema.ParseEvent(bus.Encode([]schema.Event{{Proxy: "p", Server: "s", Time: mistaken}})[0].JSON)
	if err != nil || time.Since(event.Time).Abs() > time.Hour {
		t.Fatal(event.Time, err)
	}
}
