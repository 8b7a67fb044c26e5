package projector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// Options adjust a Projector or a Rebuild.
type Options struct {
	// Log hears of trouble that is being dealt with. With nil, nobody does.
	Log *slog.Logger
	// Progress hears how many of the log's messages a Rebuild has read.
	Progress func(done, total uint64)
}

func (o Options) place(path string, b *bus.Bus) place {
	return place{path: path, bus: b, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler))}
}

// Projector keeps one database up to date with the log.
type Projector struct {
	place
	// writer is nil while the database cannot be opened.
	writer   *writer
	position atomic.Int64
	problem  atomic.Pointer[error]
}

// Open prepares to project the log into the file at path. A file that is
// missing is made anew by Run. So is one that is damaged or does not belong to
// this log, after it is set aside. One from a later release is refused.
func Open(ctx context.Context, path string, b *bus.Bus, options Options) (*Projector, error) {
	p := &Projector{place: options.place(path, b)}
	if err := p.reopen(ctx, nil); errors.Is(err, errUnmigrated) { // Run waits for room
		p.noteProblem(explain(path, err))
	} else if err != nil {
		return nil, explain(path, err)
	}
	return p, nil
}

func (p *Projector) reopen(ctx context.Context, damaged fs.FileInfo) error {
	d, err := p.open(ctx, damaged)
	if err != nil {
		return err
	}
	published, err := publishedThrough(ctx, p.bus, d.logID)
	d.fail(err)
	w := newWriter(d, p.log, published)
	if err := d.err; err != nil {
		d.close()
		return err
	}
	p.writer = w
	p.position.Store(w.position)
	return nil
}

// retryAfter is the pause before storage that failed is tried again.
const retryAfter = time.Second

// Run projects until ctx ends, and then returns nil. It waits out a full disk,
// and starts over when the database is deleted, damaged or rebuilt. It gives up
// only on what no wait can mend.
func (p *Projector) Run(ctx context.Context) error {
	var damaged fs.FileInfo
	for {
		var err error
		if p.writer == nil {
			err = p.reopen(ctx, damaged)
		}
		if err == nil {
			damaged = nil
			if err = p.project(ctx); isDamaged(err) {
				damaged = p.writer.file
			}
			if ctx.Err() == nil || p.writer.err != nil {
				p.writer.close()
				p.writer = nil
			}
		}
		_, isNewer := errors.AsType[newerFormatError](err)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // being told to stop is no failure
		case isNewer || errors.Is(err, bus.ErrForbidden) || p.bus.Conn().IsClosed():
			return explain(p.path, err)
		case errors.Is(err, errReplaced):
			continue
		}
		p.noteProblem(explain(p.path, err))
		_ = bus.Pause(ctx, retryAfter)
	}
}

func (p *Projector) noteProblem(err error) {
	if last := p.problem.Swap(&err); last == nil || (*last).Error() != err.Error() {
		p.log.Warn("the projector has to wait, and tries again", "reason", err)
	}
}

// Problem is what keeps the projector from its work, or nil.
func (p *Projector) Problem() error {
	if problem := p.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

// project runs until the first error.
func (p *Projector) project(ctx context.Context) error {
	w := p.writer
	// The other goroutines get a copy, since the writer changes its own.
	d := *w.database
	group, ctx := errgroup.WithContext(ctx)
	loop := newWriteLoop(p)
	group.Go(func() error { return loop.run(ctx) })
	group.Go(func() error {
		return p.bus.Follow(ctx, bus.From{Stream: bus.EventStream, After: uint64(d.position)}, func(ctx context.Context, batch []bus.Message) error {
			return send(ctx, loop.messages, decodeAll(batch))
		})
	})
	group.Go(func() error {
		from := bus.From{Stream: bus.ControlStream, Filters: []string{bus.Heartbeat.Under(), publishedSubject}}
		return p.bus.Follow(ctx, from, func(ctx context.Context, batch []bus.Message) error { return send(ctx, loop.control, batch) })
	})
	group.Go(func() error { return p.publish(ctx, &d, loop.committed) })
	group.Go(func() error { return p.reportPosition(ctx, d.name, d.logID) })
	group.Go(func() error { return loop.journal.run(ctx, d.pool) })
	group.Go(func() error { return checkInUse(ctx, &d) })
	return group.Wait()
}

// publish keeps the log's refusals from stopping the projection: the outbox can wait.
func (p *Projector) publish(ctx context.Context, d *database, committed <-chan struct{}) error {
	for {
		err := p.withPublisher(ctx, d, func(ctx context.Context, holder *publisher) error { return holder.run(ctx, committed) })
		if ctx.Err() != nil || !errors.Is(err, bus.ErrFull) && !bus.Transient(err) {
			return err
		}
		_ = bus.Pause(ctx, retryAfter)
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checkInUse looks for damage in a database that was too large to check at the
// start. It waits first, which spares the commands that run for a moment.
func checkInUse(ctx context.Context, d *database) error {
	if d.file.Size() <= checkAtOpen {
		return nil
	}
	if err := bus.Pause(ctx, 2*time.Second); err != nil {
		return err
	}
	s, err := newSession(ctx, d.pool)
	if err != nil {
		return err
	}
	defer s.close()
	s.checkIntegrity()
	return s.err
}

// closePatience is how long Close waits for the lease and the log.
const closePatience = 3 * time.Second

// Close publishes the last changes of state and closes the database. Call it
// after Run has returned. Changes that it cannot publish, because the log is
// away or another projector holds the lease, are left to the next holder.
func (p *Projector) Close() error {
	w := p.writer
	if w == nil {
		return nil
	}
	p.writer = nil
	defer w.close()
	defer w.emptyJournal() // SQLite would leave it as it is while a reader has the file open
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	if !p.bus.Conn().IsConnected() {
		return nil
	}
	marked, err := readMark(ctx, p.bus, publishedSubject, w.logID)
	if err == nil && marked.Position < w.position {
		err = p.withPublisher(ctx, w.database, func(ctx context.Context, holder *publisher) error {
			return errors.Join(holder.sendAll(ctx), holder.mark(ctx))
		})
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot publish the last changes of state: %w", err)
	}
	return nil
}

// explain adds the file and the way out.
func explain(path string, err error) error {
	_, isNewer := errors.AsType[newerFormatError](err)
	switch {
	case err == nil || isNewer || errors.Is(err, errNoSQLite):
		return err
	case isDamaged(err):
		return fmt.Errorf("%s is damaged; 'mcpx rebuild' makes it anew from the log (%w)", path, err)
	case isUnwritable(err):
		return fmt.Errorf("%s: %w; check its permissions and the room on its disk", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
