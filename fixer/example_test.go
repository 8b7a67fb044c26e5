package fixer_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/fixer"
)

func ExampleInvokeFixer() {
	fixer.Register("drain_pool", func(_ context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
		preview := "close the idle connections to " + req.ServerID
		if req.Mode == fixer.ModeExecute {
			fmt.Println("closing")
		}
		return fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: preview}, nil
	})

	result, _ := fixer.InvokeFixer(context.Background(), "drain_pool", fixer.FixRequest{ServerID: "search"})
	fmt.Println(result.Outcome, "-", result.Preview)
	// Output: success - close the idle connections to search
}

// A proxy serves the catalog's restart button for its own servers. With an
// emitter, pass its Conn to Start.
func ExampleHost() {
	conn, err := nats.Connect(os.Getenv("MCPX_NATS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	restart := func(_ context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
		if req.Mode == fixer.ModeExecute {
			fmt.Println("restarting", req.ServerID)
		}
		return fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: "restart " + req.ServerID}, nil
	}
	host := &fixer.Host{Proxy: "edge-1", Fixers: map[string]fixer.FixerFunc{"session_restart": restart}}
	stop, err := host.Start(conn)
	if err != nil {
		log.Fatal(err)
	}
	defer stop()

	// Requests from 'mcpx fix' and the dashboard now reach restart. This one is the proxy's own.
	result, err := host.Do(context.Background(), conn, fixer.FixRequest{
		ServerID: "search", Code: "MCPX_STDIO_CONNECTION_LOST", Mode: fixer.ModeExecute,
	})
	fmt.Println(result.Outcome, err)
	// Output:
	// restarting search
	// success <nil>
}
