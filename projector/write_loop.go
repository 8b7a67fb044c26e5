package projector

import (
	"context"
	"database/sql"
	"sync/atomic"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// A commit costs about the same for one event as for hundreds, so the loop
// trades a little delay for fewer of them.
const (
	// commitSpacing is the least time from one commit to the next.
	commitSpacing = 2 * time.Millisecond
	// From floodSize messages in a transaction on, it stays open for up to
	// floodTime: while the log has more, or they come at one each floodPace with
	// no pause of floodGap. Each commit rewrites a row and a page for every server.
	floodSize = 128
	floodPace = 200 * time.Microsecond
	floodGap  = 50 * time.Millisecond
	floodTime = 2 * time.Second
)

// writeLoop is the one goroutine that writes.
type writeLoop struct {
	projector *Projector
	*writer
	messages  chan []message
	control   chan []bus.Message
	committed chan struct{}
	journal   journalKeeper

	committedAt time.Time
	tidy        bool
}

func newWriteLoop(p *Projector) *writeLoop {
	return &writeLoop{
		projector: p, writer: p.writer,
		messages: make(chan []message, 1), control: make(chan []bus.Message), committed: make(chan struct{}, 1),
		journal: journalKeeper{caughtUp: make(chan struct{}, 1)},
	}
}

func (l *writeLoop) run(ctx context.Context) error {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for l.err == nil {
		select {
		case batch := <-l.messages:
			l.transact(func() { l.gather(ctx, batch) })
			signal(l.committed)
		case batch := <-l.control:
			l.transact(func() { l.applyControl(batch) })
		case <-l.journal.caughtUp:
			l.checkpointJournal("PASSIVE")
		case <-tick.C:
			l.lookAround()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return l.err
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (l *writeLoop) transact(work func()) {
	from := l.position
	l.begin()
	if work(); l.commit() != nil {
		return
	}
	l.journal.written.Store(true)
	l.tidy = false
	if l.position > from {
		l.committedAt = time.Now()
		l.projector.position.Store(l.position)
		l.projector.problem.Store(nil)
	}
}

// gather applies batch, and those that follow soon enough.
func (l *writeLoop) gather(ctx context.Context, batch []message) {
	started, count := time.Now(), 0
	for {
		l.apply(batch)
		wait := time.Until(l.committedAt.Add(commitSpacing))
		if count += len(batch); count >= floodSize {
			open := floodTime
			if !batch[len(batch)-1].more {
				open = min(open, time.Duration(count)*floodPace)
			}
			wait = min(floodGap, open-time.Since(started))
		}
		if l.err != nil || wait <= 0 {
			return
		}
		select {
		case batch = <-l.messages:
		case <-time.After(wait):
			return
		case <-ctx.Done():
			return
		}
	}
}

// lookAround notices a file that was deleted or rebuilt. In a quiet moment it
// gives back the room that busy ones took.
func (l *writeLoop) lookAround() {
	if !isAt(l.path, l.file) {
		l.fail(errReplaced)
	}
	if l.checkCurrent(); l.err != nil {
		return
	}
	l.projector.problem.Store(nil)
	if l.tidy || time.Since(l.committedAt) < time.Second {
		return
	}
	const pagesAtOnce = "4096" // few enough not to hold up the next event for long
	if l.number("PRAGMA freelist_count") > l.number("PRAGMA page_count")/4 {
		for range l.query("PRAGMA incremental_vacuum(" + pagesAtOnce + ")").each() {
			continue // each step frees one page
		}
	} else {
		l.tidy = true
	}
	if !l.emptyJournal() { // a reader was in the way, and on a full disk nothing may come to make us try again
		l.tidy = false
	}
	l.script("PRAGMA shrink_memory")
}

// emptyJournal does what it can without waiting for readers, and reports whether that was all.
func (s *session) emptyJournal() bool {
	s.script("PRAGMA busy_timeout = 0")
	_, whole := s.checkpointJournal("TRUNCATE")
	s.script("PRAGMA busy_timeout = 10000")
	return whole
}

// checkpointJournal moves the write-ahead log into the file, and returns its
// length in pages. whole is false if a reader was in the way.
func (s *session) checkpointJournal(mode string) (pages int64, whole bool) {
	var busy, moved int64
	s.query("PRAGMA wal_checkpoint("+mode+")").scan(&busy, &pages, &moved)
	return pages, busy == 0
}

// journalKeeper does the slow part of SQLite's checkpoints beside the writer.
// The journal starts over only if it is wholly moved when a transaction begins,
// so when it is long, the writer is asked to move the little that is left.
type journalKeeper struct {
	written  atomic.Bool
	caughtUp chan struct{}
}

const (
	journalEvery = 500 * time.Millisecond
	longJournal  = 6000 // pages
)

func (k *journalKeeper) run(ctx context.Context, pool *sql.DB) error {
	s, err := newSession(context.WithoutCancel(ctx), pool)
	if err != nil {
		return err
	}
	defer s.close()
	for s.err == nil {
		if err := bus.Pause(ctx, journalEvery); err != nil {
			return err
		}
		if !k.written.Swap(false) {
			continue
		}
		if pages, _ := s.checkpointJournal("PASSIVE"); pages > longJournal {
			s.checkpointJournal("PASSIVE")
			signal(k.caughtUp)
		}
	}
	return s.err
}
