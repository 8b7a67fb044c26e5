//go:build linux

package doctor

import (
	"fmt"
	"io"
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
		{"/a/server.py", "tail -f /a/server.py", false},
		{"/a/server.py", "python3 /b/server.py", false},
		{"notes", "go build ./cmd/notes", false},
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
	start := func(cmd *exec.Cmd) (stdin io.Closer, pid int) {
		stdin, err := cmd.StdinPipe()
		testrig.Must(t, err)
		before := len(fakemcp.Pids(pids))
		testrig.Must(t, cmd.Start())
		testrig.Eventually(t, "the server", func() bool { return len(fakemcp.Pids(pids)) > before })
		pid = fakemcp.Pids(pids)[before]
		t.Cleanup(func() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			_ = cmd.Wait()
		})
		return stdin, pid
	}
	// The shell stands in for the system's init, which may go by any name where tests run.
	adopter := filepath.Join(home.Dir, "init")
	testrig.Must(t, os.Symlink("/bin/sh", adopter))
	_, adopted := start(exec.Command(adopter, "-c", `"$0" -stubborn -pid-file "$1"; :`, server, pids))
	_, inUse := start(exec.Command(server, "-stubborn", "-pid-file", pids))
	stdin, abandoned := start(exec.Command(server, "-stubborn", "-pid-file", pids))
	testrig.Must(t, stdin.Close())

	var report Report
	home.Run("doctor", "--config", ".mcp.json", "--timeout=80s", "-o", "json").Want(0).JSON(&report)
	for pid, want := range map[int]bool{adopted: true, inUse: false, abandoned: true} {
		listed := slices.ContainsFunc(report.Checks, func(c Check) bool {
			return strings.HasPrefix(c.Text, fmt.Sprintf("left behind: process %d ", pid)) && !strings.Contains(c.Text, " 0.0 MB")
		})
		if listed != want || !fakemcp.Running(pid) {
			t.Errorf("process %d: listed %v, want %v; running %v\n%+v", pid, listed, want, fakemcp.Running(pid), report.Checks)
		}
	}
}
