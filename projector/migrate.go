package projector

import (
	_ "embed" // for the schema
	"fmt"
	"strings"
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

// migrate brings an earlier release's database up to date, in one transaction.
func (d *database) migrate() {
	if d.version == schemaVersion {
		return
	}
	d.script("BEGIN IMMEDIATE")
	if d.hasSchema(d.path) && d.version == 1 { // another process may have been first
		d.script(schema2)
		d.fillListing()
		d.fillServerHours()
		// The new generation stops an earlier release's projector, which would leave the listing behind.
		d.script("PRAGMA user_version = 2; UPDATE meta SET generation = generation + 1")
	}
	d.script("COMMIT")
	d.hasSchema(d.path)
}

// ensureListing serves a reader of a database that no projector has migrated
// yet, with a listing that lasts until its query ends.
func (r *reading) ensureListing() {
	if r.version == 1 {
		table, _, _ := strings.Cut(schema2, "ROWID;")
		r.script(strings.Replace(table, "CREATE TABLE", "CREATE TEMP TABLE", 1) + "ROWID")
		r.fillListing()
	}
}

func (s *session) fillListing() {
	var servers []server
	var row server
	for range s.query("SELECT id, proxy, name FROM "+allServers+" AND status NOT NULL").each(&row.id, &row.name.Proxy, &row.name.Server) {
		servers = append(servers, row)
	}
	listing := newLister(loadClasses(s))
	for _, named := range servers {
		loaded := s.loadServer(named.id)
		loaded.name = named.name
		listing.add(loaded)
	}
	listing.rows.flush()
}
