package fixer_test

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/broker"
	"github.com/mcpx-diag/mcpx/internal/bus"
)

// TestMain gives the examples a log to connect to.
func TestMain(m *testing.M) {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	store, err := os.MkdirTemp("", "mcpx-fixer-")
	check(err)
	defer os.RemoveAll(store)
	server, err := broker.Start(broker.Config{Store: store, Address: "127.0.0.1:0"})
	check(err)
	defer server.Stop()
	b, err := bus.Dial(context.Background(), server.Address())
	check(err)
	defer b.Close()
	check(b.EnsureStreams(context.Background(), 1))
	check(os.Setenv("MCPX_NATS_URL", server.Address()))
	m.Run()
}
