package projector

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestTheFirstFormatReadsTheSameBeforeAndAfterItsMigration(t *testing.T) {
	t.Parallel()
	current, earlier := filepath.Join(t.TempDir(), "current.db"), filepath.Join(t.TempDir(), "earlier.db")
	fillWith(t, current, tables.Fleet{Servers: 3 * fewServers, Events: 6000, Span: 4 * time.Hour})
	source := must(openDatabase(current, "log", privateJournal))
	source.script("VACUUM INTO ?", earlier)
	source.close()
	old := must(openDatabase(earlier, "log", sharedJournal))
	defer old.close()
	old.script(undoSecondFormat)
	testrig.Must(t, old.err)
	oldWriter := newWriter(old, slog.New(slog.DiscardHandler), 0)

	expected, got := must(OpenStore(current)), must(OpenStore(earlier))
	defer expected.Close()
	defer got.Close()
	compare := func() {
		t.Helper()
		want(t, "", must(tables.Diff(t.Context(), expected, got)))
		many := Filter{Status: schema.StatusFailing}
		want(t, "true", len(must(got.Servers(t.Context(), many))) > fewServers)
		want(t, fmt.Sprint(must(expected.Trend(t.Context(), many, time.Hour))), must(got.Trend(t.Context(), many, time.Hour)))
	}
	compare()
	migrated := must(openDatabase(earlier, "log", sharedJournal))
	defer migrated.close()
	want(t, "2", migrated.version)
	compare()
	oldWriter.checkCurrent()
	want(t, errReplaced.Error(), oldWriter.err)
}

// asFirstFormat stops the projector, and takes from its database what later formats added.
func (r *rig) asFirstFormat() {
	r.stop()
	r.tamper(undoSecondFormat)
}

const undoSecondFormat = "DROP TABLE listing; DROP TABLE server_hours; DROP INDEX fixes_ended; DROP INDEX fixes_executed; PRAGMA user_version = 1"

func TestARebuildDoesNotMigrateUnderARunningService(t *testing.T) {
	r := newRig(t)
	r.project(failure("git", 1, missing))
	r.asFirstFormat()
	lock := must(datadir.Dir(filepath.Dir(r.path)).TryLockPart(datadir.ProjectorPart))
	want(t, "true", strings.Contains(fmt.Sprint(Rebuild(t.Context(), r.path, r.bus, Options{})), "restart 'mcpx serve'"))
	lock.Release()
	testrig.Must(t, Rebuild(t.Context(), r.path, r.bus, Options{}))
	want(t, string(missing), r.server("git").Code)
}

func TestServersAreRankedByTodaysCatalog(t *testing.T) {
	r := newRig(t)
	r.project(failure("a", 1, expired), ok("b", 1), failure("c", 1, missing))
	r.stop()
	r.tamper("UPDATE states SET status = 5 WHERE status = 0; UPDATE listing SET status = 5 WHERE status = 0")
	r.start().project(failure("c", 2, missing))
	want(t, "[c a b]", each(must(r.store.Servers(t.Context(), Filter{})), func(s Server) string { return s.Server }))
}

func TestALongFailureIsListedWholeAndStoredOnce(t *testing.T) {
	r := newRig(t)
	long := failure("git", 1, missing)
	long.Message, long.Evidence = strings.Repeat("it broke ", 300), "the line"
	r.project(long)
	want(t, "true the line", r.server("git").LastError == long.Message, r.server("git").Evidence)
	want(t, "true", must(read(t.Context(), r.store, func(at *reading) int64 { return at.number("SELECT length(summary) FROM listing") })) < longestFailure)
}

func TestADamagedListingIsToldAsSuch(t *testing.T) {
	r := newRig(t)
	r.project(ok("git", 1))
	for _, blob := range []string{"NULL", "x''", "x'7f'"} {
		r.tamper("UPDATE listing SET summary = " + blob)
		_, err := r.store.Servers(t.Context(), Filter{})
		want(t, "true", strings.Contains(fmt.Sprint(err), "mcpx rebuild"))
	}
}
