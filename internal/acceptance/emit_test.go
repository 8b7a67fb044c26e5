package acceptance

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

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
