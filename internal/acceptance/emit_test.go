package acceptance

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestEmitReadsFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const first, second = `{"server":"café","message":"spawn npx ENOENT"}`, `{"server":"db","kind":"ok"}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(first + "\r\n" + second + "\r\n")
	testrig.Must(t, err)
	home := testrig.NewHome(t)
	for form, content := range map[string]string{
		"notepad":    "\uFEFF" + first + "\r\n\r\n" + second,
		"powershell": utf16,
		"pretty":     strings.NewReplacer("{", "{\n  ", ",", ",\n  ", "}", "\n}\n").Replace(first + second),
		"array":      "[" + first + ",\n" + second + "]",
	} {
		home.Run("emit", "--proxy", form, home.WriteFile(form+".json", content, 0o600)).Want(0)
		servers := report[view.Server](home, "servers", "--proxy", form)
		if len(servers) != 2 || servers[0].Server != "café" || servers[0].Code != schema.STDIOSpawnENOENT || servers[1].Status != schema.StatusHealthy {
			t.Errorf("%s: got %+v", form, servers)
		}
	}
}

func TestEmitNamesEachBadLineAndGoesOn(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	result := home.Pipe(strings.Join([]string{
		`{"server":"first"}`,
		`{"server":"broken",`,
		`{"message":"whose?"}`,
		"{\"server\":\"\xff\"}",
		`{"server":"huge","stderr":"` + strings.Repeat("x", 1<<20) + `"}`,
		`{"server":"last"}`,
	}, "\n"), "emit").Want(1)
	for _, line := range []string{"line 2:", "line 3:", "line 4:", "line 5:"} {
		if !strings.Contains(result.Stderr, line) {
			t.Errorf("%q is not in:\n%s", line, result.Stderr)
		}
	}
	servers, rejections := report[view.Server](home, "servers"), report[schema.Rejected](home, "rejected")
	if len(servers) != 2 || len(rejections) != 4 {
		t.Errorf("got %+v and %+v, want 2 servers and 4 rejections", servers, rejections)
	}
}

func TestCommandsShareAFolderWithNoService(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	file := home.WriteFile("event.json", `{"server":"s","message":"spawn npx ENOENT"}`, 0o600)
	var running []*testrig.Process
	for range 4 {
		running = append(running, home.Start("emit", file))
	}
	for _, process := range running {
		process.Wait().Want(0)
	}
	if servers := report[view.Server](home, "servers"); len(servers) != 1 || servers[0].Failures != 4 {
		t.Errorf("got %+v, want one server with 4 failures", servers)
	}
}

func TestAKilledServiceLeavesNoEndpointThatCounts(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.Serve().Kill()
	home.Pipe(`{"server":"s"}`, "emit").Want(0)
	if servers := report[view.Server](home, "servers"); len(servers) != 1 {
		t.Errorf("got %+v, want one server", servers)
	}
}

// emitFromPipe starts an emit whose input lasts until the test closes it.
func emitFromPipe(t *testing.T, home *testrig.Home) (*testrig.Process, io.WriteCloser) {
	t.Helper()
	command := home.Command("./cmd/mcpx", "emit")
	input, err := command.StdinPipe()
	testrig.Must(t, err)
	return testrig.Start(t, command), input
}

// trickle writes events too often for emit to go idle, until the returned function is called. That counts them.
func trickle(t *testing.T, input io.WriteCloser) (stop func() int64) {
	ctx, cancel := context.WithCancel(t.Context())
	var written int64
	var writer sync.WaitGroup
	writer.Go(func() {
		defer input.Close()
		for bus.Pause(ctx, 50*time.Millisecond) == nil {
			if _, err := io.WriteString(input, `{"server":"slow"}`+"\n"); err == nil {
				written++
			}
		}
	})
	return func() int64 { cancel(); writer.Wait(); return written }
}

func failuresOf(home *testrig.Home, server string) (failures int64) {
	for _, row := range report[view.Server](home, "servers", "--server", server) {
		failures += row.Failures
	}
	return failures
}

func TestAnEmitThatNeverPausesLetsOtherCommandsIn(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	endless, input := emitFromPipe(t, home)
	stop := trickle(t, input)
	testrig.Eventually(t, "its first event", func() bool { return failuresOf(home, "slow") > 0 })
	home.Pipe(`{"server":"other"}`, "emit").Want(0)
	written := stop()
	if endless.Wait().Want(0); failuresOf(home, "slow") != written {
		t.Errorf("%d of %d events are stored", failuresOf(home, "slow"), written)
	}
}

func TestEmitGoesOnByItselfWhenItsServiceEnds(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	service := home.Serve()
	endless, input := emitFromPipe(t, home)
	stop := trickle(t, input)
	testrig.Eventually(t, "its first event", func() bool { return failuresOf(home, "slow") > 0 })
	service.Kill()
	before := failuresOf(home, "slow")
	testrig.Eventually(t, "later events", func() bool { return failuresOf(home, "slow") > before || endless.Ended() })
	written := stop()
	if endless.Wait().Want(0); failuresOf(home, "slow") != written {
		t.Errorf("%d of %d events are stored", failuresOf(home, "slow"), written)
	}
}

func TestACommandSaysThatItSetTheDatabaseAside(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.Pipe(`{"server":"s"}`, "emit").Want(0)
	home.WriteFile(home.Data.Database(), strings.Repeat("no database ", 1000), 0o600)
	if told := home.Pipe(`{"server":"s"}`, "emit").Want(0).Stderr; !strings.Contains(told, "mcpx.db.corrupt") || failuresOf(home, "s") != 2 {
		t.Errorf("%d failures are stored, and it said %q", failuresOf(home, "s"), told)
	}
}
