package projector

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
)

// Retention says how much history to keep. A limit of 0 is none.
type Retention struct {
	// MaxAge counts from a message's arrival.
	MaxAge time.Duration
	// MaxBytes covers the messages of MCPX_EVENTS, before compression, and the
	// part of the database that is in use.
	MaxBytes int64
	// Through, unless it is 0, is the last message of MCPX_EVENTS that may be
	// taken. A message that is sent again after it was trimmed counts twice.
	Through uint64
}

// Trimming goes a little further than it must, so that it is seldom due.
const (
	ageSlack  = 16 // history may outlast MaxAge by this part of it
	sizeSlack = 8  // this part of MaxBytes is freed beyond the excess
)

// Trim takes history that is beyond the limits out of the log and of every
// projector's database. It never takes a server's state, counts, open incident
// or mute: it logs a checkpoint of them first. It needs store's projector to be
// running. If it is interrupted, the next call finishes its work. Only one Trim
// at a time should run on a log.
func Trim(ctx context.Context, b *bus.Bus, store *Store, limits Retention) error {
	stream, err := b.Info(ctx, bus.EventStream)
	if err != nil {
		return err
	}
	t := trimming{bus: b, store: store, logID: stream.ID}
	// A checkpoint builds on the one before it, which an earlier call may just have logged.
	last, err := t.awaitCheckpoints(ctx)
	if err != nil {
		return err
	}
	use, err := read(ctx, store, (*reading).usage)
	if err != nil || use.logID != stream.ID || use.position < last { // its projector is starting over
		return err
	}
	var expired int64
	if limits.MaxAge > 0 && time.Since(stream.FirstTime) > limits.MaxAge {
		if expired, err = t.expiredThrough(ctx, use, limits.MaxAge); err != nil {
			return err
		}
	}
	if rest := use.planFor(limits.MaxBytes); rest > 0 {
		oldest, err := read(ctx, store, func(r *reading) int64 { return r.cutAllAt(use.oldest, rest) })
		if err != nil {
			return err
		}
		expired = max(expired, oldest)
	}
	if err := t.logCheckpoints(ctx, use, expired, cmp.Or(int64(limits.Through), use.position)); err != nil {
		return err
	}
	if _, err := t.awaitCheckpoints(ctx); err != nil {
		return err
	}
	return t.purge(ctx)
}

type trimming struct {
	bus   *bus.Bus
	store *Store
	logID string
}

// usage is what the history takes.
type usage struct {
	meta
	databaseBytes, logBytes int64
	// oldest is the first message that no checkpoint covers, or 0.
	oldest int64
	shares []share
}

// share is one server's part of the log.
type share struct {
	name view.Name
	// oldest is its first message that no checkpoint covers, and checkpoint its latest one. 0 is none.
	oldest, checkpoint, bytes int64
	// keep is how many of the bytes may stay.
	keep int64
}

func (r *reading) usage() usage {
	use := usage{meta: r.readMeta()}
	use.databaseBytes = (r.number("PRAGMA page_count")-r.number("PRAGMA freelist_count"))*r.number("PRAGMA page_size") -
		r.number("SELECT sum(length(changes)) FROM outbox")
	var s share
	var packed sql.RawBytes
	var state fold
	for range r.query("SELECT proxy, name, fold, coalesce(seq, 0) FROM servers JOIN states ON states.server = id LEFT JOIN checkpoints USING (server)").
		each(&s.name.Proxy, &s.name.Server, &packed, &s.checkpoint) {
		if r.fail(unpack(packed, state.pack)); state.oldest != 0 || s.checkpoint != 0 {
			s.oldest, s.bytes, s.keep = state.oldest, state.bytes, state.bytes
			use.shares, use.logBytes, use.oldest = append(use.shares, s), use.logBytes+s.bytes, earliest(use.oldest, s.oldest)
		}
	}
	return use
}

// singledOut is the most servers that are cut one by one, which costs a pass over the log for each.
const singledOut = 32

// planFor halves the largest share until enough is freed, so that a server in a
// crash loop pays for itself. If many are about that large, none
// stands out, and the rest of the bytes are to come from the log's start.
func (use usage) planFor(maxBytes int64) (rest int64) {
	total := use.logBytes + use.databaseBytes
	if maxBytes <= 0 || total <= maxBytes || len(use.shares) == 0 {
		return 0
	}
	// The database shrinks in step with the log.
	excess := int64(float64(total-maxBytes+maxBytes/sizeSlack) * float64(use.logBytes) / float64(total))
	for excess > 0 {
		slices.SortFunc(use.shares, func(a, b share) int { return cmp.Or(cmp.Compare(b.keep, a.keep), cmp.Compare(a.oldest, b.oldest)) })
		half := use.shares[0].keep / 2
		if half == 0 {
			return 0
		}
		if len(use.shares) > singledOut && use.shares[singledOut].keep > half {
			return excess
		}
		for i := 0; i < len(use.shares) && excess > 0 && use.shares[i].keep > half; i++ {
			cut := min(use.shares[i].keep-use.shares[i].keep/2, excess)
			use.shares[i].keep -= cut
			excess -= cut
		}
	}
	return 0
}

var errFound = errors.New("found")

// expiredThrough is the last message that is older than maxAge, or 0 if trimming by age is not due.
func (t trimming) expiredThrough(ctx context.Context, use usage, maxAge time.Duration) (int64, error) {
	if use.oldest == 0 {
		return 0, nil
	}
	oldest, found, err := t.bus.Next(ctx, bus.EventStream, ">", uint64(use.oldest))
	if err != nil || found && time.Since(oldest.Time)-maxAge/ageSlack < maxAge {
		return 0, err
	}
	through := use.position
	err = t.bus.Follow(ctx, bus.From{Stream: bus.EventStream, Since: time.Now().Add(-maxAge), StopAt: uint64(use.position)},
		func(_ context.Context, young []bus.Message) error {
			through = int64(young[0].Seq) - 1
			return errFound
		})
	if errors.Is(err, errFound) {
		err = nil
	}
	return through, err
}

// checkpointsAtOnce bounds the memory, and the time that one reading stays open.
const checkpointsAtOnce = 128

func (t trimming) logCheckpoints(ctx context.Context, use usage, expired, atMost int64) error {
	// An old checkpoint is logged anew, so that the log's start can be dropped whole.
	due := slices.DeleteFunc(use.shares, func(s share) bool { return s.keep == s.bytes && earliest(s.oldest, s.checkpoint) > expired })
	for part := range slices.Chunk(due, checkpointsAtOnce) {
		var repeats []int64
		checkpoints, err := list(ctx, t.store, func(r *reading) (checkpoints []bus.Outgoing) {
			if now := r.readMeta(); now.logID != use.logID || now.position < use.position {
				return nil // it is being made anew, and may lack the checkpoints to build on
			}
			for _, s := range part {
				id := r.number("SELECT id FROM servers WHERE name = ? AND proxy = ?", s.name.Server, s.name.Proxy)
				through := min(max(expired, r.cutAt(id, s.bytes-s.keep)), atMost)
				if id == 0 || through <= r.number("SELECT through FROM checkpoints WHERE server = ?", id) {
					continue
				}
				c := r.makeCheckpoint(id, through)
				data, err := json.Marshal(c)
				r.fail(err)
				checkpoints = append(checkpoints, bus.Outgoing{Subject: checkpointSubject(s.name), Data: data, ID: c.ID})
				repeats = append(repeats, r.numbers("SELECT seq FROM repeats WHERE server = ? AND original <= ?", id, through)...)
			}
			return checkpoints
		})
		// A repeat that outlived its original would count as a new event in a rebuild.
		for _, seq := range repeats {
			err = cmp.Or(err, t.bus.Delete(ctx, bus.EventStream, uint64(seq)))
		}
		if err == nil {
			err = t.bus.PublishAll(ctx, checkpoints)
		}
		if err != nil {
			return fmt.Errorf("cannot log checkpoints: %w", err)
		}
	}
	return nil
}

// cutAt is the message up to which a server's oldest ones take the given bytes.
func (r *reading) cutAt(serverID, bytes int64) int64 {
	return r.filledAt(bytes, `SELECT seq, size FROM events INDEXED BY events_by_server WHERE server = ?1
		UNION ALL SELECT seq, size FROM ledger WHERE server = ?1 ORDER BY seq`, serverID)
}

// cutAllAt is the same for the messages of all servers, from oldest on.
func (r *reading) cutAllAt(oldest, bytes int64) int64 {
	return r.filledAt(bytes, `SELECT seq, size FROM events WHERE seq >= ?1
		UNION ALL SELECT seq, size FROM ledger WHERE seq >= ?1 ORDER BY seq`, oldest)
}

func (r *reading) filledAt(bytes int64, query string, argument int64) (seq int64) {
	if bytes == 0 {
		return 0
	}
	var size int64
	for range r.query(query, argument).each(&seq, &size) {
		if bytes -= size; bytes <= 0 {
			break
		}
	}
	return seq
}

// projectorPatience is how long Trim waits for a projector that does not move.
const projectorPatience = time.Minute

// awaitCheckpoints returns the log's last checkpoint once the store has met it.
// Until then it knows neither the whole state nor what is trimmed already.
func (t trimming) awaitCheckpoints(ctx context.Context) (seq int64, err error) {
	last, _, err := t.bus.Last(ctx, bus.EventStream, bus.Checkpoint.Under())
	var position, before uint64
	for movedAt := time.Now(); err == nil; err = bus.Pause(ctx, 10*time.Millisecond) {
		if position, err = t.store.Position(ctx); err != nil || position >= last.Seq {
			return int64(last.Seq), err
		}
		if position != before {
			before, movedAt = position, time.Now()
		} else if time.Since(movedAt) > projectorPatience {
			return 0, errors.New("cannot trim the log while the projector stands still")
		}
	}
	return 0, err
}
