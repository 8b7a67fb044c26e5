//go:build linux

package faults

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/storm"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestACrashLoopAtTheRetentionLimitCostsOnlyItsOwnHistory(t *testing.T) {
	const rounds, perRound, quietEvents = 4, 2000, 10
	home := testrig.NewHome(t)
	serve := func() *testrig.Service { return home.Serve("--retention-size", "2MiB") }
	service := serve()
	b, err := bus.DialLocal(t.Context(), home.Data)
	testrig.Must(t, err)
	t.Cleanup(b.Close)
	for n := range quietEvents {
		testrig.Must(t, b.PublishEvents(t.Context(), []schema.Event{{ID: fmt.Sprint(n), Proxy: "edge", Server: "quiet", Message: "spawn npx ENOENT"}}))
	}
	kept := func(server string) (events []schema.Event) {
		home.Report("events", "--server", server, "--limit", "0", "-o", "json").Want(0).JSON(&events)
		return events
	}
	source := storm.New(1, 1, 0)
	for round := range rounds {
		events := source.Events(perRound)
		for i := range events {
			events[i].Proxy, events[i].Server = "edge", "looping"
		}
		testrig.Must(t, b.PublishEvents(t.Context(), events))
		settle(t, b, openStore(t, home.Data.Database()))
		if round%2 == 0 { // a start trims at once, so some kills come in the middle of that
			service.Kill()
			serve().Kill()
			service = serve()
		}
	}
	testrig.Eventually(t, "the log to be within its limit", func() bool {
		info, err := b.Info(t.Context(), bus.EventStream)
		return err == nil && info.Bytes < 2<<20
	})

	check := func(when string) {
		settle(t, b, openStore(t, home.Data.Database()))
		if quiet, looping := len(kept("quiet")), len(kept("looping")); quiet != quietEvents || looping > perRound {
			t.Errorf("%s: %d events of the quiet server are left, and %d of the looping one", when, quiet, looping)
		}
		var servers []view.Server
		home.Report("--server", "looping", "-o", "json").Want(0).JSON(&servers)
		var incidents []view.Incident
		home.Report("incidents", "--server", "looping", "-o", "json").Want(0).JSON(&incidents)
		if len(servers) != 1 || servers[0].Failures != rounds*perRound || servers[0].Code == "" || len(incidents) != 1 {
			t.Errorf("%s: got %+v with the incidents %+v", when, servers, incidents)
		}
	}
	check("after trimming")
	service.Stop().Want(0)
	database := home.Data.Database()
	testrig.Must(t, errors.Join(os.Remove(database), os.RemoveAll(database+"-wal"), os.RemoveAll(database+"-shm")))
	serve()
	check("made anew from the trimmed log")
}
