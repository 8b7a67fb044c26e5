package probe_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

func fake(t *testing.T, flags ...string) probe.Target {
	return probe.Target{Command: testrig.Binary(t, fakemcp.Program), Args: flags}
}

func site(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// run allows so much time that a fault which is found only by waiting fails the test.
func run(t *testing.T, target probe.Target) probe.Result {
	target.Timeout = testrig.Patience
	return probe.Run(t.Context(), target)
}

// runUntil is for faults that show when the time runs out. It allows longer
// and longer, since on a busy machine the server may not even have started.
func runUntil(t *testing.T, target probe.Target, enough func(probe.Result) bool) (result probe.Result) {
	for target.Timeout = 200 * time.Millisecond; target.Timeout < testrig.Patience/4; target.Timeout *= 2 {
		if result = probe.Run(t.Context(), target); enough(result) {
			break
		}
	}
	return result
}

func says(text string) func(probe.Result) bool {
	return func(r probe.Result) bool { return strings.Contains(r.Event.Message, text) }
}

// wantFailure checks the pinned code, without MCPX_, and a part of the message.
func wantFailure(t *testing.T, r probe.Result, code, text string) {
	t.Helper()
	if r.OK || strings.TrimPrefix(string(r.Event.Code), "MCPX_") != code || !says(text)(r) {
		t.Errorf("got ok=%v %s %q; want a failure %s with %q", r.OK, r.Event.Code, r.Event.Message, code, text)
	}
}

func wantHealthy(t *testing.T, r probe.Result) {
	t.Helper()
	if !r.OK || r.Event.Kind != "ok" || len(r.Tools) == 0 {
		t.Errorf("got %s %q with %d tools; want a healthy server\n%s", r.Event.Code, r.Event.Message, len(r.Tools), r.Event.Stderr)
	}
}
