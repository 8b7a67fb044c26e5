package clientconfig

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const desktopFile = "claude_desktop_config.json"

func init() {
	register(&client{
		id: "claude-desktop", title: "Claude Desktop",
		places: func(l *loader) (places []place) {
			for _, folder := range DesktopFolders(l.env) {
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
				s.faultOfFile(Degraded, 0, "the packaged (MSIX) Claude Desktop reads its own copy of this file, in %s", DesktopFolders(s.env)[0])
			}
		},
	})
}

// DesktopFolders are Claude Desktop's folders. On Windows, that of an MSIX package comes first.
func DesktopFolders(env Env) []string {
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

// desktopEnvironment has the short PATH of a program that no shell started.
func desktopEnvironment(r *entryReader) environment {
	child := sdkEnvironment(r)
	if r.env.windows() {
		return child
	}
	path := []string{"/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"}
	if r.env.GOOS == "darwin" {
		path = slices.Insert(path, 1, "/opt/homebrew/bin")
	}
	child.set("PATH", strings.Join(path, ":"))
	return child
}
