//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func startWatch(t *testing.T, home *testrig.Home, args ...string) *testrig.Process {
	t.Helper()
	watch := home.Start(append([]string{"watch"}, args...)...)
	testrig.Eventually(t, "the watch to be ready", func() bool { return strings.Contains(watch.Stderr(), "watching") })
	return watch
}

func awaitPrinted(t *testing.T, watch *testrig.Process, text string) {
	t.Helper()
	testrig.Eventually(t, text, func() bool { return strings.Contains(watch.Stdout(), text) })
}

func emitPinned(home *testrig.Home, server, code string) {
	home.Pipe(fmt.Sprintf(`{"server":%q,"code":%q}`, server, code), "emit").Want(0)
}

func TestWatchSaysThatItNeedsAService(t *testing.T) {
	result := testrig.NewHome(t).Run("watch").Want(2)
	if strings.Count(result.Stderr, "\n") != 1 || !strings.Contains(result.Stderr, "mcpx serve") {
		t.Errorf("got %+v", result)
	}
}

func TestWatchGoesOnThroughARestart(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	service := home.Serve()
	watch := startWatch(t, home, "--code", "MCPX_HTTP_*", "-o", "csv")
	emitPinned(home, "first", "MCPX_HTTP_401")
	emitPinned(home, "unwanted", "MCPX_DOCKER_DAEMON_DOWN")
	awaitPrinted(t, watch, ",first,MCPX_HTTP_401,")
	service.Kill()
	emitPinned(home, "meanwhile", "MCPX_HTTP_403") // runs embedded, so the watch cannot be holding the lock
	home.Serve()
	awaitPrinted(t, watch, ",meanwhile,MCPX_HTTP_403,")
	if printed := watch.Stop().Want(0).Stdout; strings.Count(printed, "\n") != 3 {
		t.Errorf("got %s", printed)
	}
}

func TestADurableCommandHearsOfEachChange(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.Serve()
	startWatch(t, home, "--durable", "pager", "--exec", "cat").Stop().Want(0)
	emitPinned(home, "search", "MCPX_HTTP_401")
	emitPinned(home, "search", "MCPX_HTTP_401")
	watch := startWatch(t, home, "--durable", "pager", "--exec", "cat")
	awaitPrinted(t, watch, `"status":"failing"`)
	home.Pipe(`{"server":"search","kind":"ok"}`, "emit").Want(0)
	awaitPrinted(t, watch, `"status":"healthy"`)
	if printed := watch.Stop().Want(0).Stdout; strings.Count(printed, "\n") != 2 {
		t.Errorf("got %s", printed)
	}
}

func TestAWebhookIsDeliveredAfterACrash(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	bodies := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); up.Load() {
			bodies <- string(body)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(receiver.Close)
	home := testrig.NewHome(t)
	service := home.Serve("--slack-webhook", receiver.URL+"/private-path")
	emitPinned(home, "search", "MCPX_HTTP_401")
	testrig.Eventually(t, "the failure in the log", func() bool { return strings.Contains(service.Stderr(), "503 Service") })
	lagIs := func(service *testrig.Service, lag string) bool {
		_, metrics := service.Request(http.MethodGet, "/metrics", "")
		return strings.Contains(metrics, `mcpx_stage_lag_messages{stage="notifier"} `+lag+"\n")
	}
	if !lagIs(service, "1") {
		t.Error("the metrics do not show the change that waits")
	}
	service.Kill()
	up.Store(true)
	restarted := home.Serve("--slack-webhook", receiver.URL+"/private-path")
	testrig.Eventually(t, "the lag to end", func() bool { return lagIs(restarted, "0") })
	if body := testrig.Receive(t, "the notification", bodies); !strings.Contains(body, "Failing: search") || strings.Contains(service.Stderr(), "private-path") {
		t.Errorf("got %s, and the log says %s", body, service.Stderr())
	}
}
