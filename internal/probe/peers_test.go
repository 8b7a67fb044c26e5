//go:build unix

package probe_test

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

const serveSDK = "PROBE_TEST_SERVE_SDK"

func TestMain(m *testing.M) {
	if os.Getenv(serveSDK) != "" {
		_ = sdkServer(nil).Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	m.Run()
}

func sdkServer(*http.Request) *mcp.Server {
	type input struct {
		Names []string `json:"names"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ServerOptions{PageSize: 1})
	for _, name := range []string{"greet", "part"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, input, error) {
			return nil, in, nil
		})
	}
	return server
}

func TestGoSDKServersAreHealthy(t *testing.T) {
	self, err := os.Executable()
	testrig.Must(t, err)
	for name, target := range map[string]probe.Target{
		"stdio":     {Command: self, Env: []string{serveSDK + "=1"}},
		"http":      {URL: site(t, mcp.NewStreamableHTTPHandler(sdkServer, nil))},
		"stateless": {URL: site(t, mcp.NewStreamableHTTPHandler(sdkServer, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))},
		"sse":       {Transport: probe.SSE, URL: site(t, mcp.NewSSEHandler(sdkServer, nil))},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, target)
			if wantHealthy(t, result); len(result.Tools) != 2 {
				t.Errorf("tools = %+v", result.Tools)
			}
		})
	}
}

func referenceServer(t *testing.T, name string) string {
	modules := os.Getenv("MCPX_TEST_NODE_MODULES")
	if modules == "" {
		t.Skip("set MCPX_TEST_NODE_MODULES to a node_modules folder with @modelcontextprotocol/" + name)
	}
	return filepath.Join(modules, "@modelcontextprotocol", name, "dist", "index.js")
}

func TestReferenceServersAreHealthyOnStdio(t *testing.T) {
	for name, argument := range map[string]string{"server-everything": "stdio", "server-filesystem": t.TempDir()} {
		wantHealthy(t, run(t, probe.Target{Command: "node", Args: []string{referenceServer(t, name), argument}}))
	}
}

func TestReferenceServerIsHealthyOverHTTP(t *testing.T) {
	script := referenceServer(t, "server-everything")
	// By itself it would listen on every address.
	onLoopback := write(t, filepath.Join(t.TempDir(), "loopback.cjs"), `const server = require("net").Server.prototype, listen = server.listen;
server.listen = function (port, ready) { return listen.call(this, port, "127.0.0.1", ready); };`, 0o644)
	for mode, target := range map[string]probe.Target{
		"streamableHttp": {Transport: probe.HTTP, URL: "/mcp"},
		"sse":            {Transport: probe.SSE, URL: "/sse"},
	} {
		t.Run(mode, func(t *testing.T) {
			// The server cannot report a port that it has picked itself.
			free, err := net.Listen("tcp", "127.0.0.1:0")
			testrig.Must(t, err)
			testrig.Must(t, free.Close())
			cmd := exec.Command("node", "--require", onLoopback, script, mode)
			cmd.Env = []string{"PORT=" + strconv.Itoa(free.Addr().(*net.TCPAddr).Port)}
			testrig.Start(t, cmd)
			testrig.Eventually(t, "the server to listen", func() bool {
				connection, err := net.Dial("tcp", free.Addr().String())
				return err == nil && connection.Close() == nil
			})
			target.URL = "http://" + free.Addr().String() + target.URL
			wantHealthy(t, run(t, target))
		})
	}
}

func TestMcpRemoteOpensNoBrowser(t *testing.T) {
	referenceServer(t, "server-everything") // as a sign that Node is there
	dir := t.TempDir()
	opened := filepath.Join(dir, "opened")
	script := write(t, filepath.Join(dir, "mcp-remote.mjs"), `import { spawn } from "node:child_process";
const open = (url) => new Promise((done) => spawn("/bin/sh", ["-c", 'echo "$1" >> "$0"', process.argv[2], url]).on("exit", done));
await open("other work").then(() => open("http://127.0.0.1/authorize?response_type=code")).catch(() => {});
console.error("[1] Authentication required. Waiting for authorization...");
process.stdin.resume();`, 0o644)
	wantFailure(t, run(t, probe.Target{Command: "node", Args: []string{script, opened}}), "OAUTH_LOGIN_REQUIRED", "sign-in")
	if got, _ := os.ReadFile(opened); string(got) != "other work\n" {
		t.Errorf("programs got %q", got)
	}
}
