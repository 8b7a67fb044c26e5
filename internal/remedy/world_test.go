//go:build unix

package remedy

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

// world is a scratch home with one config file, whose PATH is only its own bin folder.
type world struct {
	*testrig.Home
	t      *testing.T
	engine *Engine
	// Fake is a real MCP server.
	Fake        string
	path, proxy string
	spoiler     string
}

type object = map[string]any

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Home: testrig.NewHome(t), t: t, Fake: testrig.Binary(t, fakemcp.Program), spoiler: filepath.Join(t.TempDir(), "spoiled")}
	w.engine = &Engine{Dir: w.Data, Timeout: testrig.Patience, Env: clientconfig.Env{
		Home: w.Dir, WorkDir: w.WorkDir, GOOS: "linux", Machine: "test", Data: w.Data, Root: w.in("root"),
		Environ: []string{"HOME=" + w.Dir, "PATH=" + w.in("path")},
	}}
	testrig.Must(t, w.Data.Create())
	return w
}

// in is a path in the home folder. The project is "project".
func (w *world) in(path string) string { return filepath.Join(w.Dir, path) }

func (w *world) setenv(name, value string) {
	w.engine.Env.Environ = append(w.engine.Env.Environ, name+"="+value)
}

// config writes a client's file, and notes and approves it as 'doctor --config' does.
func (w *world) config(path, text string) {
	w.t.Helper()
	w.path = w.WriteFile(w.in(path), text, 0o640)
	file, err := clientconfig.Load(w.engine.Env, w.path, "")
	testrig.Must(w.t, err)
	_, err = clientconfig.Note(w.Data, []clientconfig.File{file})
	testrig.Must(w.t, err)
	testrig.Must(w.t, doctor.Approve(w.Data, file.Entries...))
	w.proxy = file.Proxy
}

// servers writes the project's .mcp.json.
func (w *world) servers(entries object) {
	w.t.Helper()
	text, err := json.MarshalIndent(object{"mcpServers": entries}, "", "\t")
	testrig.Must(w.t, err)
	w.config("project/.mcp.json", string(text)+"\n")
}

// stdio makes "s" the only server.
func (w *world) stdio(command string, args ...string) {
	w.t.Helper()
	w.servers(object{"s": object{"command": command, "args": append([]string{}, args...)}})
}

// FakeArgs make Fake end without a word once the world is spoiled.
func (w *world) FakeArgs() []string { return []string{"-fail-if", w.spoiler} }

func (w *world) spoil() { w.WriteFile(w.spoiler, "", 0o600) }

// serve is a shell's line that becomes the server.
func (w *world) serve() string { return fmt.Sprintf("exec '%s' -fail-if '%s'\n", w.Fake, w.spoiler) }

func (w *world) script(path, body string) string {
	return w.WriteFile(w.in(path), "#!/bin/sh\n"+body, 0o755)
}

func (w *world) link(target, path string) string {
	testrig.Must(w.t, os.MkdirAll(filepath.Dir(w.in(path)), 0o755))
	testrig.Must(w.t, os.Symlink(target, w.in(path)))
	return w.in(path)
}

// site serves handler until the world is spoiled.
func (w *world) site(handler http.Handler) string {
	site := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if exists(w.spoiler) {
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		handler.ServeHTTP(rw, r)
	}))
	w.t.Cleanup(site.Close)
	return site.URL
}

// files is the mode and content of every file outside the data folder.
func (w *world) files() string {
	w.t.Helper()
	var listing strings.Builder
	testrig.Must(w.t, filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if path == string(w.Data) {
			return fs.SkipDir
		} else if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, _ := entry.Info()
		content, err := os.ReadFile(path)
		fmt.Fprintf(&listing, "%s %s %q\n", path, info.Mode(), content)
		return err
	}))
	return listing.String()
}

func (w *world) read() string {
	content, err := os.ReadFile(w.path)
	testrig.Must(w.t, err)
	return string(content)
}

func (w *world) request(server, mode string) fixer.FixRequest {
	return fixer.FixRequest{ID: bus.NewID(), Proxy: w.proxy, ServerID: server, Asker: "test", Mode: mode}
}

// want runs a remedy, and fails the test on any other outcome.
func (w *world) want(outcome string, r Remedy, req fixer.FixRequest) fixer.FixResult {
	w.t.Helper()
	result, err := w.engine.fix(w.t.Context(), r, req)
	if err != nil || result.Outcome != outcome {
		w.t.Fatalf("%s of %s: want %s, got %+v, %v", req.Mode, r.Key, outcome, result, err)
	}
	return result
}

func (w *world) undo(outcome string, done fixer.FixRequest) fixer.FixResult {
	w.t.Helper()
	req := w.request(done.ServerID, fixer.ModeExecute)
	req.UndoOf = done.ID
	result, err := w.engine.undo(w.t.Context(), req)
	if err != nil || result.Outcome != outcome {
		w.t.Fatalf("undo: want %s, got %+v, %v", outcome, result, err)
	}
	return result
}

func (w *world) unchanged(when, before string) {
	w.t.Helper()
	if now := w.files(); now != before {
		w.t.Fatalf("%s, the files are\n%s\nand not\n%s", when, now, before)
	}
}

// impatient is for a case whose fault is a time-out.
func (w *world) impatient() { w.engine.Timeout = 0 }

func traceback(last string) string {
	return "printf '%s\\n' 'Traceback (most recent call last):' '  File \"/srv/app.py\", line 3, in <module>' \"" + last + "\" >&2; exit 1"
}

func has(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}
