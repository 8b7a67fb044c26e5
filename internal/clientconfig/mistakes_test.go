//go:build unix

package clientconfig_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/textfile"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	parse      = schema.ConfigParseError
	invalid    = schema.Code("MCPX_CONFIG_INVALID_ENTRY")
	hasArgs    = schema.Code("MCPX_CONFIG_COMMAND_HAS_ARGS")
	unexpanded = schema.Code("MCPX_CONFIG_UNEXPANDED_PATH")
	noSecret   = schema.ConfigMissingSecret
	deprecated = schema.ConfigDeprecatedField
	runFlags   = schema.Code("MCPX_DOCKER_RUN_FLAGS")

	fatal, degraded, info = clientconfig.Fatal, clientconfig.Degraded, clientconfig.Info

	address = `"https://example.com/mcp"`
)

// mistake is a text with a » where the finding must point.
type mistake struct {
	client, text string
	code         schema.Code
	level        clientconfig.Level
	says         string
}

func (c mistake) check(t *testing.T, marked string) {
	t.Helper()
	content, line, column := unmark(marked)
	file := newMachine(t, "linux").load(c.client, content)
	if !slices.ContainsFunc(allFindings(file), func(f clientconfig.Finding) bool {
		return f.Code == c.code && f.Level == c.level && f.Path == file.Path && f.Line == line && f.Column == column && strings.Contains(f.Text, c.says)
	}) {
		t.Errorf("%s, %s: want %s at %d:%d, level %d, saying %q; got %s", c.client, c.text, c.code, line, column, c.level, c.says, describe(allFindings(file)))
	}
	if fine, _ := file.Entry("fine"); fine.Launch().Command != "srv" || len(fine.Findings)+len(fine.NotChecked) > 0 {
		t.Errorf("%s, %s: the other server was read as %+v", c.client, c.text, fine)
	}
}

func describe(findings []clientconfig.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("\n\t%s %d:%d level %d: %s", f.Code, f.Line, f.Column, f.Level, f.Text)
	}
	return text
}

func TestAMistakeInAnEntryHasItsCodeAndPlace(t *testing.T) {
	for _, c := range []mistake{
		{"claude-desktop", `"command": "srv"»,`, parse, fatal, "trailing comma"},
		{"cursor", `"command": "srv", "args": ["é"»,]`, parse, fatal, "trailing comma"},
		{"gemini-cli", `"command": "srv"»,`, parse, fatal, "trailing comma"},
		{"claude-desktop", `»/* mine */ "command": "srv"`, parse, fatal, "comment"},
		{"cline", `"command": »“srv”`, parse, fatal, "curly"},
		{"vscode", `"command": »'srv'`, parse, fatal, "single quotes"},
		{"windsurf", `»command: "srv"`, parse, fatal, "without quotes"},
		{"claude-code", `"command": "srv"» "args": []`, parse, fatal, "comma is missing"},
		{"claude-desktop", `"command": "C:»\Users\me\srv.exe"`, parse, fatal, "backslash"},
		{"claude-desktop", `"command": "C:»\tools\node"`, parse, fatal, "backslash"},
		{"claude-code", "\"command\":»\u00a0\"srv\"", parse, fatal, "invisible"},
		{"gemini-cli", `"command": "srv", »...`, parse, fatal, `"..."`},
		{"cline", `"command": "srv", "disabled": »False`, parse, fatal, "false"},
		{"claude-code", "\"command\": \"srv\", \"args\": [»\"caf\xe9\"]", parse, degraded, "UTF-8"},
		{"codex", `command = "C:»\Work\srv.exe"`, parse, fatal, "backslash"},
		{"codex", `command = »“srv”`, parse, fatal, "curly"},
		{"codex", "command = 'srv'»\rargs = []", parse, fatal, "carriage return"},
		{"codex", "command = 'srv'\n[»mcp_servers.s]", parse, fatal, "twice"},
		{"codex", "command = 'srv'\n»command = 'srv'", parse, fatal, "command"},

		{"claude-code", `"url": »` + address, invalid, fatal, `"type": "http"`},
		{"claude-code", `"type": »"streamableHttp", "url": ` + address, invalid, fatal, `"http"`},
		{"claude-code", `"type": "http", »"baseUrl": ` + address, invalid, fatal, `"url"`},
		{"claude-code", `"type": "http", "url": »"example.com/mcp"`, invalid, fatal, "address"},
		{"claude-code", `"type": »"stdio", "url": ` + address, invalid, fatal, "does not fit"},
		{"claude-code", `"command": "srv", "args": »"-v"`, invalid, fatal, "list"},
		{"claude-code", `"command": "srv", "env": {"PORT": »80}`, invalid, fatal, "quotes"},
		{"claude-code", `"command": "srv", »"environment": {"A": "b"}`, invalid, degraded, `"env"`},
		{"claude-code", `"command": "a", »"command": "srv"`, invalid, degraded, "duplicate"},
		{"claude-desktop", `»"url": ` + address, invalid, fatal, "mcp-remote"},
		{"claude-desktop", `"command": "srv", "args": [»"'/my files'"]`, invalid, info, "quote marks"},
		{"claude-desktop", `"command": "srv", "env": {"API_TOKEN": »"abc123 "}`, invalid, info, "white space"},
		{"cline", `"type": »"http", "url": ` + address, invalid, fatal, "whole file"},
		{"codex", "url = " + address + "\n»bearer_token = 'abc'", invalid, fatal, "bearer_token_env_var"},
		{"codex", "url = " + address + "\n»args = []", invalid, fatal, "args"},
		{"codex", "command = 'srv'\n[mcp_servers.s.env]\nenv_vars = »['A']", invalid, fatal, "env_vars"},
		{"cursor", `"type": "stdio", "command": »` + address, invalid, fatal, "URL"},
		{"gemini-cli", `»"httpUrl ": ` + address, invalid, fatal, `"httpUrl "`},
		{"gemini-cli", `"url": ` + address + `, »"transport": "http"`, invalid, degraded, `"type"`},
		{"opencode", `"type": »"stdio", "command": ["srv"]`, invalid, fatal, `"local"`},
		{"opencode", `"type": "local", "command": »"srv", "args": []`, invalid, fatal, "one list"},

		{"claude-code", `"command": »"docker run --rm -i img"`, hasArgs, fatal, "command line"},
		{"cursor", `"command": »"sail artisan", "args": []`, hasArgs, fatal, "command line"},
		{"zed", `"command": »"srv --stdio"`, hasArgs, info, "shell"},
		{"cursor", `"command": "srv", "args": [»"/bin/sh --stdio"]`, hasArgs, info, "several"},
		{"cursor", `"command": "srv", "env": {"PATH": »"/bin:~/bin"}`, unexpanded, info, "~"},
		{"claude-desktop", `"command": "uvx", "args": [»"pkg run"]`, hasArgs, info, "several"},

		{"claude-desktop", `"command": »"~/bin/srv"`, unexpanded, fatal, "~"},
		{"claude-code", `"command": "srv", "args": [»"~/notes"]`, unexpanded, info, "~"},
		{"claude-code", `"command": "srv", "args": [»"${workspaceFolder}/notes"]`, unexpanded, degraded, "editor's variable"},
		{"gemini-cli", `"command": "srv", "cwd": »"~/notes"`, unexpanded, fatal, "~"},
		{"claude-code", `"command": »"${TOOLS}/srv"`, unexpanded, fatal, "TOOLS is not set"},
		{"claude-code", `"command": "srv", "args": [»"$HOME/notes"]`, unexpanded, degraded, "${HOME}"},
		{"cline", `"command": "srv", "args": [»"${workspaceFolder}/a"]`, unexpanded, degraded, "workspaceFolder"},
		{"codex", `command = »"${CLAUDE_PLUGIN_ROOT}/srv"`, unexpanded, fatal, "CLAUDE_PLUGIN_ROOT"},
		{"cursor", `"command": "srv", "args": [»"/path/to/notes"]`, unexpanded, degraded, "placeholder"},
		{"cursor", `"command": "srv", "args": [»"</srv/notes>"]`, unexpanded, degraded, "placeholder"},
		{"cursor", `"command": "srv", "args": [»"/Users/username/Desktop"]`, unexpanded, degraded, "placeholder"},
		{"gemini-cli", `"command": "srv", "cwd": »"/no/such/folder"`, "MCPX_STDIO_CWD_MISSING", fatal, "/no/such/folder"},

		{"claude-code", `"command": "srv", "env": {"KEY": »"${API_KEYS}"}`, noSecret, degraded, "API_KEYS is not set"},
		{"claude-desktop", `"command": "srv", "env": {"KEY": »"${API_KEY}"}`, noSecret, degraded, "does not expand"},
		{"cursor", `"url": ` + address + `, "headers": {"Authorization": »"Bearer ${T}"}`, noSecret, degraded, "${env:T}"},
		{"opencode", `"type": "local", "command": ["srv"], "environment": {"KEY": »"{env:KEY}"}`, noSecret, degraded, "KEY is not set"},
		{"windsurf", `"command": "srv", "env": {"KEY": »"${file:/no/key}"}`, noSecret, degraded, "/no/key"},
		{"claude-code", `"command": "srv", "env": {"KEY": »"YOUR_API_KEY"}`, noSecret, degraded, "placeholder"},
		{"claude-code", `"command": "srv", "env": {"TOKEN": »"<your-token>"}`, noSecret, degraded, "placeholder"},
		{"claude-code", `"command": "srv", "env": {"TOKEN": »"ghp_your_token_here"}`, noSecret, degraded, "placeholder"},
		{"claude-code", `"command": "srv", "env": {"KEY": »"sk-..."}`, noSecret, degraded, "placeholder"},
		{"claude-code", `"command": "srv", "env": {"KEY": »"{{API_KEY}}"}`, noSecret, degraded, "placeholder"},
		{"claude-code", `"command": "srv", "env": {"TOKEN": »"xoxb-your-bot-token"}`, noSecret, degraded, "placeholder"},
		{"claude-code", `"command": "srv", "env": {"KEY": »"your-s3-access-key"}`, noSecret, degraded, "placeholder"},
		{"claude-code", `"command": "srv", "args": ["--api-key", »"your-key-here"]`, noSecret, degraded, "placeholder"},
		{"codex", "url = " + address + "\nbearer_token_env_var = »'WIKI_TOKEN'", noSecret, fatal, "WIKI_TOKEN"},
		{"vscode", `"command": "srv", "envFile": »"/no/.env"`, noSecret, fatal, "/no/.env"},

		{"gemini-cli", `»"httpUrl": ` + address, deprecated, degraded, `"url"`},
		{"zed", `»"command": {"path": "srv"}`, deprecated, degraded, "object"},
		{"mcpproxy", `"command": "srv", "enabled": true, »"quarantined": true`, schema.QuarantinePendingApproval, fatal, "quarantine"},

		{"claude-desktop", `"command": "docker", "args": ["run", »"-it", "img"]`, runFlags, fatal, "-t"},
		{"claude-desktop", `"command": "docker", "args": [»"run", "img", "-i"]`, runFlags, fatal, "-i"},
		{"vscode", `"command": "docker", "args": ["run", "-i", »"run", "img"]`, runFlags, fatal, "twice"},
	} {
		c.check(t, fileWith(c.client, c.text))
	}
}

func TestAMistakeInAFilesStructureHasItsCodeAndPlace(t *testing.T) {
	const fine = `"fine": {"command": "srv"}`
	for _, c := range []mistake{
		{"claude-code", `{»"servers": {` + fine + `}}`, invalid, fatal, `"mcpServers"`},
		{"vscode", `{»"mcpServers": {` + fine + `}}`, invalid, fatal, `"servers"`},
		{"cursor", `{»"mcpservers": {` + fine + `}}`, invalid, fatal, `"mcpServers"`},
		{"claude-code", `{»` + fine + `}`, invalid, fatal, "top level"},
		{"claude-code", `{"mcpServers": {»"mcpServers": {` + fine + `}}}`, invalid, fatal, "one level"},
		{"opencode", `{"mcp": {»"servers": {"fine": {"type": "local", "command": ["srv"]}}}}`, invalid, fatal, "one level"},
		{"codex", "[»mcpServers.fine]\ncommand = 'srv'", invalid, fatal, `"mcp_servers"`},
		{"codex", "[[»mcp_servers]]\nname = 'fine'\ncommand = 'srv'", invalid, fatal, "list"},
		{"mcpproxy", `{"mcpServers": »{"fine": {"command": "srv", "enabled": true}}}`, invalid, fatal, "list"},
		{"claude-code", "{\"mcpServers\": {\"s\": {\"command\": \"a\"},\n" + fine + `, »"s": {"command": "b"}}}`, invalid, degraded, "line 1"},
		{"claude-code", `{"mcpServers": {"s": {"command": "a"}}, »"mcpServers": {` + fine + `}}`, invalid, degraded, "duplicate"},
		{"claude-code", `{"mcpServers": {»"workspace": {"command": "a"}, ` + fine + `}}`, invalid, fatal, "reserves"},
		{"claude-code", `{"mcpServers": {"s": »"srv", ` + fine + `}}`, invalid, fatal, "object"},
		{"claude-desktop", "{\"mcpServers\": {}}\n»{\"mcpServers\": {" + fine + `}}`, parse, fatal, "second"},
		{"claude-desktop", `»"mcpServers": {` + fine + `}`, parse, fatal, "braces"},
		{"claude-desktop", "»```json\n{\"mcpServers\": {" + fine + "}}\n```", parse, fatal, "fence"},
		{"cursor", "{\n \"mcpServers\": {\n  \"s\": »{\n   \"command\": \"a\",\n  " + fine + "\n }\n}", parse, fatal, "never closed"},
		{"cursor", `{"mcpServers": {` + fine + `, "s": {"command": "a"»`, parse, fatal, "cut off"},
	} {
		c.check(t, c.text)
	}
}

func TestServersInAFileThatClaudeCodeIgnores(t *testing.T) {
	for _, path := range []string{"app/.claude/settings.json", "app/.claude/.mcp.json", ".claude/settings.json"} {
		m := newMachine(t, "linux")
		m.write(path, fileWith("claude-code", `"command": "srv"`))
		files, _ := clientconfig.Discover(m.Env, "")
		if len(files) != 1 || len(files[0].Entries) > 0 || !strings.Contains(describe(files[0].Findings), "ignores servers") {
			t.Errorf("%s: got %+v", path, files)
		}
	}
}

func TestWhatAClientAcceptsRaisesNoAlarm(t *testing.T) {
	for _, c := range [][2]string{
		{"vscode", "// mine\n" + `"command": "srv", "env": {"PORT": 80, "DEBUG": null},`},
		{"vscode", `"command": "~/bin/srv", "args": ["~/notes"]`},
		{"gemini-cli", `/* mine */ "command": "srv", "args": ["$HOME/notes"]`},
		{"opencode", `"type": "remote", "url": ` + address + `, "oauth": false,`},
		{"cline", `"transport": {"type": "streamableHttp", "url": ` + address + `}`},
		{"claude-code", `"type": "streamable-http", "url": ` + address},
		{"claude-code", `"command": "sh", "args": ["-c", "cd ~/a && exec srv $PORT_NUMBER"]`},
		{"claude-code", `"command": "/opt/My Tools/srv", "args": ["--title", "two words", "a\\tb"]`},
		{"claude-code", `"command": "srv", "env": {"PASSWORD": "pa$$word<1>", "MODE": "${MODE:-fast}", "KEY": "sk-a1b2yourkey9"}`},
		{"claude-desktop", `"command": "npx", "args": ["mcp-remote", ` + address + `, "--header", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer abc"}`},
		{"claude-desktop", `"command": "docker", "args": ["run", "--rm", "-i", "-e", "A", "img", "-d", "-t"]`},
		{"codex", "command = 'C:\\tools\\srv.exe' # literal\nenv = { A = 'b' }"},
	} {
		if file := newMachine(t, "linux").load(c[0], fileWith(c[0], c[1])); len(allFindings(file)) > 0 || len(file.Entries) != 2 {
			t.Errorf("%s, %s: %s", c[0], c[1], describe(allFindings(file)))
		}
	}
}

func TestAWindowsCommandIsSuspectElsewhere(t *testing.T) {
	entry, _ := newMachine(t, "linux").load("cursor", fileWith("cursor", `"command": "cmd", "args": ["/c", "srv"]`)).Entry("s")
	if got := describe(entry.Suspects); !strings.Contains(got, "for Windows") {
		t.Errorf("got %s", got)
	}
}

func TestAnEmptySecretExplainsOnlyAFailureWithNoOtherCause(t *testing.T) {
	entry, _ := newMachine(t, "linux").load("cursor", fileWith("cursor", `"command": "srv", "env": {"API_KEY": ""}`)).Entry("s")
	for code, want := range map[schema.Code]bool{schema.STDIOExitNonzero: true, "MCPX_RUNTIME_CRASH": false} {
		if _, got := entry.Explain(code); got != want {
			t.Errorf("%s is explained: %v", code, got)
		}
	}
}

func TestSuspectsPointAtTheirWord(t *testing.T) {
	for settings, says := range map[string]string{
		`"command": »"node", "args": ["-y", "pkg"]`:                                     "npx",
		`"command": "npx", "args": ["pkg", »"-y"]`:                                      "after the package",
		`"command": "npx", "args": ["-y", »"@acme/Wiki"]`:                               "capital",
		`"command": "srv", "args": [»"--transport", "http"]`:                            "stdio",
		`"command": "srv", "args": [»"DB_URL"], "env": {"DB_URL": "a"}`:                 "name of the variable",
		`"command": "sh", "args": ["-c", »"srv 2>/dev/null"]`:                           "stderr",
		`"command": »"python3.12"`:                                                      "nothing to run",
		`"command": "cmd", "args": ["/c", "srv"]`:                                       "",
		`"command": »"/home/me/srv"`:                                                    "WSL",
		`"command": "docker", "args": ["run", "-i", »"-p", "80:80", "img"]`:             "port",
		`"command": »"docker", "args": ["run", "-i", "img"], "env": {"MY_TOKEN": "ab"}`: `"-e", "MY_TOKEN"`,

		`"command": "npx", "args": ["-y", "pkg@1.0.0-RC", "-y"]`:                                         "",
		`"command": "bridge", "args": ["--transport", "sse", ` + address + `]`:                           "",
		`"command": "docker", "args": ["run", "-i", "-e", "MY_TOKEN", "img"], "env": {"MY_TOKEN": "ab"}`: "",
	} {
		content, line, column := unmark(fileWith("claude-desktop", settings))
		entry, _ := newMachine(t, "windows").load("claude-desktop", content).Entry("s")
		if got := entry.Suspects; (says == "") != (len(got) == 0) || says != "" && (got[0].Line != line || got[0].Column != column || !strings.Contains(got[0].Text, says)) {
			t.Errorf("%s: %s", settings, describe(got))
		}
	}
}

func TestAFileIsReadHoweverItWasSaved(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	encoded := func(as textfile.Encoding) func(string) string {
		return func(text string) string { return string(as.Encode([]byte(crlf(text)))) }
	}
	takesBOM := []string{"codex", "cursor", "opencode", "vscode"}
	for _, client := range clientconfig.Clients() {
		for _, c := range []struct {
			name, cause string
			save        func(string) string
		}{
			{"CRLF", "", crlf},
			{"blank lines", "", func(text string) string { return "\n \n" + strings.ReplaceAll(text, "\n", " \t\n\n") }},
			{"no last line end", "", strings.TrimSpace},
			{"BOM", "BOM", encoded(textfile.Encoding{BOM: true})},
			{"UTF-16", "UTF-16", encoded(textfile.Encoding{UTF16: true, BOM: true})},
			{"UTF-16, big-endian and unmarked", "UTF-16", encoded(textfile.Encoding{UTF16: true, BigEndian: true})},
		} {
			plain := fileWith(client, soundSettings(client))
			file := newMachine(t, "linux").load(client, c.save(plain))
			refusal, refused := file.Fatal()
			if refused != (c.cause == "UTF-16" || c.cause == "BOM" && !slices.Contains(takesBOM, client)) || refused && !strings.Contains(refusal.Text, c.cause) {
				t.Errorf("%s, %s: %s", client, c.name, describe(file.Findings))
			}
			if len(file.Entries) != 2 || commandLine(file.Entries[1]) != "srv|café" {
				t.Errorf("%s, %s: read as %+v", client, c.name, file.Entries)
			}
			if repaired, _, err := file.RepairSyntax([]byte(c.save(plain))); refused && string(repaired) != crlf(plain) {
				t.Errorf("%s, %s: repaired as %q, %v", client, c.name, repaired, err)
			}
		}
	}
}
