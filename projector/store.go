package projector

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/view"
)

// Store answers queries from a projector's database. Each query sees one
// moment of it. A Store is safe for concurrent use, follows the file when it is
// replaced, and takes a missing one as empty.
type Store struct {
	path string

	mu   sync.RWMutex
	pool *sql.DB
	// file is what pool has open.
	file fs.FileInfo
}

var _ view.Reader = (*Store)(nil)

// OpenStore reads the database at path, and refuses one from a later release.
func OpenStore(path string) (*Store, error) {
	s := &Store{path: path}
	// Damage is for a query to report: a projector may have mended it by then.
	if _, err := s.Position(context.Background()); err != nil && !isDamaged(err) {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close frees the connections.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closePool()
}

func (s *Store) closePool() (err error) {
	if s.pool != nil {
		err = s.pool.Close()
	}
	s.pool, s.file = nil, nil
	return err
}

// Position is the last message of the log that has been projected.
func (s *Store) Position(ctx context.Context) (uint64, error) {
	var position int64
	err := s.snapshot(ctx, func(at *session) { position = at.readMeta().position })
	return uint64(position), err
}

// reading is one query's view of the database.
type reading struct {
	*session
	classes *classes
	now     instant
}

// detached can unpack rows on any goroutine, also after the query has ended. It cannot query.
func (r *reading) detached() *reading {
	own := &session{} // keeps its errors apart
	return &reading{session: own, classes: &classes{session: own, byID: r.classes.byID}, now: r.now}
}

func read[T any](ctx context.Context, s *Store, query func(*reading) T) (answer T, err error) {
	err = s.snapshot(ctx, func(at *session) {
		answer = query(&reading{session: at, classes: loadClasses(at), now: instantOf(time.Now())})
	})
	return answer, err
}

// list is read for a list, which is never nil.
func list[T any](ctx context.Context, s *Store, query func(*reading) []T) ([]T, error) {
	rows, err := read(ctx, s, query)
	if rows == nil || err != nil {
		rows = []T{}
	}
	return rows, err
}

var errNoSchema = errors.New("the database is not made yet")

func (s *Store) snapshot(ctx context.Context, work func(*session)) error {
	err := s.inFile(ctx, work)
	if journal, missing := os.Stat(s.path + "-wal"); isUnwritable(err) && (missing != nil || journal.Size() == 0) {
		// A full disk has no room for the files that readers share with a writer.
		// With an empty journal, the database is whole without them.
		err = s.inOwnPool(ctx, "immutable=1", work)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoSchema) {
		err = s.inOwnPool(ctx, inMemory, work)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return explain(s.path, err)
}

func (s *Store) inFile(ctx context.Context, work func(*session)) error {
	file, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	for {
		s.mu.RLock()
		if s.file != nil && os.SameFile(s.file, file) {
			defer s.mu.RUnlock()
			return s.inPool(ctx, s.pool, work)
		}
		s.mu.RUnlock()
		if err := s.connect(file); err != nil {
			return err
		}
	}
}

func (s *Store) connect(file fs.FileInfo) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil && os.SameFile(s.file, file) {
		return nil
	}
	_ = s.closePool()
	// A query reads most pages once, and reusing a small cache is faster than filling a large one.
	pool, err := openFile(s.path, "mode=ro&_busy_timeout=10000&_cache_size=-512")
	if err != nil {
		return err
	}
	pool.SetMaxOpenConns(8)
	s.pool, s.file = pool, file
	return nil
}

// inMemory stands in for a file that is not there yet.
const inMemory = "mode=memory"

func (s *Store) inOwnPool(ctx context.Context, options string, work func(*session)) error {
	pool, err := openFile(s.path, options)
	if err != nil {
		return err
	}
	defer pool.Close()
	if options == inMemory {
		if _, err := pool.ExecContext(ctx, createSchema, "", ""); err != nil {
			return err
		}
	}
	return s.inPool(ctx, pool, work)
}

func (s *Store) inPool(ctx context.Context, pool *sql.DB, work func(*session)) error {
	at, err := newSession(ctx, pool)
	if err != nil {
		return err
	}
	defer at.close()
	at.script("PRAGMA temp_store = MEMORY; BEGIN")
	if !at.hasSchema(s.path) {
		at.fail(errNoSchema)
	}
	if at.err == nil {
		work(at)
	}
	return at.err
}
