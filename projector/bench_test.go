package projector

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/schema"
)

var benchDatabase = flag.String("bench.db", "", "keep the database of BenchmarkQueries in this `file`, and use it again")

const month = 30 * 24 * time.Hour

func cpuTime() time.Duration {
	used := must(must(process.NewProcess(int32(os.Getpid()))).Times())
	return time.Duration((used.User + used.System) * float64(time.Second))
}

// fillWith projects a fleet's events without NATS, in transactions of a flood's
// size. It returns the CPU time that SQLite's part took, without the decoding.
func fillWith(tb testing.TB, path string, fleet tables.Fleet) (writing time.Duration) {
	w := newWriter(must(openDatabase(path, "log", sharedJournal)), slog.New(slog.DiscardHandler), 0)
	defer w.close()
	var batch []bus.Message
	flush := func() {
		messages, started := decodeAll(batch), cpuTime()
		w.begin()
		w.exec("DELETE FROM outbox")
		for part := range slices.Chunk(messages, 2048) {
			w.apply(part)
		}
		testrig.Must(tb, w.commit())
		w.checkpointJournal("PASSIVE")
		batch, writing = batch[:0], writing+cpuTime()-started
	}
	for e := range fleet.All() {
		m := tables.Message(e)
		batch = append(batch, bus.Message{Subject: m.Subject, Data: m.Data, Seq: uint64(w.position) + uint64(len(batch)) + 1, Time: time.Now()})
		if len(batch) == 16_384 {
			flush()
		}
	}
	flush()
	return writing
}

// Run it with a count of events, such as -benchtime 200000x.
func BenchmarkWrite(b *testing.B) {
	for _, servers := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(servers, " servers"), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "mcpx.db")
			writing := fillWith(b, path, tables.Fleet{Servers: servers, Events: b.N, Span: time.Minute})
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(writing)/float64(b.N), "cpu-ns/op")
			b.ReportMetric(float64(must(os.Stat(path)).Size())/float64(b.N), "disk-B/op")
		})
	}
}

// BenchmarkQueries has 10,000 servers and a million events of one month. Each
// query opens the database anew, as mcpx-report does. Run it with -benchtime 20x.
func BenchmarkQueries(b *testing.B) {
	path := *benchDatabase
	if path == "" {
		path = filepath.Join(b.TempDir(), "mcpx.db")
	}
	if _, err := os.Stat(path); err != nil {
		fillWith(b, path, tables.Fleet{Servers: 10_000, Events: 1_000_000, Span: month})
	}
	proxy, server := tables.Name(4321)
	dayAgo := time.Now().Add(-24 * time.Hour)
	filters := []struct {
		name string
		Filter
	}{
		{"none", Filter{}}, {"proxy", Filter{Proxy: proxy}}, {"server", Filter{Server: server}},
		{"code", Filter{Code: string(missing)}}, {"glob", Filter{Code: "MCPX_OAUTH_*"}},
		{"failing", Filter{Status: schema.StatusFailing}}, {"degraded", Filter{Status: schema.StatusDegraded}},
		{"search", Filter{Search: "docker"}}, {"since", Filter{Since: dayAgo}},
		{"all", Filter{Code: "MCPX_STDIO_*", Status: schema.StatusFailing, Since: dayAgo}},
	}
	for _, query := range []struct {
		name  string
		limit int
		run   func(*Store, Filter) error
	}{
		{"servers", 0, discarding((*Store).Servers)}, {"servers page", 50, discarding((*Store).Servers)},
		{"servers brief", 0, func(s *Store, f Filter) error {
			f.Brief = true
			return discarding((*Store).Servers)(s, f)
		}},
		{"events", 50, discarding((*Store).Events)}, {"incidents", 50, discarding((*Store).Incidents)},
		{"codes", 0, discarding((*Store).Codes)}, {"shapes", 50, discarding((*Store).UnknownShapes)},
		{"outages", 0, discarding((*Store).Outages)}, {"reliability", 50, discarding((*Store).Reliability)},
		{"fixes", 50, discarding((*Store).Fixes)},
		{"trend", 0, func(s *Store, f Filter) error {
			f.Since = dayAgo
			_, err := s.Trend(b.Context(), f, time.Hour)
			return err
		}},
	} {
		for _, filter := range filters {
			f := filter.Filter
			f.Limit = query.limit
			b.Run(query.name+"/"+filter.name, func(b *testing.B) { measure(b, path, func(s *Store) error { return query.run(s, f) }) })
		}
	}
	b.Run("totals", func(b *testing.B) {
		measure(b, path, func(s *Store) error { _, err := s.Totals(b.Context()); return err })
	})
}

func discarding[T any](query func(*Store, context.Context, Filter) ([]T, error)) func(*Store, Filter) error {
	return func(s *Store, f Filter) error {
		_, err := query(s, context.Background(), f)
		return err
	}
}

func measure(b *testing.B, path string, query func(*Store) error) {
	var times []time.Duration
	cpuBefore := cpuTime()
	for b.Loop() {
		started, store := time.Now(), must(OpenStore(path))
		testrig.Must(b, query(store))
		testrig.Must(b, store.Close())
		times = append(times, time.Since(started))
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((cpuTime()-cpuBefore).Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(times[(len(times)*95+99)/100-1].Seconds()*1000, "p95-ms")
}
