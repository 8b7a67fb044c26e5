package clientlog_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/source/clientlog"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

var attempts = []struct{ client, name, script, want string }{
	{"claude-code", "stderr on a good start, and a normal end", codeStart + "!Server stderr: ERROR no cache\nSuccessfully connected (transport: stdio) in 9ms\nSending SIGINT to MCP server process\nSTDIO connection closed after 3s (with errors)", "ok"},
	{"claude-code", "a failure that is logged twice", codeStart + "!Server stderr: " + missingModule + "\nConnection failed after 9ms (-32000): Connection closed\n!Connection failed (-32000): Connection closed", "RUNTIME_MODULE_MISSING"},
	{"claude-code", "no such command", codeStart + "Connection failed after 2ms, 2ms of it awake (ENOENT): spawn srv ENOENT", "STDIO_SPAWN_ENOENT"},
	{"claude-code", "a time-out after the clean-up", codeStart + "Sending SIGINT to MCP server process\nConnection failed after 30001ms (CONNECT_TIMEOUT): MCP server \"s\" connection timed out after 30000ms", "STDIO_HANDSHAKE_TIMEOUT"},
	{"claude-code", "a refused header", "Initializing HTTP transport to https://example.com\n" + codeStart + "HTTP Connection failed after 4ms: Error POSTing to endpoint\n!Server rejected the configured Authorization header (HTTP 401).", "HTTP_401"},
	{"claude-code", "a cached need to sign in", "Skipping connection (cached needs-auth)", "OAUTH_LOGIN_REQUIRED"},
	{"claude-code", "a failed tool call", codeWorks + "\nCalling MCP tool: get\n!no such page\nTool 'get' failed after 0s: no such page", "ok"},
	{"claude-code", "stray output", codeWorks + "\nSTDIO connection dropped after 0s uptime\nConnection error: JSON Parse error: Unexpected identifier \"Ready\"", "ok STDIO_STDOUT_NOISE"},
	{"claude-code", "dropped at a normal exit", codeWorks + "\nHTTP connection dropped after 9s uptime\nTerminal connection error 1/3", "ok"},
	{"claude-code", "no outcome yet", codeStart + "No token data found", ""},

	{"claude-desktop", "two starts and a normal end", "Initializing server...\n" + desktopWorks + "\nShutting down server...\nClient transport closed\n" + desktopExit, "ok"},
	{"claude-desktop", "the short form", "Initializing server...\nMessage from client: method=\"initialize\" id=0 params\nMessage from server: id=0 result", "ok"},
	{"claude-desktop", "an early exit, doubled", desktopFails + "\n" + desktopExit, "RUNTIME_MODULE_MISSING"},
	{"claude-desktop", "stderr after the exit", desktopStart + desktopExit + "\n>" + missingModule, "RUNTIME_MODULE_MISSING"},
	{"claude-desktop", "no such command", "Initializing server...\n!spawn npx ENOENT {\n>  metadata: {\n>    stack: 'Error'\n>  }\n>}\nServer started and connected successfully\n" + desktopExit, "STDIO_SPAWN_ENOENT"},
	{"claude-desktop", "no such command, raw", desktopStart + ">Failed to spawn process: No such file or directory\n" + desktopExit, "STDIO_SPAWN_ENOENT"},
	{"claude-desktop", "an answer that comes too late", desktopStart + `Message from client: {"method":"notifications/cancelled"}` + "\n" + desktopReply, "STDIO_HANDSHAKE_TIMEOUT"},
	{"claude-desktop", "a notification that speaks of an error", desktopStart + `Message from server: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":{"error":"no cache"}}}` + "\n" + desktopReply, "ok"},
	{"claude-desktop", "stray output", desktopStart + `!Unexpected token 'R', "Ready" is not valid JSON` + "\n" + desktopReply, "STDIO_STDOUT_NOISE ok"},
	{"claude-desktop", "a second copy fails", desktopWorks + "\n!Couldn't start this server for Cowork and Code sessions", "ok"},
	{"claude-desktop", "a crash in use, and a restart", desktopWorks + "\n>" + missingModule + "\n" + desktopExit + "\n" + desktopWorks, "ok RUNTIME_MODULE_MISSING ok"},

	{"cursor", "a good start", "!No server info found\n" + cursorWorks + "\nClient closed for command", "ok"},
	{"cursor", "an early exit", cursorStart + "!" + missingModule + "\nClient closed for command\n!No server info found\nFound 0 tools", "RUNTIME_MODULE_MISSING"},
	{"cursor", "no such command", cursorStart + "!Client error for command spawn srv ENOENT\nClient closed for command\n!Connection failed: MCP error -32000: Connection closed", "STDIO_SPAWN_ENOENT"},
	{"cursor", "a fall-back that works", "Handling CreateClient action\n!Client error for command Error POSTing to endpoint (HTTP 405)\nClient closed for command\n!Error connecting to streamableHttp server, falling back to SSE\nSuccessfully connected to sse server", "ok"},
	{"cursor", "a reload that fails", "Successfully connected to streamableHttp server\nCleaning up\n!Failed to reload client: connect ECONNREFUSED 127.0.0.1:9", "ok HTTP_CONN_REFUSED"},
	{"cursor", "the newer words", "[V2] Handling CreateClient action\n[V2 FSM] connection:connect_start\nConnection failed: spawn srv ENOENT\n[V2 FSM] connection:connect_failure\nCreateClient completed, connected: false\n[V2 FSM] connection:connect_start\n[V2 FSM] connection:connect_success", "STDIO_SPAWN_ENOENT ok"},

	{"vscode", "a good start and a stop", vscodeStart + "[server stderr] Connection state: Error made up\n" + vscodeWaits + "Discovered 1 tools\nStopping server s\nConnection state: Stopped", "ok"},
	{"vscode", "only spawned", vscodeStart + vscodeWaits, ""},
	{"vscode", "an early exit", vscodeStart + "[server stderr] " + missingModule + "\nConnection state: Error Process exited with code 1\n!Server exited before responding to `initialize` request.", "RUNTIME_MODULE_MISSING"},
	{"vscode", "a silent exit", vscodeStart + "Connection state: Stopped", "STDIO_EXIT_BEFORE_INITIALIZE"},
	{"vscode", "a hang", vscodeStart + strings.Repeat(vscodeWaits, 30), "STDIO_HANDSHAKE_TIMEOUT"},
	{"vscode", "a hang that the user ends", vscodeStart + strings.Repeat(vscodeWaits, 4) + "Stopping server s\nConnection state: Stopped", "STDIO_HANDSHAKE_TIMEOUT"},
	{"vscode", "stray output", vscodeStart + `Failed to parse message: "Ready\n"` + "\nDiscovered 1 tools", "STDIO_STDOUT_NOISE ok"},
}

func TestEachAttemptHasOneOutcome(t *testing.T) {
	for _, c := range attempts {
		for saved, save := range map[string]func(string) string{
			"as it is":                       func(text string) string { return text },
			"with BOM, CRLF and blank lines": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n\r\n") },
		} {
			m := newMachine(t)
			m.add(logs[c.client], save(m.lines(c.client, c.script)))
			if events := m.read(); summary(events) != c.want {
				t.Errorf("%s, %s, %s: got %q, want %q\n%+v", c.client, c.name, saved, summary(events), c.want, events)
			}
		}
	}
}

func TestLogsAreFoundOnEachSystem(t *testing.T) {
	const mac, win = "Library/Application Support/", "AppData/Roaming/"
	for _, c := range [][3]string{
		{"claude-code", "darwin", "Library/Caches/claude-cli-nodejs/-app/mcp-logs-s/a.jsonl"},
		{"claude-code", "windows", "AppData/Local/claude-cli-nodejs/Cache/C--app/mcp-logs-s/a.jsonl"},
		{"claude-desktop", "darwin", "Library/Logs/Claude/mcp-server-s.log"},
		{"claude-desktop", "windows", win + "Claude/logs/mcp-server-s.log"},
		{"claude-desktop", "windows", "AppData/Local/Packages/Claude_0a1b/LocalCache/Roaming/Claude/logs/mcp-server-s.log"},
		{"cursor", "darwin", mac + "Cursor/logs/a/mcp-server-user-s.log"},
		{"cursor", "windows", win + "Cursor/logs/a/window2/exthost/anysphere.cursor-mcp/MCP user-s.1.log"},
		{"vscode", "darwin", mac + "Code/logs/a/window1/mcpServer.mcp.config.usrlocal.s.log"},
		{"vscode", "windows", win + "Code - Insiders/logs/a/window1/mcpServer.mcp.config.usrlocal.s.log"},
	} {
		m := newMachine(t)
		m.env.GOOS = c[1]
		m.add(c[2], m.lines(c[0], works[c[0]]))
		if events := m.read(); len(events) != 1 || events[0].Server != "s" || events[0].Client != c[0] || m.clock.Sub(events[0].Time).Abs().Milliseconds() > 1 {
			t.Errorf("%s: got %+v", c[2], events)
		}
	}
}

func TestTheIndentedLogOfOlderClaudeCode(t *testing.T) {
	m := newMachine(t)
	var records []json.RawMessage
	for record := range strings.Lines(m.lines("claude-code", "Starting connection attempt\n!Connection failed: spawn srv ENOENT")) {
		records = append(records, json.RawMessage(record))
	}
	text, err := json.MarshalIndent(records, "", "  ")
	testrig.Must(t, err)
	m.add(strings.Replace(logs["claude-code"], ".jsonl", ".txt", 1), string(text))
	if got := summary(m.read()); got != "STDIO_SPAWN_ENOENT" {
		t.Errorf("got %s", got)
	}
}

func TestDesktopsSharedLogOnlyAddsServersWithoutTheirOwn(t *testing.T) {
	m := newMachine(t)
	m.add(logs["claude-desktop"], m.lines("claude-desktop", desktopWorks))
	for _, server := range []string{"s", "my notes"} {
		m.add(".config/Claude/logs/mcp.log", strings.ReplaceAll(m.lines("claude-desktop", desktopWorks), "[s] [info]", "[info] ["+server+"]"))
	}
	if events := m.read(); len(events) != 2 || events[0].Server != "s" || events[1].Server != "my notes" {
		t.Errorf("got %+v", events)
	}
}

func TestALogsServerHasTheNameAndProxyOfItsEntry(t *testing.T) {
	const (
		code, cursor, vscode = ".cache/claude-cli-nodejs/-a/mcp-logs-my-db/a.jsonl", ".config/Cursor/logs/a/mcp-server-", ".config/Code/logs/a/window1/mcpServer."
		servers              = `{"mcpServers": {"my_db": {"command": "srv"}}}`
		editors              = `{"servers": {"my_db": {"command": "srv"}}}`
	)
	for _, c := range []struct{ client, config, content, log, proxy string }{
		{"claude-code", ".claude.json", servers, code, "box/claude-code"},
		{"claude-code", "project/.mcp.json", servers, code, "box/claude-code/project"},
		{"claude-desktop", ".config/Claude/claude_desktop_config.json", servers, ".config/Claude/logs/mcp-server-my_db.log", "box/claude-desktop"},
		{"cursor", ".cursor/mcp.json", servers, cursor + "user-my_db.log", "box/cursor"},
		{"cursor", "project/.cursor/mcp.json", servers, cursor + "project-0-project-my_db.log", "box/cursor/project"},
		{"vscode", ".config/Code/User/mcp.json", editors, vscode + "mcp.config.usrlocal.my_db.log", "box/vscode"},
		{"vscode", "project/.vscode/mcp.json", editors, vscode + "mcp.config.ws0.my_db.log", "box/vscode/project"},
		{"vscode", "project/.mcp.json", servers, vscode + "workspace-dot-mcp.0.my_db.log", "box/vscode/project@dot-mcp"},
	} {
		m := newMachine(t)
		m.add(c.config, c.content)
		m.add(c.log, m.lines(c.client, works[c.client]))
		files, err := clientconfig.Discover(m.env, c.client)
		testrig.Must(t, err)
		entry := files[0].Entries[0]
		if last, found := clientlog.Latest(m.env, entry); !found || !last.OK || !last.Connected {
			t.Errorf("%s: the last try is %+v", c.log, last)
		}
		// The service runs in another folder, and knows the project from the doctor's notes.
		_, err = clientconfig.Note(m.Data, files)
		testrig.Must(t, err)
		m.env.WorkDir = t.TempDir()
		if events := m.read(); len(events) != 1 || events[0].Server != "my_db" || events[0].Proxy != c.proxy || entry.Proxy != c.proxy {
			t.Errorf("%s: the entry is of %s, and the log gave %+v", c.log, entry.Proxy, events)
		}
	}
}

func TestTheLatestTryWinsAndAnotherProjectsDoesNotCount(t *testing.T) {
	m := newMachine(t)
	m.add("project/.mcp.json", `{"mcpServers": {"s": {"command": "srv"}}}`)
	m.add(logs["claude-code"], m.lines("claude-code", codeWorks))
	m.add(logs["claude-code"]+".jsonl", m.lines("claude-code", codeStart+"!Server stderr: "+missingModule+"\n!Connection failed: Connection closed"))
	m.WorkDir = t.TempDir()
	m.add(strings.Replace(logs["claude-code"], "-app", "-other", 1), m.lines("claude-code", codeWorks))
	files, _ := clientconfig.Discover(m.env, "")
	if last, found := clientlog.Latest(m.env, files[0].Entries[0]); !found || last.OK || last.Stderr != missingModule {
		t.Errorf("got %+v", last)
	}
}

func TestStderrLosesItsSecretsAndEscapesAndKeepsItsEnd(t *testing.T) {
	m := newMachine(t)
	m.add(".config/Claude/claude_desktop_config.json", `{"mcpServers": {"s": {"command": "srv", "env": {"LICENCE": "plum7crag9"}}}}`)
	chatter := strings.Repeat(">"+strings.Repeat("word ", 2000)+"\n", 20)
	m.add(logs["claude-desktop"], m.lines("claude-desktop", desktopStart+chatter+">\x1b[31mplum7crag9 is refused\x1b[0m\n>"+missingModule+"\n"+desktopExit))
	events := m.read()
	if shown := fmt.Sprint(events); summary(events) != "RUNTIME_MODULE_MISSING" || !strings.Contains(shown, "is refused") || strings.Contains(shown, "plum7") || strings.Contains(shown, "[31m") {
		t.Errorf("got %.300s", shown)
	}
}

func TestOutcomesWithinOneMillisecondKeepTheirOrder(t *testing.T) {
	m := newMachine(t)
	start := m.clock
	for message := range strings.SplitSeq(codeWorks+"\n!Failed to fetch tools: Method not found", "\n") {
		m.clock = start
		m.add(logs["claude-code"], m.lines("claude-code", message))
	}
	if events := m.read(); len(events) != 2 || events[1].Code == "" || !events[1].Time.After(events[0].Time) {
		t.Errorf("got %+v", events)
	}
}
