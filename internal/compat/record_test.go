//go:build unix

package compat

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

// The files of a release's folder.
const (
	dataFile     = "data.zip"
	laptopFile   = "laptop.zip"
	backupFile   = "backup.zip"
	expectedFile = "expected.json"
	promisesFile = "api.txt"
)

// expected is what a release said of its own data folder.
type expected struct {
	// Secret is that of the folder's token "reader", and opens nothing else.
	Secret string `json:"secret"`
	// FixID names the fix that laptopFile can undo.
	FixID   string           `json:"fix_id"`
	Reports map[string][]row `json:"reports"`
}

type row = map[string]any

const machineRecord = `{"v":1,"data":{"name":"sample"}}`

// trimmedEvents end up in a checkpoint, and keptEvents stay in the log.
const trimmedEvents = `{"id":"1","time":"2020-01-01T10:00:00Z","server":"notes","message":"spawn notes-mcp ENOENT"}
{"id":"2","time":"2020-01-01T10:05:00Z","server":"wiki","transport":"http","http_status":503}`

const keptEvents = `{"id":"3","time":"2020-01-01T11:00:00Z","server":"wiki","kind":"ok"}
{"id":"4","time":"2020-01-01T12:00:00Z","server":"wiki","transport":"http","http_status":401,"labels":{"team":"docs"}}
{"id":"5","time":"2020-01-01T12:01:00Z","server":"maps","kind":"registered","connection":{"name":"maps","operation_count":3}}
{"id":"6","time":"2020-01-01T12:02:00Z","server":"naïve.db","exit_code":1,"stderr":"ModuleNotFoundError: No module named 'tides'"}
{"id":"7","time":"2020-01-01T12:03:00Z","server":"naïve.db","kind":"ok"}
this is no event`

// record uses today's mcpx to fill a data folder with one of everything, and saves it into folder.
func record(t *testing.T, folder string, api promises) {
	home := testrig.NewHome(t)
	home.WriteFile(home.Data.Path("machine.json"), machineRecord, 0o600)
	home.WriteFile(home.Data.Config(), "version = 1\nretention_age = 0\nstages = ['classifier', 'projector', 'api']\n", 0o600)
	service := home.Serve("--retention-age", "1s")
	home.Pipe(trimmedEvents, "emit", "--proxy", "edge").Want(0)
	log := testrig.Dial(t, service.NATSURL)
	testrig.Eventually(t, "retention to leave only checkpoints", func() bool {
		return !slices.ContainsFunc(testrig.Stored(t, log, bus.EventStream), func(m bus.Message) bool { return !bus.Checkpoint.Holds(m.Subject) })
	})
	service.Stop().Want(0)

	home.Pipe(keptEvents, "emit", "--proxy", "edge").Want(1)
	home.Run("mute", "wiki").Want(0)
	home.Run("fix", "notes").Want(1) // blocked, since no fixer serves it
	var want expected
	want.Secret = strings.TrimSpace(home.Run("token", "create", "reader", "--role", "reader").Want(0).Stdout)
	testrig.Must(t, os.MkdirAll(folder, 0o755))
	home.Run("backup", backupFile).Want(0)
	write(t, filepath.Join(folder, backupFile), read(t, filepath.Join(home.WorkDir, backupFile)))
	want.Reports = map[string][]row{}
	for _, name := range []string{"servers", "events", "incidents", "codes", "fixes", "rejected"} {
		if want.Reports[name] = report(home, name); len(want.Reports[name]) == 0 {
			t.Fatalf("the sample has no %s", name)
		}
	}

	events, err := emitter.New(emitter.Config{Proxy: "spooler", DataDir: string(home.Data), NoHeartbeat: true})
	testrig.Must(t, err)
	events.Emit(schema.Event{ID: bus.NewID(), Server: "late", Message: "spawn late-mcp EACCES"})
	testrig.Must(t, events.Close())

	want.FixID = recordLaptop(t, folder)
	text, err := json.MarshalIndent(want, "", " ")
	testrig.Must(t, err)
	write(t, filepath.Join(folder, expectedFile), append(text, '\n'))
	write(t, filepath.Join(folder, promisesFile), []byte(api.text()))
	write(t, filepath.Join(folder, dataFile), pack(t, home, func(_ string, content []byte) []byte { return content }))
}

// report leaves out what comes from the clock or from today's catalog.
func report(home *testrig.Home, name string) (rows []row) {
	home.Report(name, "--proxy", "edge", "--limit", "0", "-o", "json").Want(0).JSON(&rows)
	for _, row := range rows {
		for _, key := range []string{"stale", "flapping", "duration_seconds", "fix_steps"} {
			delete(row, key)
		}
	}
	return rows
}

// pack zips the data folder. Each file goes through edit, and is left out if that returns nil.
func pack(t *testing.T, home *testrig.Home, edit func(name string, content []byte) []byte) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	machine, _ := os.Hostname()
	testrig.Must(t, fs.WalkDir(os.DirFS(string(home.Data)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "lock") || strings.HasSuffix(name, "-shm") || name == "ballast" {
			return err
		}
		content := edit(name, read(t, home.Data.Path(name)))
		if content == nil {
			return nil
		}
		for _, private := range []string{home.Dir, testrig.Root(), os.Getenv("PATH"), `"` + machine + `"`} {
			if bytes.Contains(content, []byte(private)) {
				t.Errorf("%s tells of this machine: %s", name, private)
			}
		}
		file, err := archive.Create(name)
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}))
	testrig.Must(t, archive.Close())
	return packed.Bytes()
}

// unpack gives a new user the release's data folder.
func unpack(t *testing.T, folder string) *testrig.Home {
	home := testrig.NewHome(t)
	archive, err := zip.OpenReader(filepath.Join(folder, dataFile))
	testrig.Must(t, err)
	defer archive.Close()
	testrig.Must(t, os.CopyFS(string(home.Data), archive))
	return home
}

func read(t *testing.T, file string) []byte {
	t.Helper()
	content, err := os.ReadFile(file)
	testrig.Must(t, err)
	return content
}

func write(t *testing.T, file string, content []byte) {
	t.Helper()
	testrig.Must(t, os.WriteFile(file, content, 0o644))
}
