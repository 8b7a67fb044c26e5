package proctree_test

import (
	"path/filepath"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/proctree"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

func TestAdoptOrphansEndsADaemonWithoutTheMark(t *testing.T) {
	server, file := testrig.Binary(t, fakemcp.Program), filepath.Join(t.TempDir(), "pid")
	end := proctree.AdoptOrphans()
	tree := start(t, "env", "-i", server, "-child", file, "-detach", "-exit", "0")
	daemon := awaitPid(t, file)
	testrig.Receive(t, "the child's end", tree.Done())
	tree.Stop(nil, grace)
	end()
	testrig.Eventually(t, "the daemon to be gone", func() bool { return !fakemcp.Running(daemon) })
}
