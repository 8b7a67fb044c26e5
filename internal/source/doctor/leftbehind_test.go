//go:build linux

package doctor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

func TestRunsKnowsAServerByItsCommandLine(t *testing.T) {
	for _, c := range []struct {
		entry, process string
		want           bool
	}{
		{"node /a/server.js", "/usr/bin/node /a/server.js", true},
		{"node /a/server.js", "/usr/bin/node /b/server.js", false},
		{"node /a/server.js", "vim /a/server.js", false},
		{"/a/server.py", "python3 /a/server.py", true},
		{"npx -y @x/server-notes@2 /d", "npm exec @x/server-notes@2 /d", true},
		{"npx -y @x/server-notes /d", "node /h/.npm/_npx/0f/node_modules/.bin/mcp-server-notes /d", true},
		{"npx -y @x/server-notes /d", "node /h/.npm/_npx/0f/node_modules/.bin/mcp-server-notes /e", false},
		{"uvx notes", "/h/.cache/uv/archive/bin/python /h/.cache/uv/archive/bin/notes", true},
		{"uvx notes", "less notes", false},
	} {
		words := strings.Fields(c.entry)
		if got := runs(strings.Fields(c.process), probe.Target{Command: words[0], Args: words[1:]}); got != c.want {
			t.Errorf("%q runs %q: %v", c.process, c.entry, got)
		}
	}
}

func TestAServerLeftBehindIsListedAndLeftAlone(t *testing.T) {
	home, server := testrig.NewHome(t), testrig.Binary(t, fakemcp.Program)
	pids := filepath.Join(home.Dir, "pids")
	home.WriteFile(".mcp.json", fmt.Sprintf(`{"mcpServers":{"s":{"command":%q,"args":["-stubborn","-pid-file",%q]}}}`, server, pids), 0o644)
	// The shell stands in for the system's init, which may go by any name where tests run.
	adopter := filepath.Join(home.Dir, "init")
	testrig.Must(t, os.Symlink("/bin/sh", adopter))
	testrig.Start(t, exec.Command(adopter, "-c", `"$0" -stubborn -pid-file "$1" & wait`, server, pids))
	testrig.Eventually(t, "the orphan", func() bool { return len(fakemcp.Pids(pids)) == 1 })
	orphan := fakemcp.Pids(pids)[0]
	defer func() { _ = syscall.Kill(orphan, syscall.SIGKILL) }()

	var report Report
	home.Run("doctor", "--config", ".mcp.json", "--timeout=80s", "-o", "json").Want(0).JSON(&report)
	listed := slices.DeleteFunc(report.Checks, func(c Check) bool { return !strings.HasPrefix(c.Text, "left behind") })
	if len(listed) != 1 || !strings.Contains(listed[0].Text, fmt.Sprintf("process %d ", orphan)) || strings.Contains(listed[0].Text, " 0.0 MB") {
		t.Errorf("listed %+v", listed)
	}
	if !fakemcp.Running(orphan) {
		t.Error("the doctor ended it")
	}
}
