package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/projector"
	"github.com/mcpx-diag/mcpx/schema"
)

const hostileName = "=cmd|\x1b[2J\nfake healthy"

// folder is a data folder with a log behind it.
type folder struct {
	t   *testing.T
	dir datadir.Dir
	bus *bus.Bus
}

func (f folder) event(server string, minutesAgo int, code schema.Code) {
	e := schema.Event{ID: bus.NewID(), Time: time.Now().Add(-time.Duration(minutesAgo) * time.Minute), Proxy: "edge one", Server: server, Kind: schema.KindOK}
	if entry, known := schema.Get(code); known {
		e.Kind, e.Code, e.Message = schema.KindFailure, code, "gave up after 12 tries"
		e.Cause, e.Evidence, e.FixSteps = entry.UserMessage, "the deciding line", entry.FixSteps
	}
	testrig.Must(f.t, f.bus.PublishAll(f.t.Context(), []bus.Outgoing{tables.Message(e)}))
}

func (f folder) note(subject string, body any) {
	_, err := f.bus.Publish(f.t.Context(), subject, body)
	testrig.Must(f.t, err)
}

func (f folder) project() {
	testrig.Must(f.t, projector.Rebuild(f.t.Context(), f.dir.Database(), f.bus, projector.Options{}))
}

func newFolder(t *testing.T) folder {
	t.Parallel()
	f := folder{t, datadir.Dir(t.TempDir()), testrig.Bus(t)}
	f.event("files", 90, schema.STDIOSpawnEACCES)
	f.event("files", 80, "")
	f.note(bus.FixResult.Subject("edge one", "files"), bus.FixEnded{
		ID: "fix-1", Time: time.Now().Add(-80 * time.Minute), DurationMS: 60_000, Asker: "ann", FixerKey: "stdio_make_executable",
		Code: schema.STDIOSpawnEACCES, Mode: "execute", Outcome: "success", Changed: []string{"set the run bit"},
	})
	f.event("github", 30, schema.STDIOSpawnENOENT)
	f.event("github", 20, schema.STDIOSpawnENOENT)
	f.event("notes", 15, schema.STDIOSpawnENOENT)
	f.event(hostileName, 10, schema.UnknownUnclassified)
	f.note(bus.Mute.Subject("edge one", "github"), bus.Muted{ID: "1", UntilRecovered: true})
	f.note(bus.Rejected.Subject("edge one"), schema.Rejected{ID: "1", Reason: "not a JSON object", Start: "hello"})
	f.project()
	return f
}

func (f folder) start(ctx context.Context, stdout, stderr io.Writer, args ...string) error {
	root := newRoot()
	root.SetArgs(append(args, "--data", string(f.dir)))
	root.SetOut(stdout)
	root.SetErr(stderr)
	return root.ExecuteContext(ctx)
}

func (f folder) report(args ...string) (stdout, stderr string) {
	f.t.Helper()
	var out, notes bytes.Buffer
	testrig.Must(f.t, f.start(f.t.Context(), &out, &notes, args...))
	return out.String(), notes.String()
}

var everyReport = []string{
	"servers", "events", "codes", "codes --unknown", "incidents", "incidents --availability", "incidents --groups",
	"fixes", "fixes --rates", "rejected", "show github",
}

func TestTablesSayWhatHappened(t *testing.T) {
	f := newFolder(t)
	for args, pattern := range map[string]string{
		"":                         `(?s)github +failing +muted +MCPX_STDIO_SPAWN_ENOENT .* files +healthy.*2 × MCPX_STDIO_SPAWN_ENOENT since`,
		"events --server github":   `github +muted +failure +MCPX_STDIO_SPAWN_ENOENT +gave up`,
		"codes --code stdio_*":     `ENOENT +error +3 +2 .*\nMCPX_STDIO_SPAWN_EACCES +error +1 +1 .*\n$`,
		"codes --unknown":          `1 +1 .* gave up after <n> tries`,
		"incidents":                `(?s)github +muted, open +2 .* 10m0s +edge one +files +1 +MCPX_STDIO_SPAWN_EACCES +stdio_make_executable`,
		"incidents --availability": `files +88\.\d+% +1 +10m0s`,
		"incidents --groups":       `github \(edge one\), notes \(edge one\)`,
		"fixes":                    `(?s)fix-1 .* ann +stdio_make_executable +execute +success +yes +set the run bit.*stdio_make_executable +1 +1 +100%`,
		"rejected":                 `not a JSON object +hello`,
		"show github":              `(?s)the deciding line.*Muted +until it recovers.*mcpx fix github --proxy 'edge one' --key stdio_absolute_command --data .*failure ×2`,
		"show files":               `(?s)healthy.*Timeline.*fix +stdio_make_executable +success, asked by ann`,
	} {
		if got, _ := f.report(strings.Fields(args)...); !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%q does not match %s:\n%s", args, pattern, got)
		}
	}
}

func TestEveryReportHasEveryFormat(t *testing.T) {
	f := newFolder(t)
	for _, args := range everyReport {
		table, _ := f.report(strings.Fields(args)...)
		asJSON, _ := f.report(strings.Fields(args + " -o json")...)
		asCSV, _ := f.report(strings.Fields(args + " -o csv")...)
		var rows []map[string]any
		testrig.Must(t, json.Unmarshal([]byte(asJSON), &rows))
		records, err := csv.NewReader(strings.NewReader(asCSV)).ReadAll()
		if err != nil || len(rows) == 0 || len(records) != len(rows)+1 {
			t.Errorf("%s: %d rows of JSON, %d of CSV, %v", args, len(rows), len(records), err)
		}
		if strings.Contains(table+asJSON+asCSV, "\x1b") || strings.Contains(table, "\nfake") || strings.Contains(asCSV, `"=cmd`) {
			t.Errorf("%s lets a name be more than text:\n%s\n%s", args, table, asCSV)
		}
	}
	if got, _ := f.report("events", "--server", "github", "-o", "json"); strings.Count(got, `"muted": true`) != 2 {
		t.Errorf("the events do not say that their server is muted:\n%s", got)
	}
}

type terminal struct{ bytes.Buffer }

func (*terminal) Screen() render.Screen { return render.Screen{Width: 80, Height: 24} }

func TestEveryReportFitsATerminal(t *testing.T) {
	f := newFolder(t)
	for _, args := range everyReport {
		var out terminal
		testrig.Must(t, f.start(t.Context(), &out, io.Discard, strings.Fields(args)...))
		for line := range strings.SplitSeq(out.String(), "\n") {
			if toPaste := strings.HasPrefix(line, "       ") && args == "show github"; len([]rune(line)) > 80 && !toPaste {
				t.Errorf("%s: %q is too wide", args, line)
			}
		}
	}
}

func TestAnEmptyReportSaysWhy(t *testing.T) {
	f := newFolder(t)
	unused := folder{t: t, dir: datadir.Dir(f.dir.Path("unused"))}
	lost := folder{t: t, dir: datadir.Dir(t.TempDir())}
	testrig.Must(t, os.Mkdir(lost.dir.Log(), 0o700))
	for _, c := range []struct {
		folder     folder
		args, note string
	}{
		{unused, "servers", "'mcpx doctor'"},
		{lost, "events", "'mcpx rebuild'"},
		{f, "events --server git", `did you mean "github"?`},
		{f, "codes --proxy far", `no proxy named "far"`},
		{f, "servers --status needs-user", "No servers match"},
		{f, "fixes --since 5m", "No fixes match"},
	} {
		if stdout, stderr := c.folder.report(strings.Fields(c.args + " -o json")...); stdout != "[]\n" || !strings.Contains(stderr, c.note) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s printed %q and %q", c.args, stdout, stderr)
		}
	}
}

func TestANarrowTerminalStillSaysWhatWhyAndSinceWhen(t *testing.T) {
	var out terminal
	var notes bytes.Buffer
	testrig.Must(t, newFolder(t).start(t.Context(), &out, &notes, "--server", "notes"))
	entry, _ := schema.Get(schema.STDIOSpawnENOENT)
	if !regexp.MustCompile(`notes +failing +MCPX_STDIO_SPAWN_ENOENT +1\dm ago.*\n  `+regexp.QuoteMeta(entry.UserMessage[:20])).Match(out.Bytes()) ||
		!strings.Contains(notes.String(), "1 failing.") {
		t.Errorf("got\n%s%s", &out, &notes)
	}
}

func TestWrongUseGetsOneLine(t *testing.T) {
	f := newFolder(t)
	for args, problem := range map[string]string{
		"show nothing":        `no server named "nothing"`,
		"--code MCPX_NOTHING": "unknown code",
		"github":              "mcpx-report show github",
		"incidnets":           `did you mean "incidents"`,
		"--code [":            "no code matches",
		"--status broken":     "use failing, needs_user",
		"--since lately":      "such as 90m",
		"--limit -1":          "0 for all",
		"--token x":           "go with --url",
		"rejected --server x": "has no server",
	} {
		var out bytes.Buffer
		if err := f.start(t.Context(), &out, &out, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), problem) || strings.Contains(err.Error(), "\n") || out.Len() > 0 {
			t.Errorf("%s: %v, and printed %q", args, err, &out)
		}
	}
}

func TestHistoryIsLimitedAndSaysSo(t *testing.T) {
	f := newFolder(t)
	for range historyLimit {
		f.event("busy", 1, "")
	}
	f.project()
	for args, want := range map[string]int{"events": historyLimit, "events --limit 3": 3, "events --limit 0": historyLimit + 6} {
		stdout, stderr := f.report(strings.Fields(args)...)
		if rows := strings.Count(stdout, "\n") - 1; rows != want || strings.Contains(stderr, "--limit 0") != (args == "events") {
			t.Errorf("%s has %d rows, and notes %q", args, rows, stderr)
		}
	}
}

func TestWatchPrintsEachChange(t *testing.T) {
	f := newFolder(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	frames, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- f.start(ctx, out, io.Discard, "--watch", "--server", "github", "-o", "json")
		_ = out.Close()
	}()
	decoder := json.NewDecoder(frames)
	next := func() string {
		var rows []struct{ Status string }
		testrig.Must(t, decoder.Decode(&rows))
		return rows[0].Status
	}
	before := next()
	f.event("github", 0, "")
	f.project()
	if after := next(); before != "failing" || after != "healthy" {
		t.Errorf("saw %s, then %s", before, after)
	}
	interrupt()
	_, _ = io.Copy(io.Discard, frames)
	testrig.Must(t, testrig.Receive(t, "the watch to end", ended))
}
