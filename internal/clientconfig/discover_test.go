//go:build unix

package clientconfig_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestEachClientsFilesAreFoundOnEachSystem(t *testing.T) {
	const all, mac, win = "linux darwin windows", "Library/Application Support/", "AppData/Roaming/"
	covered := map[string]bool{}
	for _, c := range []struct{ client, systems, path, proxy, variable string }{
		{"claude-code", all, ".claude.json", "", ""},
		{"claude-code", all, "moved/.claude.json", "", "CLAUDE_CONFIG_DIR=@HOME/moved"},
		{"claude-code", all, "app/.mcp.json", "/app", ""},
		{"claude-code", "linux", "../etc/claude-code/managed-mcp.json", "@managed", ""},
		{"claude-code", "darwin", "../Library/Application Support/ClaudeCode/managed-mcp.json", "@managed", ""},
		{"claude-code", "windows", `../C:\Program Files\ClaudeCode/managed-mcp.json`, "@managed", ""},
		{"claude-desktop", "linux", ".config/Claude/claude_desktop_config.json", "", ""},
		{"claude-desktop", "linux", "xdg/Claude/claude_desktop_config.json", "", "XDG_CONFIG_HOME=@HOME/xdg"},
		{"claude-desktop", "darwin", mac + "Claude/claude_desktop_config.json", "", ""},
		{"claude-desktop", "windows", win + "Claude/claude_desktop_config.json", "", ""},
		{"claude-desktop", "windows", "roams/Claude/claude_desktop_config.json", "", "AppData=@HOME/roams"},
		{"claude-desktop", "windows", "AppData/Local/Packages/Claude_0a1b/LocalCache/Roaming/Claude/claude_desktop_config.json", "", ""},
		{"cline", all, ".cline/data/settings/cline_mcp_settings.json", "", ""},
		{"cline", all, "moved/data/settings/cline_mcp_settings.json", "", "CLINE_DIR=@HOME/moved"},
		{"cline", all, "any.json", "", "CLINE_MCP_SETTINGS_PATH=@HOME/any.json"},
		{"cline", "darwin", mac + "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json", "", ""},
		{"codex", all, ".codex/config.toml", "", ""},
		{"codex", all, "moved/config.toml", "", "CODEX_HOME=@HOME/moved"},
		{"codex", all, "app/.codex/config.toml", "/app", ""},
		{"cursor", all, ".cursor/mcp.json", "", ""},
		{"cursor", all, "app/.cursor/mcp.json", "/app", ""},
		{"gemini-cli", all, ".gemini/settings.json", "", ""},
		{"gemini-cli", all, "moved/.gemini/settings.json", "", "GEMINI_CLI_HOME=@HOME/moved"},
		{"gemini-cli", all, "app/.gemini/settings.json", "/app", ""},
		{"gemini-cli", "linux", "../etc/gemini-cli/settings.json", "@system", ""},
		{"gemini-cli", "darwin", "../Library/Application Support/GeminiCli/settings.json", "@system", ""},
		{"gemini-cli", "windows", `../C:\ProgramData\gemini-cli/settings.json`, "@system", ""},
		{"mcpproxy", all, ".mcpproxy/mcp_config.json", "", ""},
		{"opencode", all, ".config/opencode/opencode.json", "", ""},
		{"opencode", all, ".config/opencode/opencode.jsonc", "", ""},
		{"opencode", all, "any.json", "", "OPENCODE_CONFIG=@HOME/any.json"},
		{"opencode", all, "app/opencode.jsonc", "/app", ""},
		{"vscode", "linux", ".config/Code/User/mcp.json", "", ""},
		{"vscode", "darwin", mac + "Code/User/mcp.json", "", ""},
		{"vscode", "windows", win + "Code/User/mcp.json", "", ""},
		{"vscode", "linux", ".config/Code - Insiders/User/mcp.json", "@insiders", ""},
		{"vscode", "linux", ".config/Code/User/profiles/7f/mcp.json", "@profile-7f", ""},
		{"vscode", all, "app/.vscode/mcp.json", "/app", ""},
		{"windsurf", all, ".codeium/windsurf/mcp_config.json", "", ""},
		{"windsurf", "linux darwin", ".config/devin/mcp_config.json", "", ""},
		{"windsurf", "windows", win + "devin/mcp_config.json", "", ""},
		{"zed", "linux darwin", ".config/zed/settings.json", "", ""},
		{"zed", "windows", win + "Zed/settings.json", "", ""},
		{"zed", all, "app/.zed/settings.json", "/app", ""},
	} {
		for goos := range strings.FieldsSeq(c.systems) {
			covered[c.client+goos] = true
			m := newMachine(t, goos, c.variable)
			path := m.write(c.path, fileWith(c.client, soundSettings(c.client)))
			named, err := clientconfig.Load(m.Env, path, "")
			must(t, err)
			for how, entries := range map[string][]clientconfig.Entry{"sought": m.discover(""), "narrowed": m.discover(c.client), "named": named.Entries} {
				if len(entries) != 2 {
					t.Errorf("%s on %s, %s: %d entries", c.path, goos, how, len(entries))
				} else if e := entries[0]; e.Proxy != "box/"+c.client+c.proxy || e.Path != path || commandLine(e) != "srv|café" || len(e.Findings) > 0 || e.NeedsApproval != (c.proxy == "/app") {
					t.Errorf("%s on %s, %s: %+v", c.path, goos, how, e)
				}
			}
		}
	}
	if want := 3 * len(clientconfig.Clients()); len(covered) != want {
		t.Errorf("%d of %d pairs of client and system have a case", len(covered), want)
	}
}

func TestAFileElsewhereTellsItsClient(t *testing.T) {
	for _, c := range []struct{ path, content, client string }{
		{"copy/claude_desktop_config.json", `{}`, "claude-desktop"},
		{"other/.cursor/mcp.json", `{}`, "cursor"},
		{"other/.vscode/mcp.json", `{"mcpServers": {}}`, "vscode"},
		{"other/.mcp.json", `{"servers": {}}`, "claude-code"},
		{"x.toml", "", "codex"},
		{"x.json", `{"servers": {}}`, "vscode"},
		{"x.json", `{"context_servers": {}}`, "zed"},
		{"x.json", `{"mcp": {}}`, "opencode"},
		{"x.json", `{"mcpServers": []}`, "mcpproxy"},
		{"x.json", `{"mcpServers": {"s": {"command": "srv"},}}`, "claude-code"},
		{"x.json", `{"mcpServers": {"s": {"url": "https://example.com/mcp"}}}`, "cursor"},
		{"x.json", `{"mcpServers": {"s": {"serverUrl": "https://example.com/mcp"}}}`, "windsurf"},
		{"x.json", `{"name": "a package"}`, ""},
	} {
		m := newMachine(t, "linux")
		file, err := clientconfig.Load(m.Env, m.write(c.path, c.content), "")
		if file.Client != c.client || (err != nil && strings.Contains(err.Error(), "--client")) != (c.client == "") {
			t.Errorf("%s with %s: taken for %q, %v", c.path, c.content, file.Client, err)
		}
	}
}

// state sums up what the client does with an entry.
func state(e clientconfig.Entry) string {
	fatal, refused := e.Fatal()
	switch {
	case e.Disabled != "":
		return "off"
	case refused && fatal.Code == "MCPX_CONFIG_BLOCKED_BY_POLICY":
		return "forbidden"
	case e.NeedsApproval:
		return "pending"
	}
	return "on"
}

func TestScopesApprovalsAndPolicies(t *testing.T) {
	const (
		one     = `"mcpServers": {"s": {"command": "srv"}}`
		file    = "{" + one + "}"
		trusted = `{"projects": {"@HOME/app": {"hasTrustDialogAccepted": true}}}`
		allowed = `{"enableAllProjectMcpServers": true}`
		managed = "../etc/claude-code/managed-settings.json"
		toml    = "[mcp_servers.s]\ncommand = 'srv'"
	)
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"a project's server waits":                {files{"app/.mcp.json": file}, "project pending"},
		"approved by the user":                    {files{"app/.mcp.json": file, ".claude/settings.json": `{"enabledMcpjsonServers": ["s"]}`}, "project on"},
		"approved under the project's record":     {files{"app/.mcp.json": file, ".claude.json": `{"projects": {"@HOME/app": {"enabledMcpjsonServers": ["s"]}}}`}, "project on"},
		"a repository cannot approve itself":      {files{"app/.mcp.json": file, "app/.claude/settings.local.json": allowed}, "project pending"},
		"unless it is trusted":                    {files{"app/.mcp.json": file, "app/.claude/settings.json": allowed, ".claude.json": trusted}, "project on"},
		"a rejection wins":                        {files{"app/.mcp.json": file, ".claude/settings.json": allowed, "app/.claude/settings.json": `{"disabledMcpjsonServers": ["s"]}`}, "project off"},
		"local shadows project and user":          {files{"app/.mcp.json": file, ".claude.json": `{` + one + `, "projects": {"@HOME/app": ` + file + `}}`}, "project off, local on, user off"},
		"an approved project shadows the user":    {files{"app/.mcp.json": file, ".claude.json": file, ".claude/settings.json": allowed}, "project on, user off"},
		"a pending one does not":                  {files{"app/.mcp.json": file, ".claude.json": file}, "project pending, user on"},
		"switched off for the project":            {files{".claude.json": `{` + one + `, "projects": {"@HOME/app": {"disabledMcpServers": ["s"]}}}`}, "user off"},
		"a managed file shuts out the rest":       {files{".claude.json": file, "../etc/claude-code/managed-mcp.json": file}, "managed on, user forbidden"},
		"denied by name":                          {files{".claude.json": file, managed: `{"deniedMcpServers": [{"serverName": "s"}]}`}, "user forbidden"},
		"allowed by command":                      {files{".claude.json": file, managed: `{"allowedMcpServers": [{"serverCommand": ["srv"]}]}`}, "user on"},
		"an empty allow-list":                     {files{".claude.json": file, managed: `{"allowedMcpServers": []}`}, "user forbidden"},
		"Codex in a project that is not trusted":  {files{"app/.codex/config.toml": toml}, "project pending"},
		"Codex in a trusted project":              {files{"app/.codex/config.toml": toml, ".codex/config.toml": "[projects.\"@HOME/app\"]\ntrust_level = 'trusted'"}, "project on"},
		"Gemini CLI in a trusted folder":          {files{"app/.gemini/settings.json": file, ".gemini/settings.json": file, ".gemini/trustedFolders.json": `{"@HOME": "TRUST_FOLDER"}`}, "project on, user off"},
		"Gemini CLI in an untrusted folder":       {files{".gemini/settings.json": file, ".gemini/trustedFolders.json": `{"@HOME": "TRUST_FOLDER", "@HOME/app": "DO_NOT_TRUST"}`}, "user off"},
		"Gemini CLI's list of excluded servers":   {files{".gemini/settings.json": `{` + one + `, "mcp": {"excluded": ["s"]}}`}, "user off"},
		"Gemini CLI's file of switches":           {files{".gemini/settings.json": file, ".gemini/mcp-server-enablement.json": `{"s": {"enabled": false}}`}, "user off"},
		"Gemini CLI's system file":                {files{".gemini/settings.json": file, "../etc/gemini-cli/settings.json": `{"mcp": {"allowed": ["t"]}}`}, "user forbidden"},
		"mcpproxy takes no switch as off":         {files{".mcpproxy/mcp_config.json": `{"mcpServers": [{"name": "s", "command": "srv"}]}`}, "user off"},
		"Cline's switch":                          {files{userFiles["cline"]: `{"mcpServers": {"s": {"command": "srv", "disabled": true}}}`}, "user off"},
		"Codex's switch":                          {files{".codex/config.toml": toml + "\nenabled = false"}, "user off"},
		"an empty URL is not configured":          {files{".claude.json": `{"mcpServers": {"s": {"type": "http", "url": ""}}}`}, "user off"},
		"one name in two clients is two servers":  {files{".claude.json": file, ".cursor/mcp.json": file}, "user on, user on"},
		"a plugin that is installed and switched": {files{"kit/.mcp.json": file, ".claude/settings.json": `{"enabledPlugins": {"kit@shop": true}}`, ".claude/plugins/installed_plugins.json": `{"plugins": {"kit@shop": [{"installPath": "@HOME/kit"}]}}`}, "plugin on"},
	} {
		m := newMachine(t, "linux")
		m.writeAll(c.files)
		var got []string
		for _, entry := range m.discover("") {
			got = append(got, string(entry.Scope)+" "+state(entry))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOtherProjectsAreMentionedAndReadWhenTheFileIsNamed(t *testing.T) {
	m := newMachine(t, "linux")
	m.write("work/app/README", "")
	const servers = `{"mcpServers": {"db": {"command": "srv", "args": [7]}}}`
	path := m.write(".claude.json", `{"projects": {"@HOME/app": `+servers+`, "@HOME/work/app": `+servers+`, "@HOME/gone": `+servers+`}}`)
	files, err := clientconfig.Discover(m.Env, "")
	must(t, err)
	if len(files[0].Entries) != 1 || len(files[0].Findings) != 1 || !strings.Contains(files[0].Findings[0].Text, "work/app") {
		t.Errorf("in one project: %+v", files)
	}

	file, err := clientconfig.Load(m.Env, path, "")
	must(t, err)
	if len(file.Entries) != 2 || file.Entries[0].Proxy != "box/claude-code/app" || !strings.HasPrefix(file.Entries[1].Proxy, "box/claude-code/app~") {
		t.Fatalf("the whole file: %+v", file.Entries)
	}
	_, err = clientconfig.Note(m.Data, []clientconfig.File{file})
	must(t, err)
	for _, entry := range file.Entries {
		if _, found, err := clientconfig.Find(m.Data, m.Env, entry.Proxy, "db"); err != nil || found.Launch().Dir != entry.Project {
			t.Errorf("%s starts in %s: %v", entry.Proxy, found.Launch().Dir, err)
		}
	}
	content, _ := os.ReadFile(path)
	mended, _, err := file.Mend(content, file.Entries[1], "MCPX_CONFIG_INVALID_ENTRY")
	if want := strings.Replace(string(content), `work/app": `+servers, `work/app": `+strings.Replace(servers, "7", `"7"`, 1), 1); string(mended) != want {
		t.Errorf("mending the other project's entry gave %s, %v", mended, err)
	}
}

func TestAProjectsFileIsSoughtUpToTheRepositorysRoot(t *testing.T) {
	m := newMachine(t, "linux")
	m.writeAll(map[string]string{"app/opencode.json": fileWith("opencode", soundSettings("opencode")), "opencode.json": "not read", "app/src/main.go": ""})
	m.WorkDir = m.InHome("app/src")
	if files, _ := clientconfig.Discover(m.Env, ""); len(files) != 1 || files[0].Proxy != "box/opencode/app" {
		t.Errorf("got %+v", files)
	}
}

func TestAFileThatCannotBeReadIsAFinding(t *testing.T) {
	for cause, create := range map[string]func(string) error{
		"is a folder":        func(path string) error { return os.Mkdir(path, 0o755) },
		"not a regular file": func(path string) error { return syscall.Mkfifo(path, 0o644) },
		"symbolic links":     func(path string) error { return os.Symlink(path, path) },
	} {
		m := newMachine(t, "linux")
		must(t, create(m.InHome("app/.mcp.json")))
		files, err := clientconfig.Discover(m.Env, "")
		must(t, err)
		if fatal, _ := files[0].Fatal(); fatal.Code != schema.ConfigParseError || !strings.Contains(fatal.Text, cause) {
			t.Errorf("%s: got %+v", cause, files)
		}
	}
}

func TestAnEntryIsGoneOnlyWhenItHasSurelyLeft(t *testing.T) {
	const both = `{"mcpServers": {"a": {"command": "srv"}, "b": {"command": "srv"}}}`
	for after, want := range map[string][]string{
		both: nil,
		`{"mcpServers": {"a": {"command": "srv"}}}`: {"b"},
		`{"mcpServers": {"a": {"command": "sr`:      nil,
		`{}`:                                        {"a", "b"},
		"deleted":                                   {"a", "b"},
	} {
		m := newMachine(t, "linux")
		var gone []string
		for _, content := range []string{both, after} {
			if path := m.write(".cursor/mcp.json", content); content == "deleted" {
				must(t, os.Remove(path))
			}
			files, _ := clientconfig.Discover(m.Env, "")
			servers, err := clientconfig.Note(m.Data, files)
			must(t, err)
			for _, server := range servers {
				gone = append(gone, server.Name)
			}
		}
		if !slices.Equal(gone, want) {
			t.Errorf("after %s, %v are gone", after, gone)
		}
		if _, _, err := clientconfig.Find(m.Data, m.Env, "box/cursor", "b"); errors.Is(err, clientconfig.ErrNotLocal) != (after != both) {
			t.Errorf("after %s, looking for b gives %v", after, err)
		}
	}
}
