//go:build unix

package mcpserver_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestTheMCPInspectorCallsEveryTool(t *testing.T) {
	inspector, err := exec.LookPath("mcp-inspector")
	if err != nil {
		t.Skip("needs mcp-inspector on the PATH: npm install -g @modelcontextprotocol/inspector")
	}
	t.Parallel()
	home := testrig.NewHome(t)
	breakServer(t, home)
	inspect := func(want string, args ...string) {
		command := exec.Command(inspector, append([]string{"--cli", testrig.Binary(t, "./cmd/mcpx"), "mcp", "--method"}, args...)...)
		command.Env, command.Dir = home.Env, home.WorkDir
		if printed := testrig.Start(t, command).Wait().Want(0).Stdout; !strings.Contains(printed, want) || strings.Contains(printed, `"isError": true`) {
			t.Errorf("%v lacks %s: %s", args, want, printed)
		}
	}
	inspect("recent_failures", "tools/list")
	inspect("MCPX_STDIO_SPAWN_EACCES", "tools/call", "--tool-name", "diagnose", "--tool-arg", "server=notes")
	inspect("MCPX_STDIO_SPAWN_EACCES", "tools/call", "--tool-name", "list_connections")
	inspect("MCPX_STDIO_SPAWN_EACCES", "tools/call", "--tool-name", "recent_failures", "--tool-arg", "limit=1")
	inspect("user_message", "tools/call", "--tool-name", "explain_code", "--tool-arg", "code=MCPX_HTTP_401")
	inspect("stdio_make_executable", "tools/call", "--tool-name", "fix", "--tool-arg", "server=notes")
}
