package clientlog

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

var claudeDesktop = format{
	client: "claude-desktop", files: desktopFiles, decoder: desktopDecoder, follow: followDesktop,
	identify: func(c *configs, name, _ string) identity { return c.users(name) },
}

func desktopFiles(env clientconfig.Env, folders *folders, only string) (files []logFile) {
	roots := []string{env.InHome("Library/Logs/Claude")}
	if env.GOOS != "darwin" {
		roots = nil
		for _, folder := range clientconfig.DesktopFolders(env) {
			roots = append(roots, filepath.Join(folder, "logs"))
		}
	}
	for _, root := range roots {
		own := map[string]bool{}
		for _, path := range folders.list(root) {
			name, isLog := logName(filepath.Base(path))
			if server, ok := strings.CutPrefix(name, "mcp-server-"); isLog && ok && server != "" {
				if own[server] = true; strings.HasPrefix(server, only) || strings.HasPrefix(only, server) {
					files = append(files, logFile{path: path, server: server})
				}
			} else if isLog && name == "mcp" {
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
		// Rotation numbers a file, which is why its name need only start with the server's.
		if server := match[prefix.SubexpIndex("server")]; file.server == "" || strings.TrimRight(file.server, "0123456789") == server {
			decoded.server = server
		}
		return decoded, err == nil
	}
}

var (
	desktopMethod = regexp.MustCompile(`method"?[:=]"([\w/]+)"`)
	desktopReply  = regexp.MustCompile(`"(result|error)":|id=\S+ (result|error)`)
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
		case match[1] == "initialize":
			a.request, a.started = match[1], true
		}
	case hasPrefix(text, "Message from server") && a.awaited():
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
	case hasPrefix(text, "Unexpected token", "Unexpected end of JSON", "Unexpected non-whitespace") || strings.Contains(text, " in JSON at position"):
		a.noise(text)
	case !a.connected:
		a.fail(text)
	}
}
