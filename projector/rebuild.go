package projector

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// Rebuild makes the database at path anew from the log. It builds a second one
// beside it, and copies that over in one transaction: until then readers see the
// old tables, and a running Projector goes on from the new ones. It publishes nothing.
func Rebuild(ctx context.Context, path string, b *bus.Bus, options Options) error {
	r := rebuilding{place: options.place(path, b), progress: options.Progress}
	return explain(path, r.run(ctx))
}

type rebuilding struct {
	place
	progress func(done, total uint64)
	fresh    *writer
	done     uint64
}

func (r *rebuilding) run(ctx context.Context) error {
	scratch := r.path + ".rebuild"
	if err := os.MkdirAll(filepath.Dir(scratch), 0o700); err != nil {
		return err
	}
	lock := flock.New(scratch + ".lock")
	if locked, err := lock.TryLock(); err != nil || !locked {
		return errors.Join(err, errors.New("another rebuild is running; wait for it to end"))
	}
	defer lock.Close()
	if err := refuseEarlierService(ctx, r.path); err != nil {
		return err
	}
	// This refuses a later release's database before any work is done.
	live, err := r.open(ctx, nil)
	if err != nil {
		return err
	}
	live.close()
	published, err := publishedThrough(ctx, r.bus, live.logID)
	if err = errors.Join(err, removeDatabase(scratch)); err != nil {
		return err
	}
	defer func() { _ = removeDatabase(scratch) }()
	d, err := openDatabase(scratch, live.logID, privateJournal)
	if err != nil {
		return err
	}
	defer d.close()
	r.fresh = newWriter(d, r.log, published)
	// The second pass takes what came during the first, and leaves little to do under the lock.
	for range 2 {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
	}
	damaged, err := r.replace(ctx, nil)
	for isBusy(err) { // a projector with a backlog leaves no gap between its transactions
		if err = r.catchUp(ctx); err == nil {
			damaged, err = r.replace(ctx, nil)
		}
	}
	if isDamaged(err) {
		_, err = r.replace(ctx, damaged)
	}
	return err
}

// rebuildCommit is the number of messages in one transaction of a rebuild.
const rebuildCommit = 100_000

func (r *rebuilding) catchUp(ctx context.Context) error {
	stream, err := r.bus.Info(ctx, bus.EventStream)
	w := r.fresh
	if err != nil || uint64(w.position) >= stream.LastSeq {
		return err
	}
	from := bus.From{Stream: bus.EventStream, After: uint64(w.position), StopAt: stream.LastSeq}
	batches := make(chan []message, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(batches)
		return r.bus.Follow(ctx, from, func(ctx context.Context, batch []bus.Message) error { return send(ctx, batches, decodeAll(batch)) })
	})
	group.Go(func() error {
		w.begin()
		uncommitted := 0
		for batch := range batches {
			if w.apply(batch); w.err != nil {
				break
			}
			if r.done += uint64(len(batch)); r.progress != nil {
				r.progress(r.done, max(r.done, stream.Messages))
			}
			if uncommitted += len(batch); uncommitted >= rebuildCommit && w.commit() == nil {
				uncommitted = 0
				w.begin()
			}
		}
		return w.commit()
	})
	return group.Wait()
}

// replace copies the fresh tables over the live ones, and returns the file that it tried.
func (r *rebuilding) replace(ctx context.Context, damaged fs.FileInfo) (fs.FileInfo, error) {
	live, err := r.open(ctx, damaged)
	if err != nil {
		return nil, err
	}
	defer live.close()
	live.script("ATTACH ? AS fresh", r.fresh.path)
	// From here on the projector waits, so the new tables cannot be behind the old.
	live.script("BEGIN; UPDATE main.meta SET generation = generation + 1")
	if live.err == nil {
		live.fail(r.catchUp(ctx))
	}
	if live.logID != r.fresh.logID {
		live.fail(bus.ErrLogReplaced)
	}
	var tables []string
	var table string
	for range live.query("SELECT name FROM fresh.sqlite_schema WHERE type = 'table' AND name NOT IN ('meta', 'beats')").each(&table) {
		tables = append(tables, table)
	}
	for _, table := range tables {
		live.fail(ctx.Err())
		live.script("DELETE FROM main." + table + "; INSERT INTO main." + table + " SELECT * FROM fresh." + table)
	}
	live.script("UPDATE main.meta SET position = ?, arrived = ?; COMMIT; DETACH fresh", r.fresh.position, r.fresh.arrived)
	live.checkpointJournal("TRUNCATE")
	return live.file, live.err
}
