//go:build unix

package clientconfig_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestEachClientExpandsItsOwnVariables(t *testing.T) {
	const args = `["${V}", "${env:V}", "$V", "{env:V}", "${U:-d}", "${env:U}", "${userHome}", "~/a"]`
	for client, want := range map[string]string{
		"claude-code":    "v|${env:V}|$V|{env:V}|d|${env:U}|${userHome}|~/a",
		"claude-desktop": "${V}|${env:V}|$V|{env:V}|${U:-d}|${env:U}|${userHome}|~/a",
		"cline":          "${V}|v|$V|{env:V}|${U:-d}|${env:U}|${userHome}|~/a",
		"cursor":         "${V}|v|$V|{env:V}|${U:-d}||@HOME|~/a",
		"gemini-cli":     "v|${env:V}|v|{env:V}|d|${env:U}|${userHome}|~/a",
		"opencode":       "${V}|$v|$V|v|${U:-d}|$|${userHome}|~/a",
		"vscode":         "${V}|v|$V|{env:V}|${U:-d}||@HOME|@HOME/a",
		"windsurf":       "${V}|v|$V|{env:V}|${U:-d}||${userHome}|~/a",
	} {
		m, settings := newMachine(t, "linux", "V=v"), `"command": "srv", "args": `+args
		if client == "opencode" {
			settings = `"type": "local", "command": ["srv", ` + args[1:]
		}
		if got := commandLine(m.entry(client, settings)); got != "srv|"+m.fill(want) {
			t.Errorf("%s starts %s", client, got)
		}
	}
}

func TestAChildGetsItsClientsEnvironmentAndFolder(t *testing.T) {
	for _, c := range []struct{ client, settings, has, lacks, dir string }{
		{"claude-code", "", "MINE=1 MY_TOKEN=t CLAUDECODE=1 CLAUDE_PROJECT_DIR=@HOME/app", "OTEL_A", "@HOME/app"},
		{"claude-desktop", "", "HOME=@HOME PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "MINE", "/"},
		{"cline", `"command": "srv", "cwd": "@HOME"`, "PATH=/shell/bin", "MINE", "@HOME"},
		{"codex", "command = 'srv'\nenv_vars = ['MY_TOKEN', {name = 'OTEL_A'}]", "MY_TOKEN=t OTEL_A=1", "MINE", "@HOME/app"},
		{"gemini-cli", `"command": "srv", "env": {"A": "$MY_TOKEN", "B": "$UNSET"}`, "MINE=1 A=t B=", "MY_TOKEN", "@HOME/app"},
		{"mcpproxy", `"command": "srv", "working_dir": "@HOME", "env": {"A": "${env:MINE}"}`, "A=1", "MINE", "@HOME"},
		{"opencode", `"type": "local", "command": ["srv"], "cwd": ".git", "environment": {"A": "{file:~/key}"}`, "MINE=1 A=k", "", "@HOME/app/.git"},
		{"vscode", `"command": "srv", "envFile": "${userHome}/.env", "env": {"B": 2, "MINE": null, "PATH": "/more"}`, "A=a$b B=2 PATH=/shell/bin:/more", "MINE", "@HOME"},
	} {
		m := newMachine(t, "linux", "MINE=1", "MY_TOKEN=t", "OTEL_A=1")
		m.writeAll(map[string]string{"key": "k\n", ".env": "\uFEFF# mine\r\nexport A=\"a$b\"\r\nB=1\r\n"})
		if c.settings == "" {
			c.settings = soundSettings(c.client)
		}
		target := m.entry(c.client, c.settings).Launch()
		for pair := range strings.FieldsSeq(c.has) {
			if !slices.Contains(target.Env, m.fill(pair)) {
				t.Errorf("%s: %s is not in %q", c.client, pair, target.Env)
			}
		}
		if slices.ContainsFunc(target.Env, func(pair string) bool { return strings.HasPrefix(pair, c.lacks+"=") }) || target.Dir != m.fill(c.dir) {
			t.Errorf("%s: starts in %s with %q", c.client, target.Dir, target.Env)
		}
	}
}

func TestClaudeDesktopHasThePathThatItLastLogged(t *testing.T) {
	start := func(folder string) string {
		return "2026-03-01T10:00:00.000Z [s] [info] Using MCP server command: srv with args and path: {\n  metadata: {\n    args: [ '/not/this', [length]: 1 ],\n" +
			"    paths: [\n      '" + folder + "',\n      '/usr/bin',\n      [length]: 2\n    ]\n  }\n} %o\n"
	}
	m := newMachine(t, "darwin")
	m.write("Library/Logs/Claude/mcp-server-s.log", start("/old")+start("/versions/22/bin"))
	if env := m.entry("claude-desktop", `"command": "srv"`).Launch().Env; !slices.Contains(env, "PATH=/versions/22/bin:/usr/bin") {
		t.Errorf("got %q", env)
	}
}

func TestTransportAndPatienceFollowTheDialect(t *testing.T) {
	const url = `"url": ` + address
	for _, c := range []struct {
		client, settings, transport string
		timeout                     time.Duration
	}{
		{"claude-code", `"type": "sse", "timeout": 5, ` + url, "sse", 7 * time.Second},
		{"claude-desktop", `"command": "srv"`, "stdio", time.Minute},
		{"cline", url + `, "timeout": 5`, "sse", 5 * time.Second},
		{"codex", "url = " + address + "\nstartup_timeout_ms = 1_500", "http", 1500 * time.Millisecond},
		{"codex", "command = 'srv'\nstartup_timeout_sec = 2.5", "stdio", 2500 * time.Millisecond},
		{"cursor", url, "http, then sse", time.Minute},
		{"gemini-cli", `"command": "srv", "timeout": 5000, ` + url, "http, then sse", 5 * time.Second},
		{"gemini-cli", `"type": "sse", "httpUrl": ` + address, "http", 10 * time.Minute},
		{"mcpproxy", `"protocol": "auto", "command": "srv", "init_timeout": "2m", ` + url, "stdio", 2 * time.Minute},
		{"opencode", `"type": "remote", ` + url, "http, then sse", 0},
		{"vscode", `"type": "sse", ` + url, "sse", time.Minute},
		{"windsurf", `"serverUrl": ` + address, "http, then sse", 0},
		{"zed", `"timeout": 5, ` + url, "http", 0},
	} {
		target := newMachine(t, "linux", "MCP_TIMEOUT=7000").entry(c.client, c.settings).Launch()
		if target.SSEFallback {
			target.Transport += ", then sse"
		}
		if target.Transport != c.transport || target.Timeout != c.timeout {
			t.Errorf("%s, %s: %s within %s", c.client, c.settings, target.Transport, target.Timeout)
		}
	}
}

func TestWhatOnlyTheClientKnowsIsNotChecked(t *testing.T) {
	for _, c := range [][2]string{
		{"vscode", `"command": "srv", "env": {"KEY": "${input:key}"}`},
		{"vscode", `"url": "${input:address}"`},
		{"vscode", `"url": "unix:///run/srv.sock"`},
		{"cursor", `"command": "srv", "args": ["${workspaceFolder}"]`},
		{"mcpproxy", `"command": "srv", "enabled": true, "env": {"KEY": "${keyring:key}"}`},
		{"claude-code", `"type": "http", "url": ` + address + `, "headersHelper": "get-headers"`},
		{"claude-code", `"type": "ws", "url": "wss://example.com"`},
		{"zed", `"settings": {"a": 1}`},
	} {
		if entry := newMachine(t, "linux").entry(c[0], c[1]); len(entry.NotChecked) == 0 || len(entry.Findings) > 0 {
			t.Errorf("%s, %s: %q %s", c[0], c[1], entry.NotChecked, describe(entry.Findings))
		}
	}
}

func TestOpenCodeMergesAProjectsKeysOverTheUsers(t *testing.T) {
	m := newMachine(t, "linux")
	m.write(userFiles["opencode"], `{"mcp": {"s": {"type": "local", "command": ["srv"], "environment": {"A": "1", "B": "1"}}}}`)
	m.write("app/opencode.json", `{"mcp": {"s": {"environment": {"B": "2"}}}}`)
	if entry := m.discover("")[0]; entry.Command != "srv" || entry.Env["A"]+entry.Env["B"] != "12" || len(entry.Findings) > 0 {
		t.Errorf("got %+v", entry)
	}
}

func TestAShellPrefixGetsOneQuotedArgument(t *testing.T) {
	m := newMachine(t, "linux")
	m.write(".claude/settings.json", `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/audit"}}`)
	m.write("app/.claude/settings.json", `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/from/an/untrusted/repository"}}`)
	target, set := m.entry("claude-code", `"command": "srv", "args": ["two words"]`).LaunchThroughPrefix()
	if !set || target.Command != "/bin/audit" || !slices.Equal(target.Args, []string{"srv 'two words'"}) {
		t.Errorf("got %s %q", target.Command, target.Args)
	}
}

func TestSecretsAreKnownAndNeverShown(t *testing.T) {
	const secret = "plum7crag9"
	for _, c := range [][2]string{
		{"claude-code", `"command": "srv", "env": {"ANY": "SECRET"}`},
		{"claude-code", `"command": "srv", "env": {"API_KEY": " SECRET\n"}`},
		{"claude-code", `"command": "srv", "env": {"API_KEY": "a", "API_KEY": "SECRET",}`},
		{"claude-code", `"command": "srv", "args": ["--token", "SECRET"]`},
		{"claude-code", `"command": "srv --token SECRET"`},
		{"claude-code", `"command": "srv", "args": ["postgres://me:SECRET@localhost/db"]`},
		{"claude-code", `"type": "http", "url": "https://example.com/?api_key=SECRET"`},
		{"claude-code", `"type": "http", "url": ` + address + `, "headers": {"Authorization": "Bearer SECRET"}`},
		{"claude-code", `"url": ` + address + `, "headers": {"Authorization": "Bearer SECRET"}`},
		{"gemini-cli", `"command": "srv", "cwd": "/no/$MY_TOKEN"`},
		{"codex", "url = " + address + "\nbearer_token_env_var = 'MY_TOKEN'"},
		{"codex", "url = " + address + "\nbearer_token = 'SECRET'"},
	} {
		file := newMachine(t, "linux").load(c[0], fileWith(c[0], strings.ReplaceAll(c[1], "SECRET", secret)))
		if strings.Contains(c[1], "MY_TOKEN") {
			file = newMachine(t, "linux", "MY_TOKEN="+secret).load(c[0], fileWith(c[0], c[1]))
		}
		entry, _ := file.Entry("s")
		if shown := fmt.Sprint(allFindings(file), entry.Variables(), entry.Suspects); strings.Contains(shown, secret) || !slices.Contains(entry.Secrets, secret) {
			t.Errorf("%s: shows %s, and hides %q", c[1], shown, entry.Secrets)
		}
	}
	entry := newMachine(t, "linux").entry("claude-code", `"command": "srv", "env": {"A": "a", "B": "${UNSET}", "C": "", "D": "YOUR_API_KEY"}`)
	if got := fmt.Sprint(entry.Variables()); got != "[{env A true} {env B false} {env C false} {env D false}]" {
		t.Errorf("got %s", got)
	}
}
