package projector

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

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
	old.script("DROP TABLE listing; DROP TABLE server_hours; DROP INDEX fixes_ended; DROP INDEX fixes_executed; PRAGMA user_version = 1")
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
