//go:build unix

package clientconfig_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/textfile"
	"github.com/mcpx-diag/mcpx/schema"
)

var changed = regexp.MustCompile(`(?s)«(.*?)→(.*?)»`)

// sides splits a text with «old→new» in it into what it is before and after an edit.
func sides(text string) (before, after string) {
	return changed.ReplaceAllString(text, "$1"), changed.ReplaceAllString(text, "$2")
}

func TestAnEditChangesNoOtherByte(t *testing.T) {
	const remote = `"url": "https://example.com"`
	for _, c := range []struct {
		client, text string
		change       clientconfig.Change
	}{
		{"vscode", "// top\n{\"servers\": {\n\t\"s\": {\n\t\t\"args\": [\n\t\t\t\"a\", // why\n«→\t\t\t\"b\",\n»\t\t],\n\t\t\"command\": \"«srv→/bin/srv»\" /* é */\n\t}\n}}", clientconfig.SetCommand("/bin/srv", []string{"a", "b"})},
		{"claude-code", fileWith("claude-code", `"command": "«srv a→srv»"«→, "args": ["a"]», "env": {}`), clientconfig.SetCommand("srv", []string{"a"})},
		{"claude-code", fileWith("claude-code", `"command": "mcpx", "args": ["wrap", "--server", "s", "--", "«srv→C:\\srv»"]`), clientconfig.SetCommand(`C:\srv`, nil)},
		{"opencode", fileWith("opencode", `"type": "local", "command": [«→"cmd", "/c", »"srv"]`), clientconfig.SetCommand("cmd", []string{"/c", "srv"})},
		{"zed", fileWith("zed", `"command": {"path": "«srv→/bin/srv»"}`), clientconfig.SetCommand("/bin/srv", nil)},
		{"mcpproxy", fileWith("mcpproxy", `"command": "srv"«→, "init_timeout": "90s"»`), clientconfig.SetTimeout(90 * time.Second)},
		{"cursor", "{\n    \"mcpServers\": {\n        \"s\": {\n            \"command\": \"srv\"«→,» // mine\n«→            \"env\": {\n                \"A\": \"b\"\n            }\n»        }\n    }\n}\n", clientconfig.SetEnv("A", "b")},
		{"cline", fileWith("cline", `"transport": {"type": "«sse→streamableHttp»", `+remote+`}`), clientconfig.SetTransport("http")},
		{"gemini-cli", fileWith("gemini-cli", `"«httpUrl→url»": "https://example.com"«→, "type": "sse"»`), clientconfig.SetTransport("sse")},
		{"windsurf", fileWith("windsurf", `"serverUrl": "https://example.com«→/mcp»"`), clientconfig.SetURL("https://example.com/mcp")},
		{"codex", fileWith("codex", "command = «'srv'→\"/bin/srv\"» # mine\nargs = [\n  'a', # why\n«→  \"b\",\n»]"), clientconfig.SetCommand("/bin/srv", []string{"a", "b"})},
		{"codex", fileWith("codex", "command = 'srv'\n\n[mcp_servers.s.env]\n  B = 'c'«→\n  A = \"b\"»"), clientconfig.SetEnv("A", "b")},
		{"codex", fileWith("codex", "command = 'srv'\nenv = { B = 'c'«→, A = \"b\"» }"), clientconfig.SetEnv("A", "b")},
		{"codex", "[mcp_servers]\ns.command = 'srv'«→\ns.startup_timeout_sec = 90»\nt.command = 'srv'\n", clientconfig.SetTimeout(90 * time.Second)},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			for _, encoding := range []textfile.Encoding{{}, {BOM: true}, {UTF16: true, BOM: true}} {
				before, after := sides(strings.ReplaceAll(c.text, "\n", lineEnd))
				content := encoding.Encode([]byte(before))
				entry, _ := newMachine(t, "linux").load(c.client, string(content)).Entry("s")
				if got, err := entry.Edit(content, c.change); string(got) != string(encoding.Encode([]byte(after))) {
					text, _ := textfile.Decode(got)
					t.Errorf("%s, %+v: %v\n got %q\nwant %q", c.client, encoding, err, text, after)
				}
			}
		}
	}
}

func TestASettingThatTheClientLacksIsRefused(t *testing.T) {
	content := fileWith("claude-desktop", `"command": "srv"`)
	entry, _ := newMachine(t, "linux").load("claude-desktop", content).Entry("s")
	for _, change := range []clientconfig.Change{clientconfig.SetTimeout(time.Minute), clientconfig.SetURL("https://example.com"), clientconfig.SetTransport("sse")} {
		if _, err := entry.Edit([]byte(content), change); !errors.Is(err, clientconfig.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	}
}

func TestMendingWritesTheClientsDialect(t *testing.T) {
	const invalid, url = schema.Code("MCPX_CONFIG_INVALID_ENTRY"), `"https://example.com/mcp"`
	in := func(client, settings string) [3]string { return [3]string{client, "s", fileWith(client, settings)} }
	for code, cases := range map[schema.Code][][3]string{
		invalid: {
			in("claude-code", `"«baseUrl→url»": `+url+`«→, "type": "http"»`),
			in("claude-code", `"url": "https://example.com/sse"«→, "type": "sse"»`),
			in("claude-code", `"«transport→type»": "«streamable_http→http»", "url": `+url),
			in("claude-code", `«"transport": {→»"type": "sse", "url": `+url+`«}→»`),
			in("claude-code", `"command": "srv", "args": «"-v 'a b'"→["-v", "a b"]», "env": {"PORT": «80→"80"»}`),
			in("claude-code", `"type": "«local→stdio»", "command": «["srv", "a"]→"srv", "args": ["a"]», "«environment→env»": {"A": "b"}`),
			in("claude-desktop", `«"type": "http", "url": `+url+`→"command": "npx", "args": ["-y", "mcp-remote", `+url+`]»`),
			in("claude-desktop", `"command": "srv", "args": ["«\"/my files\"→/my files»"]`),
			in("claude-code", `"type": "«stdio→http»", "«command→url»": `+url+`«, "args": []→»`),
			in("codex", "«command→url» = "+url),
			in("cursor", `"url": "«→http://»localhost:8000/mcp"`),
			in("cursor", `"command": "srv", "args": ["/bin/sh« →»"]`),
			in("cline", `"type": "«http→streamableHttp»", "url": `+url),
			in("codex", "«serverUrl→url» = "+url+"\n[mcp_servers.s.«headers→http_headers»]\nA = 'b'"),
			in("opencode", `"command": «"srv", "args": ["a"]→["srv", "a"], "type": "local"»`),
			{"vscode", "", "{ // mine\n  \"«mcpServers→servers»\": {\"s\": {\"command\": \"srv\"}}\n}"},
			{"codex", "", "[«mcpServers→mcp_servers».s]\ncommand = 'srv'\n[«mcpServers→mcp_servers».s.env]\n"},
			{"cursor", "", "{\n«→\t\"mcpServers\": {\n\t»\t\"s\": {\"command\": \"srv\"}\n«→\t}\n»}\n"},
			{"cursor", "", "{\n  \"mcpServers\": {\n«    \"mcpServers\": {\n  →»    \"s\": {\"command\": \"srv\"}\n«    }\n→»  }\n}\n"},
		},
		schema.ConfigDeprecatedField: {
			in("gemini-cli", `"«httpUrl→url»": `+url+`«→, "type": "http"», "trust": true`),
			in("zed", `«"source": "custom", "command": {"path"→"command"»: "srv", "args": []«}→»`),
			in("cline", `"«transportType→type»": "«http→streamableHttp»", "url": `+url),
		},
	} {
		for _, c := range cases {
			before, after := sides(c[2])
			m := newMachine(t, "linux")
			file := m.load(c[0], before)
			entry, _ := file.Entry(c[1])
			if got, _, err := file.Mend([]byte(before), entry, code); string(got) != after {
				t.Errorf("%s: %v\n got %s\nwant %s", c[0], err, got, after)
			}
			if left := allFindings(m.load(c[0], after)); len(left) > 0 {
				t.Errorf("%s: %s still has %v", c[0], after, left)
			}
		}
	}
}

func TestAPathInAnIgnoredFolderIsMadeAbsolute(t *testing.T) {
	before, after := sides(fileWith("claude-code", `"command": "srv", "args": ["-v", "«→/bin/»sh"], "cwd": "/bin"`))
	file := newMachine(t, "linux").load("claude-code", before)
	entry, _ := file.Entry("s")
	if got, _, err := file.Mend([]byte(before), entry, "MCPX_CONFIG_INVALID_ENTRY"); string(got) != after {
		t.Errorf("%v: got %s", err, got)
	}
}

func TestSyntaxIsRepairedWhereItHasOneReading(t *testing.T) {
	for _, c := range [][2]string{
		{"claude-desktop", "«\uFEFF→»{\r\n«  // mine\r\n→»  «“a”→\"a\"»: [1«,→»]«,→»\r\n}"},
		{"gemini-cli", "{ // mine\n  «a→\"a\"»: «'b'→\"b\"»«→,»\n  \"c\": «True→true»\n}"},
		{"vscode", `{"a": "C:\«→\»Users\«→\»new\«→\»", "b": "C:\«→\»temp", "c": "a\tb",}`},
		{"cursor", "{\n  \"mcpServers\": {\n    \"a\": {\n      \"command\": \"srv\"«→\n    }»,\n    \"b\": {\"command\": \"srv\"}\n  }\n}\n"},
		{"cursor", "{\n  \"mcpServers\": {}\n}«\n}→»\n"},
		{"codex", "[mcp_servers.s] # mine\ncommand = \"C:\\«→\\»Users\\«→\\»new\" # \"a\\q\"\nargs = ['a\\q', \"a\\tb\", \"D:\\«→\\»x\"]\ncwd = \"C:\\«→\\»temp\"\n"},
		{"codex", "[mcp_servers.s]\r\ncommand = 'srv'«\r→»\r\nargs = []\r«→\n»cwd = '/'\r\n"},
	} {
		before, after := sides(c[1])
		if got, mended, err := newMachine(t, "linux").load(c[0], before).RepairSyntax([]byte(before)); string(got) != after || len(mended) == 0 {
			t.Errorf("%s: %v\n got %q\nwant %q", c[0], err, got, after)
		}
	}
}
