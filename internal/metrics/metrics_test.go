package metrics_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// get returns the body, and "" while nothing answers.
func get(t *testing.T, address, token string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	testrig.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testrig.Must(t, err)
	return string(body)
}

func example(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(testrig.Root(), "examples", "prometheus", name))
	testrig.Must(t, err)
	return string(content)
}

func TestMetricsFollowTheFleetWithNoSeriesForAName(t *testing.T) {
	home := testrig.NewHome(t)
	service := home.Serve()
	scrape := func() string { return get(t, service.HTTPURL+"/metrics", service.Token) }
	series := regexp.MustCompile(`(?m)^mcpx_(servers|events|fixes|proxies|spool)`)
	before := len(series.FindAllString(scrape(), -1))

	lines := []string{"not json", `{"proxy":"edge","server":"well","kind":"ok"}`}
	for i := range 30 {
		lines = append(lines, fmt.Sprintf(`{"proxy":"edge-%d","server":"files","code":"MCPX_OWN_%[1]d","message":"spawn npx ENOENT"}`, i))
	}
	home.Pipe(strings.Join(lines, "\n"), "emit")
	b := testrig.Dial(t, service.NATSURL)
	_, err := b.Publish(t.Context(), bus.Heartbeat.Subject("edge"), bus.Beat{ID: "1", IntervalMS: 3_600_000, Dropped: 7, SpoolBytes: 90})
	testrig.Must(t, err)
	_, err = b.Publish(t.Context(), bus.FixResult.Subject("edge", "well"), bus.FixEnded{ID: "1", Time: bus.Now(), FixerKey: "own", Mode: "execute", Outcome: "failed"})
	testrig.Must(t, err)

	for _, line := range []string{
		`mcpx_servers{status="failing"} 30`, `mcpx_servers{status="healthy"} 1`, `mcpx_servers{status="degraded"} 0`,
		`mcpx_events_total{code="MCPX_STDIO_SPAWN_ENOENT"} 30`, `mcpx_events_total{code="MCPX_HTTP_401"} 0`,
		`mcpx_stale_servers 0`, `mcpx_rejected_total 1`, `mcpx_fixes_total{outcome="failed"} 1`,
		`mcpx_spool_dropped_events 7`, `mcpx_spool_bytes{place="proxies"} 90`, `mcpx_proxies{state="connected"} 1`,
		`mcpx_stage_lag_messages{stage="classifier"} 0`, `mcpx_stage_lag_messages{stage="projector"} 0`,
		`mcpx_component_up{component="log"} 1`, `mcpx_component_up{component="database"} 1`,
	} {
		testrig.Eventually(t, line, func() bool { return strings.Contains(scrape(), "\n"+line+"\n") })
	}
	text := scrape()
	if after := len(series.FindAllString(text, -1)); after != before {
		t.Errorf("%d series became %d", before, after)
	}
	for _, name := range regexp.MustCompile(`mcpx_\w+`).FindAllString(example(t, "alerts.yml"), -1) {
		if !strings.Contains(text, "# TYPE "+name+" ") {
			t.Errorf("the example rules use %s, which is not served", name)
		}
	}
}

func TestLagShowsAStageThatDoesNotRun(t *testing.T) {
	service := testrig.NewHome(t).Serve("--stages", "api,projector")
	_, err := testrig.Dial(t, service.NATSURL).Publish(t.Context(), bus.Raw.Subject("edge", "files"), struct{}{})
	testrig.Must(t, err)
	if text := get(t, service.HTTPURL+"/metrics", service.Token); !strings.Contains(text, `mcpx_stage_lag_messages{stage="classifier"} 1`+"\n") {
		t.Errorf("no lag in:\n%s", text)
	}
}

func TestPrometheusFiresTheExampleRuleAndClearsIt(t *testing.T) {
	for _, program := range []string{"prometheus", "promtool"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("there is no %s on PATH", program)
		}
	}
	home := testrig.NewHome(t)
	service := home.Serve()
	token, err := auth.Create(home.Data, auth.Identity{Name: "prometheus", Role: auth.Reader})
	testrig.Must(t, err)
	home.WriteFile("mcpx.token", token+"\n", 0o600)
	promtool := func(input string, args ...string) {
		command := exec.Command("promtool", args...)
		command.Env, command.Stdin = home.Env, strings.NewReader(input)
		testrig.Start(t, command).Wait().Want(0)
	}
	home.WriteFile("alerts.yml", example(t, "alerts.yml"), 0o600)
	promtool("", "check", "config", home.WriteFile("prometheus.yml", example(t, "prometheus.yml"), 0o600))
	promtool(get(t, service.HTTPURL+"/metrics", token), "check", "metrics")

	// The examples as they are, but for the address and the waits.
	quick := strings.NewReplacer("15s", "1s", "for: 2m", "for: 1s", "127.0.0.1:8722", strings.TrimPrefix(service.HTTPURL, "http://"))
	home.WriteFile("alerts.yml", quick.Replace(example(t, "alerts.yml")), 0o600)
	config := home.WriteFile("prometheus.yml", quick.Replace(example(t, "prometheus.yml")), 0o600)
	command := exec.Command("prometheus", "--config.file", config, "--storage.tsdb.path", filepath.Join(home.Dir, "tsdb"), "--web.listen-address", "127.0.0.1:0")
	command.Env = home.Env
	prometheus := testrig.Start(t, command)
	var listening []string
	testrig.Eventually(t, "Prometheus to listen", func() bool {
		listening = regexp.MustCompile(`"Listening on".* address=(\S+)`).FindStringSubmatch(prometheus.Stderr())
		return listening != nil
	})
	query := func(expression string) string {
		return get(t, "http://"+listening[1]+"/api/v1/query?query="+url.QueryEscape(expression), "")
	}
	const firing = `ALERTS{alertname="MCPServersFailing",alertstate="firing"}`

	home.Pipe(`{"server":"files","message":"spawn npx ENOENT"}`, "emit").Want(0)
	testrig.Eventually(t, "the alert to fire", func() bool { return strings.Contains(query(firing), `"value"`) })
	home.Pipe(`{"server":"files","kind":"ok"}`, "emit").Want(0)
	testrig.Eventually(t, "the alert to clear while scrapes go on", func() bool {
		return strings.Contains(query(`mcpx_servers{status="healthy"} == 1 unless on () `+firing), `"value"`)
	})
}
