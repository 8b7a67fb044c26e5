package api_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/api"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

// dial opens a bare connection to the API, and writes text to it.
func (r *rig) dial(text string) net.Conn {
	r.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
	testrig.Must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	testrig.Must(r.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	testrig.Must(r.t, err)
	return conn
}

func (r *rig) head(method, path string) string {
	return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n", method, path, r.token)
}

func untilClosed(t *testing.T, conn net.Conn) string {
	t.Helper()
	text, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the connection stayed open, after %q", text)
	}
	return string(text)
}

func TestSlowRequestsAreCutOff(t *testing.T) {
	r := start(t)
	tight := r.beside(api.NewTight(r.config(), 0, 0, time.Second))
	halfAHeader := tight.dial("GET /healthz HTTP/1.1\r\nHo")
	halfABody := tight.dial(r.head("POST", "/api/v1/events") + "Content-Length: 5000\r\n\r\n" + failure("p", "s") + "\n")
	untilClosed(t, halfAHeader)
	if text := untilClosed(t, halfABody); strings.Contains(text, " 202 ") {
		t.Errorf("half a body was accepted: %s", text)
	}
	if stored := testrig.Stored(t, r.Bus, bus.RawStream); len(stored) != 0 {
		t.Errorf("half a body left %d messages", len(stored))
	}
}

func TestSilentConnectionsMakeRoom(t *testing.T) {
	r := start(t)
	tight := r.beside(api.NewTight(r.config(), 3, 0, time.Hour))
	oldest := tight.dial("")
	for range 5 {
		tight.dial("")
	}
	untilClosed(t, oldest)
	tight.get("/healthz").want(http.StatusOK)
}

func TestConnectionsInUseAreKept(t *testing.T) {
	r := start(t)
	tight := r.beside(api.NewTight(r.config(), 1, 0, time.Hour))
	stream := tight.follow("?events=code")
	if text := untilClosed(t, tight.dial("")); text != "" {
		t.Errorf("a connection over the limit got %q", text)
	}
	r.emit(failure("edge", "files"))
	stream.wantNext("code", "files")
}

func TestAStuckStreamLosesItsPlaceToAnother(t *testing.T) {
	r := start(t, "--stages=api")
	tight := r.beside(api.NewTight(r.config(), 0, 1, 2*time.Second))
	stuck := tight.dial(r.head("GET", "/api/v1/stream") + "\r\n")
	_, err := stuck.Read(make([]byte, 1))
	testrig.Must(t, err)
	if refused := tight.get("/api/v1/stream").want(http.StatusServiceUnavailable); refused.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}

	// The client reads no more, so the system's buffers fill sooner or later.
	change := schema.StateChange{ID: "large", Cause: strings.Repeat("x", 512<<10)}
	testrig.Eventually(t, "the stuck client to be cut off", func() bool {
		_, err := r.Bus.Publish(t.Context(), schema.StateSubject(schema.StatusFailing, "p", "s"), change)
		testrig.Must(t, err)
		return tight.get("/api/v1/stream").status == http.StatusOK || bus.Pause(t.Context(), 100*time.Millisecond) != nil
	})
}
