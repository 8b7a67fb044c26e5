//go:build linux

package faults

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

var rounds = flag.Int("rounds", 4, "how often the crash tests kill a process")

func TestKillingTheWholeServiceLosesNothing(t *testing.T) {
	home, random := testrig.NewHome(t), rand.New(rand.NewPCG(1, 0))
	service := home.Serve()
	b, err := bus.DialLocal(t.Context(), home.Data) // finds each new port
	testrig.Must(t, err)
	t.Cleanup(b.Close)
	load := startLoad(t, b)
	for range *rounds {
		load.await(300 + random.IntN(1200))
		service.Kill()
		service = home.Serve()
	}
	load.await(300)
	load.verify(home.Data)
	checkStateChanges(t, b, home)
}

func TestKillingAnyStageLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	server := testrig.Broker(t)
	type stage struct {
		name    string
		home    *testrig.Home
		process *testrig.Service
	}
	var stages []*stage
	start := func(s *stage) { s.process = s.home.Serve("--nats-url", server.Address(), "--stages", s.name) }
	for _, name := range []string{"projector", "projector", "classifier", "classifier", "fixer", "api"} {
		stages = append(stages, &stage{name: name, home: testrig.NewHome(t)})
		start(stages[len(stages)-1])
	}
	b := testrig.Dial(t, server.Address())
	load := startLoad(t, b)
	for round := range *rounds {
		load.await(300 + random.IntN(1200))
		victim := stages[random.IntN(len(stages))]
		if round < 2 { // the short form too must hit both stages that hold events
			victim = stages[2*round]
		}
		victim.process.Kill()
		start(victim)
	}
	load.await(300)
	load.verify(stages[0].home.Data, stages[1].home.Data, stages[5].home.Data)
	checkStateChanges(t, b, stages[0].home)
}

// checkStateChanges follows each server through the published changes: none
// may be missing, and the last must be what the report shows.
func checkStateChanges(t *testing.T, b *bus.Bus, home *testrig.Home) {
	t.Helper()
	var servers []view.Server
	home.Report("servers", "-o", "json", "--limit", "0").Want(0).JSON(&servers)
	testrig.Eventually(t, "the last changes of state", func() bool {
		seen, last := map[string]bool{}, map[view.Name]schema.StateChange{}
		for _, message := range testrig.Stored(t, b, bus.StateStream) {
			var change schema.StateChange
			testrig.Must(t, bus.Decode(message.Data, &change))
			if name := (view.Name{Proxy: change.Proxy, Server: change.Server}); !seen[change.ID] {
				if before := cmp.Or(last[name].Status, schema.StatusUnknown); change.Previous != before {
					t.Fatalf("a change is missing: %+v follows %+v", change, last[name])
				}
				seen[change.ID], last[name] = true, change
			}
		}
		return !slices.ContainsFunc(servers, func(s view.Server) bool {
			change := last[view.Name{Proxy: s.Proxy, Server: s.Server}]
			return s.Status != schema.StatusUnknown && (change.Status != s.Status || change.Code != s.Code)
		})
	})
}
