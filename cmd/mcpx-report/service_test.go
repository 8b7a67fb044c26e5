package main

import (
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/spool"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

const history = `{"proxy":"edge","server":"github","message":"spawn npx ENOENT","time":"2020-01-01T10:00:00Z"}
{"proxy":"edge","server":"notes","message":"spawn npx ENOENT","time":"2020-01-01T10:01:00Z"}
{"proxy":"edge","server":"odd","message":"the widget is upside down","time":"2020-01-01T10:02:00Z"}
not an event`

func TestARemoteReportReadsLikeALocalOne(t *testing.T) {
	t.Parallel()
	home, elsewhere := testrig.NewHome(t), testrig.NewHome(t)
	service := home.Serve("--retention-age", "0")
	home.Pipe(history, "emit")
	target, err := url.Parse(service.HTTPURL)
	testrig.Must(t, err)
	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	defer secure.Close()
	ca := elsewhere.WriteFile("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})), 0o600)
	elsewhere.Env = append(elsewhere.Env, "MCPX_TOKEN="+service.Token)

	if refused := elsewhere.Report("--url", secure.URL).Want(2); !strings.Contains(refused.Stderr, "--ca") {
		t.Errorf("an unknown authority gives: %s", refused.Stderr)
	}
	ticking := regexp.MustCompile(`"duration_seconds": [\d.]+`)
	for _, args := range everyReport {
		local := home.Report(strings.Fields(args + " -o json")...).Want(0).Stdout
		far := elsewhere.Report(append(strings.Fields(args+" -o json"), "--url", secure.URL, "--ca", ca)...).Want(0).Stdout
		if ticking.ReplaceAllString(local, "") != ticking.ReplaceAllString(far, "") {
			t.Errorf("%s reads\n%s\nand from afar\n%s", args, local, far)
		}
	}
}

func TestEveryReportOfASilentProxySaysStale(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	service := home.Serve("--retention-age", "0")
	home.Pipe(history, "emit")
	for _, server := range []string{"db", "cache"} {
		home.Pipe(`{"proxy":"edge","server":"`+server+`","code":"MCPX_DOCKER_DAEMON_DOWN"}`, "emit").Want(0)
	}
	b := testrig.Dial(t, service.NATSURL)
	_, err := b.Publish(t.Context(), bus.FixResult.Subject("edge", "github"), bus.FixEnded{ID: "1", Time: bus.Now(), FixerKey: "own", Mode: "execute", Outcome: "failed"})
	testrig.Must(t, err)
	_, err = b.Publish(t.Context(), bus.Heartbeat.Subject("edge"), bus.Beat{ID: "1", IntervalMS: 1})
	testrig.Must(t, err)
	testrig.Eventually(t, "the proxy to be stale", func() bool { return strings.Contains(home.Report().Stdout, "stale") })
	for _, args := range []string{"servers", "events", "incidents", "incidents --availability", "incidents --groups", "fixes", "show github"} {
		for _, format := range []string{"table", "json", "csv"} {
			if got := home.Report(strings.Fields(args + " -o " + format)...).Want(0).Stdout; !strings.Contains(strings.ToLower(got), "stale") {
				t.Errorf("%s as %s:\n%s", args, format, got)
			}
		}
		far := home.Report(append(strings.Fields(args), "--url", service.HTTPURL, "--token", service.Token)...).Want(0).Stdout
		if !strings.Contains(strings.ToLower(far), "stale") {
			t.Errorf("%s through the API:\n%s", args, far)
		}
	}
}

func TestAReportTellsOfEventsThatWaitInTheSpool(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	testrig.Must(t, home.Data.Create())
	event := schema.Event{ID: "1", Time: bus.Now(), Proxy: "edge", Server: "github", Kind: schema.KindOK}
	_, err := spool.Spool{Dir: home.Data.Spool()}.Add(bus.Encode([]schema.Event{event}))
	testrig.Must(t, err)
	if before := home.Report().Want(0); !strings.Contains(before.Stderr, "wait in the spool") {
		t.Errorf("no word of the spool: %q", before.Stderr)
	}
	home.Pipe(`{"server":"notes","kind":"ok"}`, "emit").Want(0)
	if after := home.Report().Want(0); !strings.Contains(after.Stdout, "github") || after.Stderr != "" {
		t.Errorf("printed %q and %q", after.Stdout, after.Stderr)
	}
}
