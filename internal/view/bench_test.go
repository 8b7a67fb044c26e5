package view_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/schema"
)

var keptFolder = flag.String("bench.data", "", "keep the data of BenchmarkQueries in this `folder`, and use it again")

var reports = []string{
	"servers", "servers -o json", "servers -o csv", "servers --limit 50", "servers --proxy edge-7", "servers --status degraded",
	"servers --code MCPX_OAUTH_*", "servers --search server-99", "show server-357", "show server-357 -o json",
	"events", "events -o json", "events --proxy edge-7", "events --code MCPX_HTTP_401", "events --status failing", "events --since 1h",
	"codes", "codes --since 24h", "codes --since 7d --status failing", "codes --proxy edge-7", "codes --unknown",
	"incidents", "incidents --code MCPX_HTTP_401", "incidents --groups", "incidents --availability", "incidents --availability --proxy edge-7",
	"fixes", "fixes --rates", "rejected",
}

const oneServer = "proxy=edge-7&server=server-357"

var requests = []string{
	"servers", "servers?limit=50", "servers?limit=50&offset=9000", "servers?limit=50&status=healthy",
	"servers?limit=50&code=MCPX_OAUTH_*", "servers?limit=50&search=server-99", "servers?" + oneServer,
	"connections", "outages", "outages?limit=3&members=3",
	"reliability", "reliability?limit=50&since=24h", "reliability?limit=50&since=30d", "reliability?since=24h&" + oneServer,
	"events", "events?proxy=edge-7", "events?code=MCPX_HTTP_401", "events?search=server-99", "events?status=failing", "events?" + oneServer,
	"incidents", "incidents?code=MCPX_HTTP_401", "incidents?search=server-99", "incidents?" + oneServer,
	"codes", "codes?since=24h", "shapes",
	"trend?since=1h&step=1m", "trend?since=6h&step=5m", "trend?since=24h&step=1h", "trend?since=30d&step=12h",
	"trend?since=24h&step=1h&proxy=edge-7", "trend?since=24h&step=1h&search=server-99", "trend?since=24h&step=1h&search=edge",
	"trend?since=24h&step=1h&search=edge-1", "trend?since=30d&step=12h&search=edge-1", "trend?since=30d&step=12h&search=server-99", "trend?since=30d&step=12h&status=failing", "trend?since=6h&step=5m&status=failing",
	"fixes", "fixers", "rejected", "proxies", "totals", "status", "catalog",
}

// BenchmarkQueries times what a user waits for, on 10,000 servers and a million
// events (with -short, a tenth of each): mcpx-report from its start to its exit,
// and requests to the built service over loopback. Run it with -benchtime 200x.
func BenchmarkQueries(b *testing.B) {
	home := testrig.NewHome(b)
	if *keptFolder != "" {
		home.Data = datadir.Dir(*keptFolder)
		home.Env = append(home.Env, "MCPX_DATA="+*keptFolder)
	}
	if _, err := os.Stat(home.Data.Database()); err != nil {
		seed(b, home)
	}
	home.Command("./cmd/mcpx-report") // builds it, whose aftermath would be put down to the first queries
	service := home.Serve()
	awaitIdle(b, service)
	for _, args := range reports {
		b.Run("report/"+args, func(b *testing.B) {
			var used time.Duration
			measure(b, func() time.Duration { return used }, func() {
				command := home.Command("./cmd/mcpx-report", strings.Fields(args)...)
				testrig.Must(b, command.Run())
				used += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			})
		})
	}
	for _, query := range requests {
		b.Run("api/"+query, func(b *testing.B) { measureRequest(b, service, "/api/v1/"+query) })
	}
	b.Run("api/metrics", func(b *testing.B) { measureRequest(b, service, "/metrics") })
}

// seed also gives each server a connection and a fix, so that no query is timed on an empty table.
func seed(b *testing.B, home *testrig.Home) {
	fleet := tables.Fleet{Servers: 10_000, Events: 1_000_000, Span: 7 * 24 * time.Hour}
	if testing.Short() {
		fleet.Servers, fleet.Events = fleet.Servers/10, fleet.Events/10
	}
	var messages []bus.Outgoing
	add := func(subject string, body any) {
		data, err := json.Marshal(body)
		testrig.Must(b, err)
		messages = append(messages, bus.Outgoing{Subject: subject, Data: data})
	}
	start := time.Now().Add(-fleet.Span)
	for i := range fleet.Servers {
		proxy, server := tables.Name(i)
		at := start.Add(fleet.Span / time.Duration(fleet.Servers) * time.Duration(i))
		messages = append(messages, tables.Message(schema.Event{
			ID: bus.NewID(), Time: start, Proxy: proxy, Server: server, Kind: schema.KindRegistered, Connection: &schema.ConnectionDetail{Name: server},
		}))
		add(bus.FixResult.Subject(proxy, server), bus.FixEnded{
			ID: bus.NewID(), Time: at, Proxy: proxy, Server: server, FixerKey: "session_restart", Code: schema.STDIOExitNonzero, Mode: "execute", Outcome: "success",
		})
		add(bus.Rejected.Subject(proxy), schema.Rejected{ID: bus.NewID(), Time: at, Reason: "not a JSON object", Start: fmt.Sprint("line ", i)})
	}
	service := home.Serve("--stages", "notifier")
	log := testrig.Dial(b, service.NATSURL)
	testrig.Must(b, log.PublishAll(b.Context(), messages))
	testrig.Must(b, tables.Seed(b.Context(), log, fleet))
	log.Close()
	service.Stop().Want(0)
	// This can take longer than home.Run waits.
	if output, err := home.Command("./cmd/mcpx", "rebuild").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
}

func cpuTimeOf(b *testing.B, service *testrig.Service) func() time.Duration {
	running, err := process.NewProcess(int32(service.Pid()))
	testrig.Must(b, err)
	return func() time.Duration {
		used, err := running.Times()
		testrig.Must(b, err)
		return time.Duration((used.User + used.System) * float64(time.Second))
	}
}

// awaitIdle waits out the check of the whole database that follows a start,
// whose time would be put down to the first queries.
func awaitIdle(b *testing.B, service *testrig.Service) {
	cpuTime, began := cpuTimeOf(b, service), time.Now()
	for last := time.Duration(0); cpuTime()-last > 200*time.Millisecond; {
		if time.Since(began) > 5*time.Minute {
			b.Fatal("the service does not come to rest")
		}
		last = cpuTime()
		testrig.Must(b, bus.Pause(b.Context(), 3*time.Second)) // longer than the check waits
	}
}

func measureRequest(b *testing.B, service *testrig.Service, path string) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, service.HTTPURL+path, nil)
	testrig.Must(b, err)
	request.Header.Set("Authorization", "Bearer "+service.Token)
	measure(b, cpuTimeOf(b, service), func() {
		response, err := http.DefaultClient.Do(request)
		testrig.Must(b, err)
		defer response.Body.Close()
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s, %v", response.Status, err)
		}
	})
}

// measure reports the 95th percentile of the wait, and the mean CPU time of the process that answers.
func measure(b *testing.B, cpuTime func() time.Duration, query func()) {
	query() // opens the connection
	var waits []time.Duration
	before := cpuTime()
	for b.Loop() {
		began := time.Now()
		query()
		waits = append(waits, time.Since(began))
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(waits[(len(waits)*95+99)/100-1].Seconds()*1000, "p95-ms")
}
