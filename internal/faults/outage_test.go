//go:build linux

package faults

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/storm"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func startEmitter(t *testing.T, home *testrig.Home) *emitter.Emitter {
	t.Helper()
	e, err := emitter.New(emitter.Config{Proxy: "edge", DataDir: string(home.Data), SpoolDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	testrig.Must(t, err)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func awaitFailures(t *testing.T, home *testrig.Home, b *bus.Bus, want int64) {
	t.Helper()
	store := openStore(t, home.Data.Database())
	settle(t, b, store)
	servers, err := store.Servers(t.Context(), view.Filter{Proxy: "edge"})
	if err != nil || len(servers) != 1 || servers[0].Failures != want {
		t.Fatalf("got %+v, %v; want one server with %d failures", servers, err, want)
	}
}

func TestAnOutageLongerThanTheDuplicateWindowDeliversOnce(t *testing.T) {
	t.Parallel() // most of it is waiting
	home := testrig.NewHome(t)
	service, e := home.Serve(), startEmitter(t, home)
	// An event whose acknowledgement is lost is in the log and in the spool.
	repeated := schema.Event{ID: "repeated", Server: "s", Message: "spawn npx ENOENT"}
	e.Emit(repeated)
	testrig.Must(t, e.Flush(t.Context()))
	service.Kill()

	// A log of our own tells when NATS has forgotten an id of that age.
	witness := testrig.Bus(t)
	remind := func() int {
		testrig.Must(t, witness.PublishEvents(t.Context(), []schema.Event{{ID: "1", Proxy: "p", Server: "s"}}))
		return len(testrig.Stored(t, witness, bus.RawStream))
	}
	remind()
	for range 5 {
		e.Failure("s", errors.New("spawn npx ENOENT"))
	}
	e.Emit(repeated)
	testrig.Eventually(t, "the duplicate window to pass", func() bool { return remind() == 2 })
	if stats := e.Stats(); stats.Spooled != 6 {
		t.Fatalf("got %+v, want 6 events spooled", stats)
	}

	b := testrig.Dial(t, home.Serve().NATSURL)
	testrig.Must(t, e.Flush(t.Context()))
	if raw := testrig.Stored(t, b, bus.RawStream); len(raw) != 7 {
		t.Fatalf("the log holds %d events, want 7 with the repeat", len(raw))
	}
	awaitFailures(t, home, b, 6)
}

func TestAFullDiskIsAnErrorAndPassesByItself(t *testing.T) {
	home := testrig.NewHome(t)
	disk := filepath.Join(home.Dir, "disk")
	testrig.Must(t, os.Mkdir(disk, 0o700))
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=48m"); err != nil {
		t.Skipf("mounting a small tmpfs needs root: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	home.Data = datadir.Dir(filepath.Join(disk, "data"))
	home.Env = append(home.Env, "MCPX_DATA="+string(home.Data))
	testrig.Binary(t, "./cmd/mcpx-report") // the load would fill the disk while it is built
	service, e := home.Serve(), startEmitter(t, home)
	b := testrig.Dial(t, service.NATSURL)
	load := startLoad(t, b)
	load.await(1000)
	testrig.Eventually(t, "the first row", func() bool { return strings.Contains(home.Report("-o", "json").Stdout, `"server"`) })

	// Another program takes every last byte at once, in the middle of the service's writes.
	hog, err := os.Create(filepath.Join(disk, "hog"))
	testrig.Must(t, err)
	for err == nil {
		_, err = hog.Write(make([]byte, 1<<20))
	}
	testrig.Eventually(t, "publishers to be told", func() bool {
		status, answer := service.Request(http.MethodPost, "/api/v1/events", `{"server":"s"}`)
		return status == http.StatusServiceUnavailable && strings.Contains(answer, "full")
	})
	e.Failure("s", errors.New("spawn npx ENOENT"))
	testrig.Eventually(t, "the emitter to spool", func() bool { return e.Stats().Spooled == 1 })
	var servers []view.Server
	if home.Report("-o", "json").Want(0).JSON(&servers); len(servers) == 0 {
		t.Error("the report is empty")
	}
	if status := home.Run("status").Want(1); !strings.Contains(status.Stdout, "full") {
		t.Errorf("status says:\n%s", status.Stdout)
	}

	testrig.Must(t, errors.Join(hog.Close(), os.Remove(hog.Name())))
	load.await(1000)
	testrig.Must(t, e.Flush(t.Context()))
	load.verify(home.Data)
	awaitFailures(t, home, b, 1)
}

func TestStuckSubscribersHoldNobodyUp(t *testing.T) {
	home := testrig.NewHome(t)
	service := home.Serve()
	b := testrig.Dial(t, service.NATSURL)
	address, err := url.Parse(service.NATSURL)
	testrig.Must(t, err)
	// Three who never read: a core subscriber, a durable consumer, and a client of the event stream.
	stuck(t, address.Host, "PONG", fmt.Sprintf("CONNECT {\"user\":\"owner\",\"pass\":%q}\r\nSUB mcpx.code.> 1\r\nPING\r\n", service.Token))
	testrig.Must(t, b.EnsureConsumer(t.Context(), "stuck", bus.From{Stream: bus.EventStream}))
	host := strings.TrimPrefix(service.HTTPURL, "http://")
	stuck(t, host, "200", fmt.Sprintf("GET /api/v1/stream HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n", host, service.Token))

	// Far more than the sockets' and the server's buffers hold. Nothing is tried twice.
	source, started := storm.New(1, 200, 0.1), time.Now()
	const count = 80_000
	for range count / 2000 {
		testrig.Must(t, b.PublishEvents(t.Context(), source.Events(2000)))
	}
	store := openStore(t, home.Data.Database())
	settle(t, b, store)
	t.Logf("%d events in %s", count, time.Since(started).Round(time.Millisecond))
	if info, err := b.Info(t.Context(), bus.EventStream); err != nil || info.Messages < count {
		t.Fatalf("got %+v, %v", info, err)
	}
}

func stuck(t *testing.T, address, until, greeting string) {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	testrig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, greeting)
	testrig.Must(t, err)
	for lines := bufio.NewScanner(conn); !strings.Contains(lines.Text(), until); {
		if !lines.Scan() {
			t.Fatalf("%s never said %s", address, until)
		}
	}
}
