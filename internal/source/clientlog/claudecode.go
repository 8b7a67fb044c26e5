package clientlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() {
	register(&format{
		client: "claude-code", files: claudeCodeFiles, decoder: claudeCodeDecoder, follow: followClaudeCode, identify: identifyClaudeCode,
		whole: func(text []byte) bool { return bytes.HasPrefix(text, []byte("{")) && json.Valid(text) },
	})
}

func claudeCodeFiles(env clientconfig.Env, folders *folders, only string) (files []logFile) {
	root := filepath.Join(env.Folder("XDG_CACHE_HOME", ".cache"), "claude-cli-nodejs")
	switch env.GOOS {
	case "darwin":
		root = env.InHome("Library/Caches/claude-cli-nodejs")
	case "windows":
		root = filepath.Join(env.Folder("LOCALAPPDATA", "AppData/Local"), "claude-cli-nodejs", "Cache")
	}
	for _, project := range folders.list(root) {
		for _, folder := range folders.list(project) {
			key, ok := strings.CutPrefix(filepath.Base(folder), "mcp-logs-")
			if !ok || key == "" || only != "" && !isKeyOf(key, only) {
				continue
			}
			for _, path := range folders.list(folder) {
				if ext := filepath.Ext(path); ext == ".jsonl" || ext == ".txt" {
					files = append(files, logFile{path: path, server: key})
				}
			}
		}
	}
	return files
}

// isKeyOf reports whether Claude Code names a server's folder key. There is no
// way back from a key, so names are encoded and compared.
func isKeyOf(key, name string) bool {
	const longest = 200 // a longer key is cut, and gets a hash
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(name)) {
		if kept := '0' <= unit && unit <= '9' || 'a' <= unit|0x20 && unit|0x20 <= 'z'; !kept {
			unit = '-'
		}
		encoded = append(encoded, byte(unit))
	}
	return key == string(encoded) || len(encoded) > longest && strings.HasPrefix(key, string(encoded[:longest])+"-")
}

func identifyClaudeCode(c *configs, key, folder string) identity {
	entries := c.entriesIn(folder)
	for _, matches := range []func(identity) bool{
		func(id identity) bool { return id.name == key },
		func(id identity) bool { return isKeyOf(key, id.name) },
	} {
		if found := pick(entries, matches); len(found) > 0 {
			return found[0]
		}
	}
	return identity{proxy: clientconfig.ProxyName(c.env, c.client, folder), name: key}
}

// claudeCodeDecoder reads JSON lines, and the indented array of older builds.
func claudeCodeDecoder(logFile) func(string) (line, bool) {
	var open string   // the record that an indented file has begun
	var folder string // the first one: a session that changes folder keeps its servers
	return func(text string) (line, bool) {
		switch text = strings.TrimSpace(text); {
		case text == "{":
			open = text
			return line{}, false
		case open != "" && text != "}" && text != "},":
			if open += text; len(open) > maxLineBytes {
				open = ""
			}
			return line{}, false
		}
		text, open = strings.TrimSuffix(open+text, ","), ""
		var record struct{ Debug, Error, Timestamp, Cwd string }
		if json.Unmarshal([]byte(text), &record) != nil {
			return line{}, false
		}
		at, err := time.Parse(time.RFC3339, record.Timestamp)
		folder = cmp.Or(folder, record.Cwd)
		decoded := line{stamp: record.Timestamp, time: at, text: cmp.Or(record.Error, record.Debug), folder: folder}
		if record.Error != "" {
			decoded.level = "error"
		}
		return decoded, err == nil
	}
}

var (
	claudeFailure   = regexp.MustCompile(`^Connection failed(?: after [^(:]*?)?( ?\(([\w-]+)\))?: `)
	claudeTransport = regexp.MustCompile(`^Successfully connected (?:\(transport: |to )(stdio|http|sse)`)
	claudeStatus    = regexp.MustCompile(`\((?:HTTP )?([45]\d\d)\)`)
)

func followClaudeCode(a *attempt, l line) {
	switch text := l.text; {
	case hasPrefix(text, "Initializing HTTP transport"):
		a.transport = "http"
	case hasPrefix(text, "SSE transport init"):
		a.transport = "sse"
	case hasPrefix(text, "Starting connection"):
		a.transport = cmp.Or(a.transport, "stdio")
		a.start()
	case hasPrefix(text, "Server stderr: "):
		a.output(strings.TrimPrefix(text, "Server stderr: "))
	case hasPrefix(text, "stderr of the stdio server before restarting it: "):
		// The restarted server's own record follows.
	case hasPrefix(text, "Successfully connected", "HTTP reconnection successful", "SSE reconnection successful"):
		if match := claudeTransport.FindStringSubmatch(text); match != nil {
			a.transport = match[1]
		}
		a.succeed()
	case hasPrefix(text, "HTTP Connection failed", "SSE Connection failed"):
		a.fail(text)
	case hasPrefix(text, "Connection failed"):
		if match := claudeFailure.FindStringSubmatch(text); match != nil {
			text = "Connection failed" + match[1] + ": " + text[len(match[0]):]
		}
		a.conclude(text)
		noteClaudeStatus(a)
		a.release()
	case hasPrefix(text, "Connection error: ") && isStrayOutput(text):
		a.noise(text)
	case l.level == "error" && a.held != nil:
		// Some builds end a refused sign-in with advice, and with no "Connection failed".
		message, _, _ := strings.Cut(text, "\n")
		a.reword(message)
		noteClaudeStatus(a)
	case hasPrefix(text, "Authentication required for", "Skipping connection (cached needs-auth)", "Token refresh failed"):
		a.reword(text)
	case hasPrefix(text, "Failed to fetch tools"):
		a.fail(text)
		a.release()
	case hasPrefix(text, "Max reconnection attempts"):
		a.conclude(text)
		a.release()
	case hasPrefix(text, "Sending SIGINT", "MCP server process exited", "Cleared connection cache"), strings.Contains(text[:min(len(text), 40)], " connection closed after"):
		a.stop()
	}
}

func noteClaudeStatus(a *attempt) {
	if a.held != nil && a.transport != "stdio" {
		if match := claudeStatus.FindStringSubmatch(a.held.Message); match != nil {
			a.held.httpStatus, _ = strconv.Atoi(match[1])
		}
	}
}
