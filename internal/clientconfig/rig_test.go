package clientconfig_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// machine is a scratch computer, whose user works in the folder "app" of their home.
type machine struct {
	t *testing.T
	clientconfig.Env
}

func newMachine(t *testing.T, goos string, environ ...string) *machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	home := filepath.Join(root, "home")
	m := &machine{t, clientconfig.Env{
		Home: home, WorkDir: filepath.Join(home, "app"), GOOS: goos, Machine: "box", Root: root,
		Data: datadir.Dir(filepath.Join(root, "data")),
	}}
	m.Environ = []string{"HOME=" + home, "PATH=/shell/bin"}
	for _, pair := range environ {
		m.Environ = append(m.Environ, m.fill(pair))
	}
	must(t, os.MkdirAll(filepath.Join(m.WorkDir, ".git"), 0o755))
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill puts the home folder in the place of @HOME.
func (m *machine) fill(text string) string { return strings.ReplaceAll(text, "@HOME", m.Home) }

// write takes a path relative to the home folder.
func (m *machine) write(path, content string) string {
	m.t.Helper()
	path = m.InHome(path)
	must(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(m.t, os.WriteFile(path, []byte(m.fill(content)), 0o644))
	return path
}

func (m *machine) writeAll(files map[string]string) {
	m.t.Helper()
	for path, content := range files {
		m.write(path, content)
	}
}

func (m *machine) discover(client string) (entries []clientconfig.Entry) {
	m.t.Helper()
	files, err := clientconfig.Discover(m.Env, client)
	must(m.t, err)
	for _, file := range files {
		entries = append(entries, file.Entries...)
	}
	return entries
}

// userFiles are where each client keeps its user's servers on Linux.
var userFiles = map[string]string{
	"claude-code":    ".claude.json",
	"claude-desktop": ".config/Claude/claude_desktop_config.json",
	"cline":          ".cline/data/settings/cline_mcp_settings.json",
	"codex":          ".codex/config.toml",
	"cursor":         ".cursor/mcp.json",
	"gemini-cli":     ".gemini/settings.json",
	"mcpproxy":       ".mcpproxy/mcp_config.json",
	"opencode":       ".config/opencode/opencode.json",
	"vscode":         ".config/Code/User/mcp.json",
	"windsurf":       ".codeium/windsurf/mcp_config.json",
	"zed":            ".config/zed/settings.json",
}

// load saves content as a client's user file, and reads it.
func (m *machine) load(client, content string) clientconfig.File {
	m.t.Helper()
	file, err := clientconfig.Load(m.Env, m.write(userFiles[client], content), client)
	must(m.t, err)
	return file
}

// entry reads a file in which the server "s" has these settings.
func (m *machine) entry(client, settings string) clientconfig.Entry {
	m.t.Helper()
	entry, found := m.load(client, fileWith(client, settings)).Entry("s")
	if !found {
		m.t.Fatalf("%s finds no entry in %s", client, fileWith(client, settings))
	}
	return entry
}

// fileWith is a client's file with the server "s", and a sound one called "fine" behind it.
func fileWith(client, settings string) string {
	key := "mcpServers"
	switch client {
	case "codex":
		return "[mcp_servers.s]\n" + settings + "\n\n[mcp_servers.fine]\n" + soundSettings(client) + "\n"
	case "mcpproxy":
		return fmt.Sprintf("{\"mcpServers\": [\n  {\"name\": \"s\", %s},\n  {\"name\": \"fine\", %s}\n]}\n", settings, soundSettings(client))
	case "vscode":
		key = "servers"
	case "zed":
		key = "context_servers"
	case "opencode":
		key = "mcp"
	}
	return fmt.Sprintf("{\n  %q: {\n    \"s\": {%s},\n    \"fine\": {%s}\n  }\n}\n", key, settings, soundSettings(client))
}

// soundSettings start "srv café" in a client's dialect.
func soundSettings(client string) string {
	switch client {
	case "codex":
		return "command = \"srv\"\nargs = [\"café\"]"
	case "opencode":
		return `"type": "local", "command": ["srv", "café"]`
	case "mcpproxy":
		return `"command": "srv", "args": ["café"], "enabled": true`
	}
	return `"command": "srv", "args": ["café"]`
}

// unmark removes the » from text, and tells where it stood.
func unmark(text string) (clean string, line, column int) {
	before, after, _ := strings.Cut(text, "»")
	return before + after, 1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
}

func allFindings(file clientconfig.File) []clientconfig.Finding {
	findings := slices.Clone(file.Findings)
	for _, entry := range file.Entries {
		findings = append(findings, entry.Findings...)
	}
	return findings
}

func commandLine(entry clientconfig.Entry) string {
	target := entry.Launch()
	return strings.Join(append([]string{target.Command}, target.Args...), "|")
}
