package clientlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// Interval is how often a follower should call Poll.
const Interval = 500 * time.Millisecond

const (
	// quiet is how long a log must rest before a failure at its end counts as complete.
	quiet = time.Second
	// heldRounds is how many polls a failure waits for that in a log that never rests.
	heldRounds = 10
	// stale is the age from which even a newly found line is history.
	stale = 5 * time.Minute
	// A log that has rested for cold is looked at only in every coldRounds-th poll.
	cold       = time.Hour
	coldRounds = 10
)

// Publish stores events. Until it succeeds, their lines count as unread.
type Publish func(context.Context, []schema.Event) error

// Reader finds the new outcomes in this machine's client logs. It is not safe for concurrent use.
type Reader struct {
	// Problem, if set, is told once of each log that cannot be read.
	Problem func(error)

	env     clientconfig.Env
	formats []*format
	started time.Time
	record  datadir.Record[map[string]position]
	// positions are by a digest of a log's first line, so that a renamed log is known again.
	positions map[string]position
	unsaved   bool
	watched   map[string]*watch
	folders   folders
	round     int
}

type watch struct {
	info fs.FileInfo
	key  string
	// tail is nil until the log has something new; seen is where it stopped.
	tail   *tail
	seen   position
	failed bool
	// heldFor counts the polls in a row that have left a failure held back.
	heldFor int
}

// NewReader goes on from where readers of the same data folder stopped. With
// client "" it reads the logs of all Clients.
func NewReader(env clientconfig.Env, client string) (*Reader, error) {
	r := &Reader{env: env, formats: formats, started: time.Now().Truncate(time.Millisecond), watched: map[string]*watch{}}
	if client != "" {
		id, _ := clientconfig.ClientID(client)
		i := slices.Index(Clients(), id)
		if i < 0 {
			return nil, fmt.Errorf("mcpx reads no logs of %q; use one of %s", client, strings.Join(Clients(), ", "))
		}
		r.formats = formats[i : i+1]
	}
	r.record = datadir.Record[map[string]position]{Path: env.Data.Path("client-logs.json"), Version: 1}
	saved, err := r.record.Load()
	r.positions = map[string]position{}
	maps.Copy(r.positions, saved)
	return r, err
}

// Logs is how many logs the last look found.
func (r *Reader) Logs() int { return len(r.watched) }

// Read publishes all that is new, in the order of time.
func (r *Reader) Read(ctx context.Context, publish Publish) error { return r.look(ctx, publish, true) }

// Poll is Read for a follower: it leaves a failure whose lines may still be coming for a later call.
func (r *Reader) Poll(ctx context.Context, publish Publish) error { return r.look(ctx, publish, false) }

func (r *Reader) look(ctx context.Context, publish Publish, final bool) error {
	if r.env.Home == "" {
		return nil
	}
	r.folders.nextRound()
	before := r.watched
	r.watched = make(map[string]*watch, len(before))
	var events []schema.Event
	moved := map[string]position{}
	for _, f := range r.formats {
		known := newConfigs(r.env, f.client)
		for _, file := range f.files(r.env, &r.folders, "") {
			if ctx.Err() != nil {
				break
			}
			for _, v := range r.visit(f, file, before[file.path], final, moved) {
				event := v.event(f.client, f.identify(known, v.server, v.folder))
				event.Backfill = r.isHistory(v, r.watched[file.path].info)
				events = append(events, event)
			}
		}
	}
	r.round++
	err := ctx.Err()
	if events = inOrder(events); err == nil && len(events) > 0 {
		err = publish(ctx, events)
	}
	if err != nil {
		clear(r.watched) // so that the next look finds these lines again
		return err
	}
	maps.Copy(r.positions, moved)
	r.unsaved = r.unsaved || len(moved) > 0
	// Lines with no outcome cost nothing to read again, so a busy log does not cause a write at each poll.
	if r.unsaved && (len(events) > 0 || final || r.round == 1) {
		return r.save()
	}
	return nil
}

// isHistory also goes by the file's time, since a log that was written in
// another time zone can hold old lines that seem to lie ahead.
func (r *Reader) isHistory(v verdict, log fs.FileInfo) bool {
	return v.Time.Before(r.started) || time.Since(v.Time) > stale || log != nil && log.ModTime().Before(r.started.Add(-quiet))
}

func inOrder(events []schema.Event) []schema.Event {
	slices.SortStableFunc(events, func(a, b schema.Event) int { return a.Time.Compare(b.Time) })
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(events, func(e schema.Event) bool {
		repeated := seen[[2]string{e.Proxy, e.ID}]
		seen[[2]string{e.Proxy, e.ID}] = true
		return repeated || schema.CheckName(e.Server) != nil || schema.CheckName(e.Proxy) != nil
	})
}

// save forgets the logs that are gone.
func (r *Reader) save() error {
	present := map[string]bool{}
	for _, w := range r.watched {
		present[w.key] = true
	}
	maps.DeleteFunc(r.positions, func(key string, at position) bool {
		return !present[key] && slices.ContainsFunc(r.formats, func(f *format) bool { return f.client == at.Client })
	})
	err := r.record.Save(r.positions)
	r.unsaved = err != nil
	return err
}

// visit returns a log's new outcomes, and notes in moved how far it got.
func (r *Reader) visit(f *format, log logFile, w *watch, final bool, moved map[string]position) []verdict {
	if w == nil {
		w = &watch{}
	}
	r.watched[log.path] = w
	holding := w.tail != nil && w.tail.settled() < w.tail.offset
	if w.info != nil && !holding && !final && r.round%coldRounds != 0 && time.Since(w.info.ModTime()) > cold {
		return nil
	}
	info, err := os.Stat(log.path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	same := w.info != nil && info.Size() == w.info.Size() && info.ModTime().Equal(w.info.ModTime()) && os.SameFile(info, w.info)
	if same && !holding {
		return nil
	}
	if w.heldFor++; !holding {
		w.heldFor = 0
	}
	complete := final || w.heldFor >= heldRounds || time.Since(info.ModTime()).Abs() > quiet
	found, err := r.advance(f, log, w, info.ModTime(), complete, moved)
	if err == nil {
		if w.info = info; complete && w.tail != nil && w.tail.offset > 0 && !w.tail.understood {
			err = fmt.Errorf("no line of %s is in a form that mcpx knows", log.path)
		}
	}
	if err != nil && !w.failed && r.Problem != nil && !errors.Is(err, fs.ErrNotExist) {
		r.Problem(err)
	}
	w.failed = err != nil
	return found
}

func (r *Reader) advance(f *format, log logFile, w *watch, modified time.Time, complete bool, moved map[string]position) ([]verdict, error) {
	file, err := os.Open(log.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var found []verdict
	key := keyOf(file, log)
	if w.tail != nil && (key != w.key || !w.seen.fits(file)) {
		// The log was rotated or truncated, and what it held back will get no more lines.
		w.tail.release()
		found, w.tail = w.tail.found, nil
		if key != w.key && max(r.positions[w.key].Offset, moved[w.key].Offset) < w.seen.Offset {
			moved[w.key] = w.seen
		}
	}
	w.key = key
	done := r.positions[key]
	if !done.fits(file) {
		done.Offset = 0
	}
	if w.tail == nil {
		if n, _ := file.ReadAt(make([]byte, 1), done.Offset); n == 0 {
			return found, nil
		}
		// The state of an attempt is not stored, since it holds stderr. It comes back from the start of the log.
		w.tail = newTail(f, log)
	}
	w.tail.file = log
	if err := w.tail.read(file, modified); err != nil {
		w.tail = nil
		return found, err
	}
	if complete {
		w.tail.release()
	}
	found = append(found, slices.DeleteFunc(w.tail.found, func(v verdict) bool { return v.offset < done.Offset })...)
	w.tail.found, w.seen = nil, positionIn(file, f.client, w.tail.offset)
	moved[key] = positionIn(file, f.client, max(done.Offset, w.tail.settled()))
	return found, nil
}
