package clientlog

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() {
	register(&format{client: "cursor", files: cursorFiles, decoder: cursorDecoder, follow: followCursor, identify: identifyCursor})
}

func cursorFiles(env clientconfig.Env, folders *folders, only string) (files []logFile) {
	collect := func(folder string) {
		for _, path := range folders.list(folder) {
			name, isLog := logName(filepath.Base(path))
			id := strings.TrimPrefix(strings.TrimPrefix(name, "MCP "), "mcp-server-")
			if isLog && name == "Cursor MCP" {
				files = append(files, logFile{path: path})
			} else if isLog && id != name && hasPrefix(id, "user-", "project-", "plugin-") && strings.HasSuffix(id, only) {
				files = append(files, logFile{path: path, server: id})
			}
		}
	}
	for _, launch := range folders.list(env.InAppData("Cursor/logs")) {
		collect(launch)
		for _, window := range folders.list(launch) {
			if strings.HasPrefix(filepath.Base(window), "window") {
				collect(window)
				for _, extension := range folders.list(filepath.Join(window, "exthost")) {
					if strings.HasPrefix(filepath.Base(extension), "anysphere.") {
						collect(extension)
					}
				}
			}
		}
	}
	return files
}

// cursorShortName starts a line of the shared log of early builds: the last four characters of the name.
var cursorShortName = regexp.MustCompile(`^(.{1,4}): `)

const shortNameMark = "…"

func cursorDecoder(file logFile) func(string) (line, bool) {
	if file.server != "" {
		return decodeEditorLine
	}
	return func(text string) (line, bool) {
		decoded, ok := decodeEditorLine(text)
		match := cursorShortName.FindStringSubmatch(decoded.text)
		if !ok || decoded.stamp == "" || match == nil {
			return line{}, false
		}
		decoded.server, decoded.text = shortNameMark+match[1], decoded.text[len(match[0]):]
		return decoded, true
	}
}

var cursorProject = regexp.MustCompile(`^project-\d+-(([^-]*)-?(.*))$`)

func identifyCursor(c *configs, id, _ string) identity {
	if ending, ok := strings.CutPrefix(id, shortNameMark); ok {
		if found := pick(c.everywhere(), func(known identity) bool { return strings.HasSuffix(known.name, ending) }); len(found) == 1 {
			return found[0]
		}
	}
	match := cursorProject.FindStringSubmatch(id)
	if match == nil || match[3] == "" {
		return c.users(strings.TrimPrefix(id, "user-"))
	}
	found := pick(c.everywhere(), func(known identity) bool {
		return known.project != "" && filepath.Base(known.project)+"-"+known.name == match[1]
	})
	if len(found) == 1 {
		return found[0]
	}
	if len(found) > 1 {
		return c.unplaced(found[0].name, filepath.Base(found[0].project))
	}
	return c.unplaced(match[3], match[2])
}

var (
	cursorSuccess = regexp.MustCompile(`^Successfully connected to (\w+)|connection:connect_success|^Found \d+ tools|^CreateClient completed, connected: true`)
	transports    = map[string]string{"stdio": "stdio", "streamableHttp": "http", "sse": "sse"}
)

func followCursor(a *attempt, l line) {
	text := strings.TrimPrefix(l.text, "[V2] ")
	switch success := cursorSuccess.FindStringSubmatch(text[:min(len(text), 200)]); {
	case l.stamp == "":
		a.output(text)
	case hasPrefix(text, "Handling CreateClient action", "Starting new stdio process", "[V2 FSM] connection:connect_start"):
		if !a.awaited() { // one start is announced several times
			a.start()
		}
		if hasPrefix(text, "Starting new stdio") {
			a.transport = "stdio"
		}
	case success != nil && (!a.failed || !hasPrefix(text, "Found 0")):
		if transport := transports[success[1]]; transport != "" {
			a.transport = transport
		}
		a.succeed()
	case strings.Contains(text, "falling back to SSE"):
		a.withdraw()
		a.transport = "sse"
	case hasPrefix(text, "Connection failed", "Failed to reload client", "Error connecting to SSE server"):
		if a.held != nil && strings.Contains(text, "Connection closed") {
			return // a symptom of what is already held
		}
		a.conclude(text)
	case hasPrefix(text, "Client error for command") && isStrayOutput(text):
		a.noise(text)
	case hasPrefix(text, "Client error for command", "Client closed for command") && a.awaited():
		a.fail(text)
	case hasPrefix(text, "[V2 FSM] connection:connect_failure", "connection:connect_failure", "CreateClient completed, connected: false"):
		if !a.failed {
			a.conclude(text)
		}
	case hasPrefix(text, "Client closed for command", "Handling DeleteClient action", "Cleaning up"):
		if !a.awaited() {
			a.stop()
		}
	case l.level == "error" && !hasPrefix(text, "No server info found"):
		a.output(text)
	}
}
