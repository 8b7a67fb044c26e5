// Command fixer shows how a proxy serves the restart button for its own
// servers. Its one server, "search", has lost its connection.
//
//	mcpx serve &
//	go run ./examples/fixer &
//	mcpx fix search --execute
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/schema"
)

const proxy = "example-fixer"

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt)
	defer release()
	reports, err := emitter.New(emitter.Config{Proxy: proxy})
	if err != nil {
		return err
	}
	defer reports.Close()

	restart := func(_ context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
		result := fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: "restart " + req.ServerID}
		if req.Mode == fixer.ModeExecute {
			log.Printf("restarting %q for %q", req.ServerID, req.Asker)
			reports.Success(req.ServerID) // a real proxy says so after the new handshake
			result.Changed = result.Preview
		}
		return result, nil
	}
	host := &fixer.Host{Proxy: proxy, Fixers: map[string]fixer.FixerFunc{"session_restart": restart}}
	stop, err := host.Start(reports.Conn())
	if err != nil {
		return err
	}
	defer stop()

	reports.Failure("search", schema.WrapError("MCPX_STDIO_CONNECTION_LOST", errors.New("the server closed its pipe")))
	<-ctx.Done()
	return nil
}
