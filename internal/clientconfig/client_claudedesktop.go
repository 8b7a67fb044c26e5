package clientconfig

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const desktopFile = "claude_desktop_config.json"

func init() {
	register(&client{
		id: "claude-desktop", title: "Claude Desktop",
		places: func(l *loader) (places []place) {
			for _, folder := range desktopFolders(l.env) {
				places = append(places, alternative(filepath.Join(folder, desktopFile), "unpackaged"))
			}
			return places
		},
		paths:       []string{desktopFile},
		serversKey:  "mcpServers",
		dialect:     dialect{envKey: "env", timeout: time.Minute},
		environment: desktopEnvironment,
		startsIn: func(r *entryReader) string {
			if r.env.windows() {
				return r.env.Home
			}
			return "/"
		},
		prepare: func(s *source) {
			if s.variant == "unpackaged" && holdsEntries(s.doc.Root.Get(s.serversKey)) {
				s.faultOfFile(Degraded, 0, "the packaged (MSIX) Claude Desktop reads its own copy of this file, in %s", desktopFolders(s.env)[0])
			}
		},
	})
}

// desktopFolders are Claude Desktop's folders. On Windows, that of an MSIX package comes first.
func desktopFolders(env Env) []string {
	var packaged []string
	if env.windows() {
		for _, folder := range subfolders(filepath.Join(env.Folder("LOCALAPPDATA", "AppData/Local"), "Packages")) {
			if strings.HasPrefix(filepath.Base(folder), "Claude_") && packaged == nil {
				packaged = append(packaged, filepath.Join(folder, "LocalCache", "Roaming", "Claude"))
			}
		}
	}
	return append(packaged, env.InAppData("Claude"))
}

// DesktopLogFolders are where Claude Desktop writes its logs.
func DesktopLogFolders(env Env) (folders []string) {
	if env.GOOS == "darwin" {
		return []string{env.InHome("Library/Logs/Claude")}
	}
	for _, folder := range desktopFolders(env) {
		folders = append(folders, filepath.Join(folder, "logs"))
	}
	return folders
}

// desktopEnvironment has the PATH that Claude Desktop last logged, or else the
// short one of a program that no shell started.
func desktopEnvironment(r *entryReader) environment {
	child := sdkEnvironment(r)
	if r.env.windows() {
		return child
	}
	path := loggedDesktopPath(r)
	if path == nil {
		path = []string{"/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"}
		if r.env.GOOS == "darwin" {
			path = slices.Insert(path, 1, "/opt/homebrew/bin")
		}
	}
	child.set("PATH", strings.Join(path, ":"))
	return child
}

var (
	desktopPathList = regexp.MustCompile(`(?m)^\S+Z \[.*\] Using MCP server command: .*\{\r?\n(?:[ \t].*\n)*?[ \t]+paths: \[([^\]]*)`)
	quotedFolder    = regexp.MustCompile(`'(/[^':]*)'`)
)

// loggedDesktopPath reads the end of the server's log. Claude Desktop adds the
// folders of version managers that it finds, which no fixed list could know.
func loggedDesktopPath(r *entryReader) (path []string) {
	if r.env.Home == "" || strings.ContainsAny(r.entry.Name, `/\`) {
		return nil
	}
	log := readEnd(filepath.Join(DesktopLogFolders(r.env)[0], "mcp-server-"+r.entry.Name+".log"), 1<<20)
	last := bytes.LastIndex(log, []byte("] Using MCP server command: "))
	if last < 0 {
		return nil
	}
	if list := desktopPathList.FindSubmatch(log[bytes.LastIndexByte(log[:last], '\n')+1:]); list != nil {
		for _, folder := range quotedFolder.FindAllSubmatch(list[1], -1) {
			path = append(path, string(folder[1]))
		}
	}
	return path
}
