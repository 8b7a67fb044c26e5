package projector

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

const schemaVersion = 2

// Each version's file holds what it adds to the one before.
var (
	//go:embed schema.sql
	schema1 string
	//go:embed schema_2.sql
	schema2 string
)

// createSchema takes the database's name and the log's identity.
var createSchema = fmt.Sprintf("BEGIN; %s %s PRAGMA user_version = %d; INSERT INTO meta VALUES (?, ?, 0, 0, 0); COMMIT", schema1, schema2, schemaVersion)

var errUnmigrated = errors.New("cannot migrate the database of an earlier release")

// migrate brings an earlier release's database up to date, in one transaction.
func (d *database) migrate() {
	if d.version == schemaVersion || d.err != nil {
		return
	}
	d.script("BEGIN IMMEDIATE")
	if d.hasSchema(d.path) && d.version == 1 { // another process may have been first
		d.script(schema2)
		d.fillListing(clause{sql: allServers + " AND status NOT NULL"})
		d.fillServerHours()
		// The new generation stops an earlier release's projector, which would leave the listing behind.
		d.script("PRAGMA user_version = 2; UPDATE meta SET generation = generation + 1")
	}
	d.script("COMMIT")
	if d.hasSchema(d.path); isUnwritable(d.err) {
		d.err = fmt.Errorf("%w: %w", errUnmigrated, d.err)
	}
}

// refuseEarlierService keeps a rebuild from migrating the database under a service that could then not go on.
func refuseEarlierService(ctx context.Context, path string) error {
	store, version := Store{path: path}, 0
	defer store.Close()
	_ = store.snapshot(ctx, func(at *session) { version = at.version }) // the rebuild meets the same trouble
	if version == 1 && datadir.Dir(filepath.Dir(path)).Held(datadir.ProjectorPart) {
		return errors.New("the service that runs has not migrated it to this release's format; restart 'mcpx serve' first")
	}
	return nil
}

// ensureListing serves a reader of a database that no projector has migrated
// yet, with a listing up to the end of its page that lasts until its query ends.
func (r *reading) ensureListing(f Filter) {
	if r.version == 1 {
		table, _, _ := strings.Cut(schema2, "ROWID;")
		r.script(strings.Replace(table, "CREATE TABLE", "CREATE TEMP TABLE", 1) + "ROWID")
		wanted := r.current(matching(clause{sql: allServers}, f), f).and("status NOT NULL ORDER BY status, proxy, name")
		r.fillListing(wanted.paged(Filter{Limit: pageEnd(f)}))
	}
}

func (s *session) fillListing(from clause) {
	ids := map[int64]Name{}
	var id int64
	var name Name
	for range s.selecting("id, proxy, name", from).each(&id, &name.Proxy, &name.Server) {
		ids[id] = name
	}
	listing := newLister(loadClasses(s))
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		loaded := s.loadServer(id)
		loaded.name = ids[id]
		listing.add(loaded)
	}
	listing.rows.flush()
}
