// Package testrig gives tests real parts: a NATS server, the built commands,
// and a scratch home to run them in.
package testrig

import (
	"context"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/broker"
	"github.com/mcpx-diag/mcpx/internal/bus"
)

// Patience bounds every wait. It is long, so that a busy machine fails no test.
const Patience = 90 * time.Second

// Eventually waits until condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.After(Patience)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 100*time.Millisecond) {
		select {
		case <-deadline:
			t.Fatalf("gave up waiting for: %s", what)
		case <-time.After(pause):
		}
	}
}

// Receive waits for a value, and fails the test if none comes.
func Receive[T any](t testing.TB, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(Patience):
		t.Fatalf("gave up waiting for: %s", what)
		panic("unreachable")
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Broker starts a NATS server on loopback that asks for no credentials, with the log's streams.
func Broker(t testing.TB) *broker.Broker {
	t.Helper()
	server, err := broker.Start(broker.Config{Store: t.TempDir(), Address: "127.0.0.1:0"})
	Must(t, err)
	t.Cleanup(server.Stop)
	Must(t, Dial(t, server.Address()).EnsureStreams(t.Context(), 1))
	return server
}

// Bus is a connection to a new Broker.
func Bus(t testing.TB) *bus.Bus {
	t.Helper()
	return Dial(t, Broker(t).Address())
}

// Dial connects until the test ends.
func Dial(t testing.TB, url string) *bus.Bus {
	t.Helper()
	b, err := bus.Dial(t.Context(), url)
	Must(t, err)
	t.Cleanup(b.Close)
	return b
}

// Stored returns what a stream holds now on the given subjects.
func Stored(t testing.TB, b *bus.Bus, stream string, filters ...string) []bus.Message {
	t.Helper()
	info, err := b.Info(t.Context(), stream)
	Must(t, err)
	var messages []bus.Message
	if info.LastSeq > 0 {
		Must(t, b.Follow(t.Context(), bus.From{Stream: stream, Filters: filters, StopAt: info.LastSeq},
			func(_ context.Context, batch []bus.Message) error {
				messages = append(messages, batch...)
				return nil
			}))
	}
	return messages
}
