package api_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/schema"
)

// BenchmarkQueries times whole requests over loopback, on 10,000 servers and a
// million events (with -short, a tenth of each).
func BenchmarkQueries(b *testing.B) {
	fleet := tables.Fleet{Servers: 10_000, Events: 1_000_000, Span: 7 * 24 * time.Hour}
	if testing.Short() {
		fleet.Servers, fleet.Events = fleet.Servers/10, fleet.Events/10
	}
	r := start(b)
	testrig.Must(b, tables.Seed(b.Context(), r.Bus, fleet))
	r.settle()
	const oneServer = "proxy=edge-7&server=server-357"
	paths := []string{"/metrics"}
	for _, query := range []string{
		"servers", "servers?limit=50", "servers?limit=50&offset=9000", "servers?limit=50&status=healthy",
		"servers?limit=50&code=MCPX_OAUTH_*", "servers?limit=50&search=server-99", "servers?" + oneServer,
		"connections", "outages", "outages?limit=6&members=5",
		"reliability", "reliability?limit=50&since=24h", "reliability?limit=50&since=30d", "reliability?since=24h&" + oneServer,
		"events", "events?proxy=edge-7", "events?code=MCPX_HTTP_401", "events?search=server-99", "events?" + oneServer,
		"incidents", "incidents?code=MCPX_HTTP_401", "incidents?search=server-99", "incidents?" + oneServer,
		"codes", "codes?since=24h", "shapes",
		"trend?since=1h&step=1m", "trend?since=6h&step=5m", "trend?since=24h&step=1h", "trend?since=30d&step=12h",
		"trend?since=24h&step=1h&proxy=edge-7", "trend?since=24h&step=1h&search=server-99",
		"fixes", "fixers", "rejected", "proxies", "totals", "status", "catalog",
	} {
		paths = append(paths, "/api/v1/"+query)
	}
	for _, path := range paths {
		b.Run(path[1:], func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				r.drain(b, http.MethodGet, path, nil, http.StatusOK)
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
		})
	}
}

// BenchmarkIngest times the way from a request of 64 events to its
// acknowledgement, with no stage behind the log.
func BenchmarkIngest(b *testing.B) {
	const perRequest = 64
	var body []byte
	for event := range (tables.Fleet{Servers: 50, Events: perRequest, Span: time.Hour}).All() {
		event.ID, event.Time, event.Code, event.Verdict = "", time.Time{}, "", schema.Verdict{}
		body = append(event.AppendJSON(body), '\n')
	}
	r := start(b, "--stages=api")
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		r.drain(b, http.MethodPost, events, bytes.NewReader(body), http.StatusAccepted)
	}
	b.ReportMetric(float64(b.N*perRequest)/b.Elapsed().Seconds(), "events/s")
}

func (r *rig) drain(b *testing.B, method, path string, body io.Reader, status int) {
	response := r.open(method, path, body)
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != status {
		b.Fatalf("%s: %s, %v", path, response.Status, err)
	}
}
