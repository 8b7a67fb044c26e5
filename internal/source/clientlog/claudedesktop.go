package clientlog

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() {
	register(&format{
		client: "claude-desktop", files: desktopFiles, decoder: desktopDecoder, follow: followDesktop,
		identify: func(c *configs, name, _ string) identity { return c.users(name) },
	})
}

// isNumbered reports whether name is base, or base with the number that rotation adds.
func isNumbered(name, base string) bool {
	number, ok := strings.CutPrefix(name, base)
	return ok && strings.Trim(number, "0123456789") == ""
}

func desktopFiles(env clientconfig.Env, folders *folders, only string) (files []logFile) {
	for _, root := range clientconfig.DesktopLogFolders(env) {
		own := map[string]bool{}
		for _, path := range folders.list(root) {
			name, isLog := logName(filepath.Base(path))
			if server, ok := strings.CutPrefix(name, "mcp-server-"); isLog && ok && server != "" {
				if own[server] = true; only == "" || isNumbered(server, only) {
					files = append(files, logFile{path: path, server: server})
				}
			} else if isLog && isNumbered(name, "mcp") {
				files = append(files, logFile{path: path, others: own})
			}
		}
	}
	return files
}

var (
	desktopOwnLine    = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT[\d:.]+Z) \[(?P<server>.+?)\] \[(?P<level>info|warn|error|debug)\] `)
	desktopSharedLine = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT[\d:.]+Z) \[(?P<level>\w+)\] \[(?P<server>.+?)\] `)
)

func desktopDecoder(file logFile) func(string) (line, bool) {
	prefix := desktopOwnLine
	if file.server == "" {
		prefix = desktopSharedLine
	}
	inDetail := false // within an object that the client prints over several lines
	return func(text string) (line, bool) {
		match := prefix.FindStringSubmatch(text[:min(len(text), 600)])
		if match == nil {
			if inDetail {
				inDetail = !strings.HasPrefix(text, "}") || strings.HasSuffix(text, "{")
				return line{}, false
			}
			return line{text: text}, file.server != ""
		}
		inDetail = strings.HasSuffix(text, "{")
		message, _, _ := strings.Cut(strings.TrimSuffix(text[len(match[0]):], " {"), " { metadata:")
		message, _, _ = strings.Cut(message, ` {"context":`)
		at, err := time.Parse(time.RFC3339, match[1])
		decoded := line{stamp: match[1], time: at, level: match[prefix.SubexpIndex("level")], text: message}
		// Stderr is mixed in raw, so a server could write lines in another's name.
		if server := match[prefix.SubexpIndex("server")]; file.server == "" || isNumbered(file.server, server) {
			decoded.server = server
		}
		return decoded, err == nil
	}
}

var (
	desktopMethod = regexp.MustCompile(`method"?[:=]"([\w/]+)"`)
	desktopReply  = regexp.MustCompile(`^Message from server: (?:\{(?:"jsonrpc": ?"2.0", ?|"id": ?[^,]+, ?)*"(result|error)":|id=\S+ (result|error))`)
	desktopFirst  = regexp.MustCompile(`"id": ?0[,}]|: id=0 `)
)

func followDesktop(a *attempt, l line) {
	a.transport = "stdio"
	switch text := l.text; {
	case l.stamp == "" && hasPrefix(text, "Failed to spawn process"):
		a.reword(text)
	case l.stamp == "":
		a.output(text)
	case hasPrefix(text, "Initializing server"):
		a.start()
	case hasPrefix(text, "Message from client") && !a.connected && !a.failed:
		switch match := desktopMethod.FindStringSubmatch(text); {
		case match == nil:
		case match[1] == "notifications/cancelled" && a.request != "":
			a.fail("Request timed out: the server did not answer " + a.request)
		case match[1] == "initialize", match[1] == "tools/list" && a.request == "" && a.started:
			a.request, a.started = match[1], true
		}
	case hasPrefix(text, "Message from server") && (a.awaited() || !a.failed && !a.stopping && desktopFirst.MatchString(text)):
		// A log that was rotated during a start begins with the answer.
		switch match := desktopReply.FindStringSubmatch(text); {
		case match == nil:
		case match[1]+match[2] == "result":
			a.succeed()
		case a.request != "":
			a.fail(a.request + " failed: " + strings.TrimPrefix(text, "Message from server: "))
		}
	case hasPrefix(text, "Shutting down server"):
		a.stop()
	case hasPrefix(text, "Server transport closed unexpectedly", "Server disconnected"):
		a.fail(text)
	case hasPrefix(text, "Server transport closed", "Client transport closed"):
		a.closed = true
	case l.level != "error" || hasPrefix(text, "Couldn't start"): // the latter is about a second copy
	case isStrayOutput(text):
		a.noise(text)
	case !a.connected:
		a.fail(text)
	}
}
