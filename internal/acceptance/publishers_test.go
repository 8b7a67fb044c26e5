package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// connectBare connects as any NATS client would, with nothing but endpoint.json's URL.
func connectBare(t *testing.T, service *testrig.Service) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(service.NATSURL)
	testrig.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func report[Row any](home *testrig.Home, args ...string) (rows []Row) {
	home.Report(append(args, "-o", "json", "--limit", "0")...).Want(0).JSON(&rows)
	return rows
}

func TestThreeKindsOfPublisherAtOnce(t *testing.T) {
	t.Parallel()
	const oddName, oddToken, each = "a.b c/*>é", "a%2Eb%20c%2F%2A%3E%C3%A9", 100
	home := testrig.NewHome(t)
	service := home.Serve()
	conn, heard := connectBare(t, service), make(chan *nats.Msg, 10*each)
	_, err := conn.ChanSubscribe("mcpx.code.STDIO.>", heard)
	testrig.Must(t, errors.Join(err, conn.Flush()))

	reports, err := emitter.Connect(service.NATSURL, oddName)
	testrig.Must(t, err)
	var publishers sync.WaitGroup
	publishers.Go(func() {
		for range each {
			reports.Failure(oddName, exec.Command("no-such-command-anywhere").Run())
			reports.Emit(schema.Event{Server: "remote", HTTPStatus: http.StatusUnauthorized})
			reports.Success("fine")
		}
	})
	publishers.Go(func() {
		for range each {
			if err := conn.Publish("mcpx.raw.bare."+oddToken, []byte(`{"server":"github","message":"spawn npx ENOENT"}`)); err != nil {
				t.Error(err)
			}
		}
	})
	line := fmt.Sprintf(`{"server":%q,"message":"spawn uvx ENOENT"}`+"\n", oddName)
	home.Pipe(strings.Repeat(line, each), "emit", "--proxy", "cli").Want(0)
	publishers.Wait()
	testrig.Must(t, reports.Close())

	want := map[view.Name]int64{{Proxy: oddName, Server: oddName}: each, {Proxy: "bare", Server: oddName}: each, {Proxy: "cli", Server: oddName}: each}
	got := map[view.Name]int64{}
	for range 3 * each {
		var event schema.Event
		message := testrig.Receive(t, "a code event", heard)
		testrig.Must(t, json.Unmarshal(message.Data, &event))
		if event.Code != schema.STDIOSpawnENOENT || event.ID == "" || !strings.HasSuffix(message.Subject, "."+oddToken) {
			t.Fatalf("heard %s: %s", message.Subject, message.Data)
		}
		got[view.Name{Proxy: event.Proxy, Server: event.Server}]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("heard %v, want %v", got, want)
	}

	want[view.Name{Proxy: oddName, Server: "remote"}], want[view.Name{Proxy: oddName, Server: "fine"}] = each, 0
	testrig.Eventually(t, "the report to count them all", func() bool {
		for _, server := range report[view.Server](home, "servers") {
			got[view.Name{Proxy: server.Proxy, Server: server.Server}] = server.Failures
		}
		return maps.Equal(got, want)
	})
	if testrig.Must(t, conn.Flush()); len(heard) > 0 {
		t.Errorf("the subscriber also heard %s", (<-heard).Subject)
	}
}

func TestWhatABarePublisherGetsWrongIsRejectedAndStallsNothing(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	conn := connectBare(t, home.Serve())
	bad := map[string]struct{ subject, body, reason string }{
		"broken":   {".s", `{"message":`, "JSON"},
		"empty":    {".s", ``, "JSON object"},
		"bytes":    {".s", "{\"message\":\"\xff\xfe\"}", "UTF-8"},
		"huge":     {".s", `{"message":"` + strings.Repeat("x", 1<<20) + `"}`, "1 MiB"},
		"deep":     {".s", `{"a":` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}`, "64"},
		"future":   {".s", `{"v":2}`, "version"},
		"kind":     {".s", `{"kind":"exploded"}`, "kind"},
		"too-few":  {"", `{"server":"s"}`, "subject"},
		"too-many": {".s.t", `{"server":"s"}`, "subject"},
	}
	for proxy, sent := range bad {
		testrig.Must(t, conn.Publish("mcpx.raw."+proxy+sent.subject, []byte(sent.body)))
	}
	testrig.Must(t, conn.Publish("mcpx.raw.good.s", []byte(`{}`)))
	testrig.Eventually(t, "the good event", func() bool { return len(report[view.Server](home, "servers")) == 1 })

	rejections := report[schema.Rejected](home, "rejected")
	if len(rejections) != len(bad) {
		t.Fatalf("got %d rejections, want %d: %+v", len(rejections), len(bad), rejections)
	}
	for _, rejected := range rejections {
		if want := bad[rejected.Proxy].reason; want == "" || !strings.Contains(rejected.Reason, want) {
			t.Errorf("%s: the reason %q does not name %q", rejected.Proxy, rejected.Reason, want)
		}
	}
}

func TestASendersOwnFieldsAreIgnoredWhateverTheirNames(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	conn := connectBare(t, home.Serve())
	bodies := []string{
		`{"kind":"ok","stream":"stdout","seq":4}`,
		`{"stderr":"boom","stream":"stderr","seq":5}`,
		`{"message":"boom","revision":"a1b2c3","rule":7,"evidence":["x"],"fix_steps":"reboot"}`,
	}
	for _, body := range bodies {
		testrig.Must(t, conn.Publish("mcpx.raw.p.s", []byte(body)))
	}
	testrig.Eventually(t, "every event", func() bool { return len(report[view.Event](home, "events")) == len(bodies) })
}
