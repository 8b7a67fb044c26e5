//go:build unix

package mcpserver_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestTheMCPInspectorCallsEveryTool(t *testing.T) {
	modules := os.Getenv("MCPX_TEST_NODE_MODULES")
	if modules == "" {
		t.Skip("set MCPX_TEST_NODE_MODULES to a node_modules folder with @modelcontextprotocol/inspector")
	}
	inspector := filepath.Join(modules, ".bin", "mcp-inspector")
	t.Parallel()
	home := testrig.NewHome(t)
	breakServer(t, home)
	inspect := func(want string, args ...string) {
		command := exec.Command(inspector, append([]string{"--cli", testrig.Binary(t, "./cmd/mcpx"), "mcp", "--method"}, args...)...)
		command.Env, command.Dir = home.Env, home.WorkDir
		result := testrig.Start(t, command).Wait().Want(0)
		if !strings.Contains(result.Stdout, want) || strings.Contains(result.Stdout, `"isError": true`) {
			t.Errorf("%v lacks %s: %s", args, want, result.Stdout)
		}
		if strings.Contains(result.Stderr, "Warning: tool") {
			t.Errorf("the Inspector faults a schema: %s", result.Stderr)
		}
	}
	inspect("recent_failures", "tools/list", "--strict")
	inspect("MCPX_STDIO_SPAWN_EACCES", "tools/call", "--tool-name", "diagnose", "--tool-arg", "server=notes")
	inspect("MCPX_STDIO_SPAWN_EACCES", "tools/call", "--tool-name", "list_connections")
	inspect("MCPX_STDIO_SPAWN_EACCES", "tools/call", "--tool-name", "recent_failures", "--tool-arg", "limit=1")
	inspect("user_message", "tools/call", "--tool-name", "explain_code", "--tool-arg", "code=MCPX_HTTP_401")
	inspect("stdio_make_executable", "tools/call", "--tool-name", "fix", "--tool-arg", "server=notes")
}
