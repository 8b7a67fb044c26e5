//go:build unix

package fleet

import (
	"context"
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/storm"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/projector"
)

var faultCount = flag.Int("faults", 2, "how many faults the cluster suffers, of three kinds in turn")

// Each fault hits the node that leads the raw stream, and returns its cure.
var faults = []struct {
	name   string
	strike func(d *deployment, node string) (cure func())
}{
	{"killed", func(d *deployment, node string) func() {
		d.Services[node].process.Kill()
		return func() { d.start(node) }
	}},
	{"cut off from the other nodes", func(d *deployment, node string) func() {
		d.setCut(node, true, routePort)
		return func() { d.setCut(node, false, routePort) }
	}},
	{"cut off from everything", func(d *deployment, node string) func() {
		d.setCut(node, true, routePort, clientPort)
		return func() { d.setCut(node, false, routePort, clientPort) }
	}},
}

func TestTheClusterLosesNothingWithItsLeader(t *testing.T) {
	t.Parallel()
	d := deployNodes(t)
	d.up(d.stages...)
	edge, admin := d.createToken("edge", "proxy"), testrig.Dial(t, d.createToken("admin", "service").at(d.hosts(0)...))
	copies := []datadir.Dir{d.data("projector"), d.data("fixer"), d.data("api")}
	var acknowledged []string
	for round := range *faultCount {
		fault, leader := faults[round%len(faults)], awaitWholeLog(t, admin)
		// One publisher starts on each node, so one is on the node that is hit.
		var publishers []*publisher
		for first := range d.nodes {
			publishers = append(publishers, startPublisher(t, edge.at(d.hosts(first)...)))
		}
		awaitIngest(t, publishers)
		cure := fault.strike(d, leader)
		struck := time.Now()
		awaitIngest(t, publishers)
		var gaps []time.Duration
		for _, p := range publishers {
			p.stop()
			gaps, acknowledged = append(gaps, p.longestGap.Round(100*time.Millisecond)), append(acknowledged, p.acknowledged...)
		}
		for _, dir := range copies { // with the node still away
			awaitEvents(t, dir, acknowledged)
		}
		t.Logf("leader %s: longest waits for an acknowledgement %v; every copy whole after %s", fault.name, gaps, time.Since(struck).Round(100*time.Millisecond))
		testrig.Eventually(t, "status to name the node", func() bool {
			return strings.Contains(d.execute("api", "mcpx", "status").Stdout, leader+" is out of touch")
		})
		cure()
		d.awaitHealthy(d.nodes...)
	}
	d.awaitHealthy(d.stages...)
	for _, dir := range copies {
		awaitEvents(t, dir, acknowledged) // the node that came back has undone nothing
		awaitSameTables(t, copies[0], dir)
	}
	t.Logf("%d events acknowledged, none lost or stored twice", len(acknowledged))
}

// awaitWholeLog returns the raw stream's leader once every stream has its three copies.
func awaitWholeLog(t *testing.T, b *bus.Bus) (leader string) {
	testrig.Eventually(t, "all copies of the log", func() bool {
		return !slices.ContainsFunc(bus.Streams, func(stream string) bool {
			info, err := b.Info(t.Context(), stream)
			if stream == bus.RawStream {
				leader = info.Leader
			}
			return err != nil || info.Leader == "" || len(info.Away) > 0
		})
	})
	return leader
}

// publisher sends single events and batches in turn, as an emitter does.
type publisher struct {
	stop func()

	mu           sync.Mutex
	acknowledged []string
	longestGap   time.Duration
}

func startPublisher(t *testing.T, urls string) *publisher {
	b, err := bus.Dial(t.Context(), urls, nats.DontRandomize())
	testrig.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	p := &publisher{stop: func() { cancel(); running.Wait(); b.Close() }}
	t.Cleanup(p.stop)
	running.Go(func() {
		source, last := storm.New(1, 50, 0.3), time.Now()
		for round := 0; bus.Pause(ctx, 40*time.Millisecond) == nil; round++ {
			events := source.Events([]int{1, 40, 8}[round%3])
			for i := range events {
				events[i].Proxy, events[i].ID = "edge", bus.NewID()
			}
			if b.PublishEvents(ctx, events) != nil {
				continue // never acknowledged, so they may arrive or not
			}
			p.mu.Lock()
			for _, event := range events {
				p.acknowledged = append(p.acknowledged, event.ID)
			}
			p.longestGap, last = max(p.longestGap, time.Since(last)), time.Now()
			p.mu.Unlock()
		}
	})
	return p
}

func (p *publisher) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.acknowledged)
}

func awaitIngest(t *testing.T, publishers []*publisher) {
	t.Helper()
	var goals []int
	for _, p := range publishers {
		goals = append(goals, p.count()+150)
	}
	for i, p := range publishers {
		testrig.Eventually(t, "ingest to go on", func() bool { return p.count() >= goals[i] })
	}
}

func openStore(t *testing.T, dir datadir.Dir) *projector.Store {
	t.Helper()
	store, err := projector.OpenStore(dir.Database())
	testrig.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// awaitEvents waits until the folder's database has each of the events, and fails if it has any twice.
func awaitEvents(t *testing.T, dir datadir.Dir, ids []string) {
	t.Helper()
	store := openStore(t, dir)
	var seen uint64
	testrig.Eventually(t, "every acknowledged event in "+string(dir), func() bool {
		position, err := store.Position(t.Context())
		if err != nil || position == seen {
			return false
		}
		seen = position
		events, err := store.Events(t.Context(), view.Filter{})
		testrig.Must(t, err)
		stored := map[string]bool{}
		for _, event := range events {
			stored[event.ID] = true
		}
		if len(stored) != len(events) {
			t.Fatalf("%d events are stored twice", len(events)-len(stored))
		}
		return !slices.ContainsFunc(ids, func(id string) bool { return !stored[id] })
	})
}

func awaitSameTables(t *testing.T, a, b datadir.Dir) {
	t.Helper()
	first, second := openStore(t, a), openStore(t, b)
	difference := ""
	defer func() {
		if difference != "" {
			t.Log(difference)
		}
	}()
	testrig.Eventually(t, "the same tables in "+string(b), func() bool {
		var err error
		difference, err = tables.Diff(t.Context(), first, second)
		return err == nil && difference == ""
	})
}
