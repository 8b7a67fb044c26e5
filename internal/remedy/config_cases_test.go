//go:build unix

package remedy

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/internal/textfile"
)

func init() { cases = append(append(cases, configCases...), dockerCases...) }

// dialect writes a config in which FAKE and ARGS stand for a working server, and URL for a remote one.
func (w *world) dialect(path, text string) {
	w.config(path, w.filled(text))
}

func (w *world) filled(text string) string {
	address := ""
	if strings.Contains(text, "URL") {
		address = w.site(fakemcp.Server{}.Streamable("/mcp")) + "/mcp"
	}
	return strings.NewReplacer("FAKE", w.Fake, "ARGS", `"-fail-if", "`+w.spoiler+`"`, "URL", address).Replace(text)
}

func configCase(key, name, server, path, text string, writes ...string) testCase {
	return testCase{key: key, name: name, server: server, writes: writes, broken: func(w *world) { w.dialect(path, text) }}
}

const (
	wholeFile  = clientconfig.FileServer
	claudeFile = "project/.mcp.json"
)

var configCases = []testCase{
	configCase("config_repair_syntax", "BOM, comma and quotes", wholeFile, claudeFile,
		"\uFEFF{\r\n\t“mcpServers”: {\r\n\t\t\"s\": {\"command\": \"FAKE\"},\r\n\t}\r\n}", "{\r\n\t\"mcpServers\": {\r\n", "\"}\r\n\t}"),
	configCase("config_repair_syntax", "comments that the client accepts stay", wholeFile, ".gemini/settings.json",
		"{ // mine\n\"mcpServers\": {\"s\": {\"command\": \"FAKE\",}}}", "// mine"),
	{key: "config_repair_syntax", name: "UTF-16", server: wholeFile, writes: []string{`{"mcpServers"`}, broken: func(w *world) {
		w.config(claudeFile, string(textfile.Encoding{UTF16: true, BOM: true}.Encode([]byte(w.filled(`{"mcpServers": {"s": {"command": "FAKE"}}}`)))))
	}},
	configCase("config_rewrite_entry", "another client's top key", wholeFile, claudeFile,
		`{"servers": {"s": {"command": "FAKE"}}}`, `{"mcpServers": {"s"`),
	configCase("config_rewrite_entry", "URL without type", "s", claudeFile,
		`{"mcpServers": {"s": {"serverUrl": "URL"}}}`, `{"url": "http`, `"type": "http"`),
	configCase("config_rewrite_entry", "Claude's entry in OpenCode", "s", "project/opencode.json",
		`{"mcp": {"s": {"type": "stdio", "command": "FAKE", "args": [ARGS], "env": {"A": "b"}}}}`, `"type": "local", "command": ["`, `"environment": {"A"`),
	configCase("config_migrate_deprecated", "Gemini's httpUrl", "s", ".gemini/settings.json",
		`{"mcpServers": {"s": {"httpUrl": "URL"}}}`, `{"url": "http`, `"type": "http"`),
	configCase("config_migrate_deprecated", "Zed's command object", "s", ".config/zed/settings.json",
		`{"context_servers": {"s": {"source": "custom", "command": {"path": "FAKE", "args": [ARGS]}}}}`, `{"s": {"command": "/`),
}

func dockerCase(name, writes string, flags ...string) testCase {
	return testCase{key: "docker_repair_flags", name: name, writes: []string{writes}, broken: func(w *world) {
		testrig.Must(w.t, os.MkdirAll(w.in("path"), 0o755))
		testrig.Must(w.t, os.Symlink(testrig.Binary(w.t, "./internal/testrig/fakedocker"), w.in("path/docker")))
		w.dialect(claudeFile, `{"mcpServers": {"s": {"command": "docker", "args": ["run", "`+strings.Join(flags, `", "`)+`", "FAKE", ARGS]}}}`)
	}}
}

var dockerCases = []testCase{
	dockerCase("terminal", `["run", "-i", "--name", "kept", "/`, "-it", "--name", "kept"),
	dockerCase("detached, no stdin", `["run", "-i", "-e", "A", "/`, "-d", "-e", "A"),
	dockerCase("name in use", `["run", "--rm", "-i", "/`, "-i", "--name", "taken"),
}

func TestAnUnsureMistakeIsLeftToItsAuthor(t *testing.T) {
	for name, c := range map[string]struct{ key, server, text string }{
		"cut off":         {"config_repair_syntax", wholeFile, `{"mcpServers": {"s": {"command": "FAKE", "args": ["a"`},
		"two values":      {"config_repair_syntax", wholeFile, `{"mcpServers": {}} {"mcpServers": {"s": {"command": "FAKE"}}}`},
		"which brace":     {"config_repair_syntax", wholeFile, `{"mcpServers": {"a": {"command": "FAKE", "b": {"command": "FAKE"}}}`},
		"no command":      {"config_rewrite_entry", "s", `{"mcpServers": {"s": {"args": []}}}`},
		"an unknown type": {"config_rewrite_entry", "s", `{"mcpServers": {"s": {"type": "grpc", "url": "http://127.0.0.1:1"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.dialect(claudeFile, c.text)
			before := w.files()
			if result := w.want(fixer.OutcomeBlocked, remedies[c.key], w.request(c.server, fixer.ModeExecute)); !has(result.FailureMsg, "by hand", ".mcp.json") {
				t.Errorf("got %+v", result)
			}
			w.unchanged("after a refusal", before)
		})
	}
}
