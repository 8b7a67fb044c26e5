package api_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/schema"
)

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
