//go:build unix

package fleet

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func status(home *testrig.Home) (health view.Health, exit int) {
	result := home.Run("status", "-o", "json")
	result.JSON(&health)
	return health, result.Status
}

func wantProblem(t *testing.T, home *testrig.Home, words string) view.Health {
	t.Helper()
	var health view.Health
	testrig.Eventually(t, "status to say: "+words, func() bool {
		var exit int
		health, exit = status(home)
		return exit == 1 && strings.Contains(strings.Join(health.Problems, "\n"), words)
	})
	return health
}

func TestStatusShowsSpoolLagAndFailingParts(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	events, err := emitter.New(emitter.Config{Proxy: "edge", DataDir: string(home.Data), NoHeartbeat: true})
	testrig.Must(t, err)
	events.Emit(schema.Event{Server: "s", Message: "spawn uvx ENOENT"})
	testrig.Must(t, events.Close())
	if health := wantProblem(t, home, "no service is running"); health.SpoolBytes == 0 {
		t.Error("the spool is not shown")
	}

	broken := httptest.NewServer(http.NotFoundHandler())
	defer broken.Close()
	service := home.Serve("--stages", "projector,notifier", "--webhook", broken.URL)
	testrig.Eventually(t, "the lag", func() bool { return wantProblem(t, home, "no classifier").Lag["classifier"] == 1 })
	classifier := testrig.NewHome(t).Serve("--stages", "classifier", "--nats-url", createToken(home, "stage", "service").at(bus.Hosts(service.NATSURL)))
	if health := wantProblem(t, home, "404"); health.Lag["classifier"] != 0 || health.DatabaseBytes == 0 || len(health.Streams) != len(bus.Streams) {
		t.Errorf("got %+v", health)
	}
	classifier.Stop().Want(0)
	testrig.Must(t, testrig.Dial(t, service.NATSURL).PublishEvents(t.Context(), []schema.Event{{Proxy: "edge", Server: "s"}}))
	wantProblem(t, home, "no classifier takes them")
}

// Not parallel: a program cannot be started while another test's child has inherited it open for writing.
func TestStatusDoesNotTakeAnothersFolderForAnIdleOne(t *testing.T) {
	home := testrig.NewHome(t)
	testrig.Must(t, os.Mkdir(string(home.Data), 0))
	command := home.Command("./cmd/mcpx", "status")
	if os.Getuid() == 0 { // root may read anything
		const nobody = 65534
		// The checkout may lie where that user cannot go.
		program, err := os.ReadFile(command.Path)
		testrig.Must(t, err)
		command.Dir, command.Path = "/", home.WriteFile("mcpx", string(program), 0o755)
		for _, folder := range []string{filepath.Dir(home.Dir), home.Dir} {
			testrig.Must(t, os.Chmod(folder, 0o755))
		}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	said, _ := command.CombinedOutput()
	if !strings.Contains(string(said), "may not read the data folder") {
		t.Errorf("got: %s", said)
	}
}

func TestAProxyThatFallsSilentIsStaleInEveryView(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	service := home.Serve()
	link := newRelay(t, func() string { return bus.Hosts(service.NATSURL) })
	start := func(name, host string) *emitter.Emitter {
		events, err := emitter.New(emitter.Config{Proxy: name, URL: createToken(home, name, "proxy").at(host), SpoolDir: t.TempDir(), Heartbeat: 300 * time.Millisecond})
		testrig.Must(t, err)
		events.Emit(schema.Event{Server: name + "-server", Message: "spawn uvx ENOENT"})
		return events
	}
	awaitStates := func(want ...string) {
		t.Helper()
		testrig.Eventually(t, strings.Join(want, ", "), func() bool {
			health, _ := status(home)
			var states []string
			for _, proxy := range health.Proxies {
				states = append(states, proxy.Proxy+" "+proxy.State)
			}
			return slices.Equal(slices.Sorted(slices.Values(states)), want)
		})
	}
	ending, silent := start("ending", bus.Hosts(service.NATSURL)), start("silent", link.address())
	defer silent.Close()
	awaitServers(t, home, 2)
	awaitStates("ending connected", "silent connected")
	testrig.Must(t, ending.Close())
	link.setCut(true)
	awaitStates("ending ended", "silent stale")

	for _, proxy := range []string{"ending", "silent"} {
		views := map[string]string{"show": home.Report("show", proxy+"-server").Want(0).Stdout}
		for _, list := range []string{"servers", "incidents"} {
			views[list] = home.Report(list, "--proxy", proxy).Want(0).Stdout
			_, views["HTTP "+list] = service.Request("GET", "/api/v1/"+list+"?proxy="+proxy, "")
		}
		for name, text := range views {
			if text = strings.ReplaceAll(strings.ToLower(text), `"stale":false`, ""); strings.Contains(text, "stale") != (proxy == "silent") {
				t.Errorf("%s of the %s proxy: %s", name, proxy, text)
			}
		}
	}
	link.setCut(false)
	awaitStates("ending ended", "silent connected")
}
