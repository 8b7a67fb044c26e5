//go:build linux || darwin

package proctree_test

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/proctree"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

const grace = 20 * time.Millisecond

func start(t *testing.T, command string, args ...string) *proctree.Tree {
	t.Helper()
	tree, err := proctree.Start(exec.Command(command, args...))
	testrig.Must(t, err)
	t.Cleanup(func() { tree.Stop(nil, grace) })
	return tree
}

func awaitPid(t *testing.T, file string) int {
	t.Helper()
	testrig.Eventually(t, "the grandchild", func() bool { return len(fakemcp.Pids(file)) > 0 })
	return fakemcp.Pids(file)[0]
}

func TestStopEndsStubbornGrandchildren(t *testing.T) {
	for name, c := range map[string]struct {
		flags  []string
		orphan bool
	}{
		"in the group":                      {flags: []string{"-hang", "-stubborn"}},
		"in a session of its own":           {flags: []string{"-hang", "-detach"}},
		"orphaned":                          {flags: []string{"-exit", "0"}, orphan: true},
		"orphaned, in a session of its own": {flags: []string{"-exit", "0", "-detach"}, orphan: true},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "pid")
			tree := start(t, testrig.Binary(t, fakemcp.Program), append(c.flags, "-child", file)...)
			grandchild := awaitPid(t, file)
			if c.orphan {
				testrig.Receive(t, "the child's end", tree.Done())
			}
			if !fakemcp.Running(grandchild) {
				t.Fatal("the grandchild ended by itself")
			}
			tree.Stop(nil, grace)
			testrig.Eventually(t, "both to be gone", func() bool { return !fakemcp.Running(grandchild) && !fakemcp.Running(tree.Pid()) })
		})
	}
}

func TestStopSparesOtherTrees(t *testing.T) {
	server := testrig.Binary(t, fakemcp.Program)
	stopped, spared := start(t, server, "-hang"), start(t, server, "-hang")
	stopped.Stop(nil, grace)
	if !fakemcp.Running(spared.Pid()) {
		t.Error("stopping one tree ended another")
	}
}

func TestStopLetsAChildEndByItself(t *testing.T) {
	cmd := exec.Command(testrig.Binary(t, fakemcp.Program))
	stdin, err := cmd.StdinPipe()
	testrig.Must(t, err)
	tree, err := proctree.Start(cmd)
	testrig.Must(t, err)
	tree.Stop(stdin, testrig.Patience)
	if code, signal := tree.Exit(); code == nil || *code != 0 {
		t.Errorf("exit = %v, %q; want status 0", code, signal)
	}
}

func TestExitNamesTheSignal(t *testing.T) {
	tree := start(t, testrig.Binary(t, fakemcp.Program), "-hang")
	if code, signal := tree.Exit(); code != nil || signal != "" {
		t.Errorf("exit of a running child = %v, %q", code, signal)
	}
	testrig.Must(t, tree.Signal(syscall.SIGKILL))
	testrig.Receive(t, "the child's end", tree.Done())
	if code, signal := tree.Exit(); code != nil || signal != "SIGKILL" {
		t.Errorf("exit = %v, %q; want SIGKILL", code, signal)
	}
}
