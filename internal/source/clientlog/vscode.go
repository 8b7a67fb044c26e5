package clientlog

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() {
	register(&format{
		client: "vscode", files: vscodeFiles, follow: followVSCode, identify: identifyVSCode,
		decoder: func(logFile) func(string) (line, bool) { return decodeEditorLine },
	})
}

const vscodeInsiders = "Code - Insiders"

func vscodeFiles(env clientconfig.Env, folders *folders, only string) (files []logFile) {
	for _, product := range []string{"Code", vscodeInsiders} {
		for _, launch := range folders.list(env.InAppData(product + "/logs")) {
			for _, window := range folders.list(launch) {
				if !strings.HasPrefix(filepath.Base(window), "window") {
					continue
				}
				for _, path := range folders.list(window) {
					name, isLog := logName(filepath.Base(path))
					if id, ok := strings.CutPrefix(name, "mcpServer."); isLog && ok && id != "" && strings.HasSuffix(id, fileSafe(only)) {
						files = append(files, logFile{path: path, server: id, folder: product})
					}
				}
			}
		}
	}
	return files
}

// fileSafe drops what VS Code leaves out of a file's name.
var fileSafe = strings.NewReplacer(`\`, "", "/", "", ":", "", "*", "", "?", "", `"`, "", "<", "", ">", "", "|", "").Replace

var vscodeSource = regexp.MustCompile(`^(?:mcp\.config\.(usr\w+|ws\d*)|(workspace-dot-mcp)\.\d+)\.(.+)$`)

func identifyVSCode(c *configs, id, product string) identity {
	match := vscodeSource.FindStringSubmatch(id)
	if match == nil {
		return c.users(id) // an extension's
	}
	inProject := !strings.HasPrefix(match[1], "usr")
	found := pick(c.everywhere(), func(known identity) bool {
		return fileSafe(known.name) == match[3] && (known.project != "") == inProject && strings.HasSuffix(known.proxy, "@dot-mcp") == (match[2] != "")
	})
	if own := pick(found, func(known identity) bool { return strings.HasSuffix(known.proxy, "@insiders") }); product == vscodeInsiders && len(own) > 0 {
		return own[0]
	}
	switch {
	case len(found) == 1 || len(found) > 1 && !inProject:
		return found[0]
	case inProject:
		return c.unplaced(match[3], "workspace")
	}
	return c.users(match[3])
}

// VS Code never gives up on a start, and notes every five seconds that it waits.
// So many notices make a hang: by themselves, or when the user stops the server.
const vscodeHang, vscodeHangStopped = 6, 3

func hangOf(a *attempt) string {
	return fmt.Sprintf("Request timed out: the server did not answer initialize within %d s", 5*a.waits)
}

func followVSCode(a *attempt, l line) {
	switch text := l.text; {
	case l.stamp == "":
		a.output(text)
	case hasPrefix(text, "[server stderr]"):
		a.output(strings.TrimPrefix(strings.TrimPrefix(text, "[server stderr]"), " "))
	case hasPrefix(text, "Connection state: Starting", "Starting server "):
		if !a.awaited() || a.stopping {
			a.start()
		}
	case hasPrefix(text, "Discovered "):
		a.waits = 0
		a.succeed()
	case hasPrefix(text, "Waiting for server to respond to `initialize`"):
		if a.waits++; a.waits == vscodeHang {
			a.fail(hangOf(a))
		}
	case hasPrefix(text, "Connection state: Error"):
		if a.waits >= vscodeHang { // it was slow, and this is how it ended
			a.release()
			a.failed, a.waits = false, 0
		}
		a.fail(strings.TrimSpace(strings.TrimPrefix(text, "Connection state: Error")))
	case hasPrefix(text, "Server exited before responding"):
		a.fail(text)
	case hasPrefix(text, "Stopping server"):
		if a.awaited() && a.waits >= vscodeHangStopped {
			a.fail(hangOf(a))
		}
		a.stop()
	case hasPrefix(text, "Connection state: Stopped") && a.awaited():
		a.fail("Server exited before responding to `initialize` request")
	case hasPrefix(text, "Connection state: Stopped"):
		a.stop()
	case hasPrefix(text, "Failed to parse message"):
		a.noise(text)
	}
}
