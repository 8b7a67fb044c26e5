package projector

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

var (
	errDamaged  = errors.New("the database is damaged")
	errOtherLog = errors.New("the database was not made from this log")
	errReplaced = errors.New("the database was replaced")
)

// newerFormatError is the one trouble with a database that waiting cannot mend.
type newerFormatError struct{ error }

func openFile(path, options string) (*sql.DB, error) {
	if errNoSQLite != nil {
		return nil, errNoSQLite
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: options + "&_mutex=no"}
	return sql.Open("sqlite3", address.String())
}

// hasSchema refuses a schema that is newer than ours.
func (s *session) hasSchema(path string) bool {
	if s.version = int(s.number("PRAGMA user_version")); s.version > schemaVersion {
		s.fail(newerFormatError{datadir.NewerFormat(path, s.version, schemaVersion)})
	}
	return s.version > 0
}

// database is a file that is open for writing.
type database struct {
	*session
	path string
	pool *sql.DB
	file fs.FileInfo
	meta
}

type meta struct {
	name, logID string
	position    int64
	arrived     instant
	generation  int64
}

func (s *session) readMeta() (m meta) {
	if !s.query("SELECT name, log, position, arrived, generation FROM meta").scan(&m.name, &m.logID, &m.position, &m.arrived, &m.generation) {
		s.fail(errDamaged)
	}
	return m
}

// The journal of a database that is in use, and of one that nobody reads until it is whole.
const (
	sharedJournal  = "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 33554432"
	privateJournal = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"
)

// openDatabase creates the file if it is missing.
func openDatabase(path, logID, journal string) (*database, error) {
	file, err := ensureFile(path)
	if err != nil {
		return nil, err
	}
	pool, err := openFile(path, "mode=rw&_busy_timeout=10000")
	if err != nil {
		return nil, err
	}
	s, err := newSession(context.Background(), pool)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	d := &database{session: s, path: path, pool: pool, file: file}
	isNew := !d.hasSchema(path)
	if isNew {
		if d.number("SELECT count(*) FROM sqlite_schema") > 0 {
			d.fail(errOtherLog)
		}
		d.script("PRAGMA auto_vacuum = INCREMENTAL")
	}
	// The cache holds the pages that one transaction of a flood changes.
	d.script(journal + "; PRAGMA cache_size = -49152; PRAGMA temp_store = MEMORY")
	if isNew {
		d.script(createSchema, bus.NewID(), logID)
	} else {
		d.migrate()
		d.rerank()
	}
	if d.meta = d.readMeta(); d.err != nil {
		d.close()
		return nil, d.err
	}
	return d, nil
}

// ensureFile makes the file for its owner only. SQLite gives its journals the same mode.
func ensureFile(path string) (fs.FileInfo, error) {
	if file, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := removeDatabase(path); err != nil { // the journals of a deleted file would damage a new one
		return nil, err
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	return os.Stat(path)
}

var fileSuffixes = []string{"", "-wal", "-shm"}

func removeDatabase(path string) error {
	for _, suffix := range fileSuffixes {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (d *database) close() {
	d.session.close()
	_ = d.pool.Close()
}

// isAt reports whether file is still the one at path.
func isAt(path string, file fs.FileInfo) bool {
	current, err := os.Stat(path)
	return err == nil && os.SameFile(current, file)
}

// checkAtOpen is the size up to which a database is checked before it is used,
// which takes some ten milliseconds. A larger one is checked while in use.
const checkAtOpen = 4 << 20

func (s *session) checkIntegrity() {
	var verdict string
	if s.query("PRAGMA quick_check(1)").scan(&verdict) && verdict != "ok" {
		s.fail(errDamaged)
	}
}

// place is where the projection of a log is kept.
type place struct {
	path string
	bus  *bus.Bus
	log  *slog.Logger
}

// open returns a database that belongs to the log. If it finds another, or the
// file that the caller knows to be damaged, it sets that aside and starts anew.
func (p place) open(ctx context.Context, damaged fs.FileInfo) (*database, error) {
	if err := os.MkdirAll(filepath.Dir(p.path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(p.path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	stream, err := p.bus.Info(ctx, bus.EventStream)
	if err != nil {
		return nil, err
	}
	unfit := errDamaged
	if damaged == nil || !isAt(p.path, damaged) {
		d, err := p.openChecked(ctx, stream.ID)
		if !isDamaged(err) && !errors.Is(err, errOtherLog) {
			return d, err
		}
		unfit = err
	}
	aside, err := p.setAside(unfit)
	if err != nil {
		return nil, err
	}
	p.log.Warn("set the database aside; making it anew from the log", "reason", unfit, "file", aside)
	return openDatabase(p.path, stream.ID, sharedJournal)
}

func (p place) openChecked(ctx context.Context, logID string) (*database, error) {
	d, err := openDatabase(p.path, logID, sharedJournal)
	if err != nil {
		return nil, err
	}
	if d.file.Size() <= checkAtOpen {
		d.checkIntegrity()
	}
	if d.fail(p.checkLog(ctx, d.meta)); d.err != nil {
		d.close()
		return nil, d.err
	}
	return d, nil
}

// checkLog also catches a log that lost its end, in a power cut or a restore,
// and has since grown past the database's position with other messages.
func (p place) checkLog(ctx context.Context, m meta) error {
	stream, err := p.bus.Info(ctx, bus.EventStream)
	if err != nil {
		return err
	}
	if m.logID != stream.ID || uint64(m.position) > stream.LastSeq {
		return errOtherLog
	}
	if m.arrived == 0 {
		return nil
	}
	last, found, err := p.bus.Next(ctx, bus.EventStream, ">", uint64(m.position))
	if found && last.Seq == uint64(m.position) && instantOf(last.Time) != m.arrived {
		return errOtherLog
	}
	return err
}

// setAside keeps one file for each reason, so that a bad disk cannot be filled with them.
func (p place) setAside(reason error) (string, error) {
	aside := p.path + ".corrupt"
	if errors.Is(reason, errOtherLog) {
		aside = p.path + ".old"
	}
	if err := removeDatabase(aside); err != nil {
		return "", err
	}
	for _, suffix := range fileSuffixes {
		if err := os.Rename(p.path+suffix, aside+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return aside, nil
}
