package projector

import (
	"context"
	"database/sql"
	"encoding/json"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// Every projector writes its changes of state to an outbox, in the transaction
// that makes them. The one that holds the lease publishes its own, and notes in
// the log how far it has come. So a successor leaves none out, and a database
// that is made anew publishes none again.

const (
	stateLease = "state"
	// markEvery bounds what a crash makes the next holder publish once more.
	markEvery = 200 * time.Millisecond
	// outboxRowBytes keeps a flood's changes from being read in one piece.
	outboxRowBytes = 256 << 10
)

var publishedSubject = bus.Control.Subject("published", "state")

// changeList packs the changes of one transaction, in rows.
type changeList struct {
	rows []changeRow
}

type changeRow struct {
	lastSeq int64
	packed  []byte
}

// add takes a change whose ID is still that of the event behind it.
func (l *changeList) add(seq int64, change schema.StateChange) {
	if len(l.rows) == 0 || len(l.rows[len(l.rows)-1].packed) > outboxRowBytes {
		l.rows = append(l.rows, changeRow{})
	}
	row := &l.rows[len(l.rows)-1]
	p := packer{out: row.packed}
	packChange(&p, &seq, &change)
	row.lastSeq, row.packed = seq, p.out
}

func packChange(p *packer, seq *int64, c *schema.StateChange) {
	at := instantOf(c.Time)
	packInt(p, seq)
	packInt(p, &at)
	c.Time = at.time()
	packText(p, &c.ID)
	packText(p, &c.Proxy)
	packText(p, &c.Server)
	packText(p, &c.Status)
	packText(p, &c.Previous)
	packText(p, &c.Code)
	packText(p, &c.Cause)
	packFlag(p, &c.Muted)
	packFlag(p, &c.Backfill)
}

func (w *writer) saveChanges() {
	for _, row := range w.changes.rows {
		w.exec("INSERT INTO outbox VALUES (?, ?)", row.lastSeq, row.packed)
	}
	w.changes.rows = nil
}

// unpublished returns the next changes after a position, and the position that they reach.
func (s *session) unpublished(after int64) (messages []bus.Outgoing, through int64) {
	s.exec("BEGIN")
	defer s.exec("COMMIT")
	through = max(after, s.readMeta().position)
	var rowEnd int64
	var packed sql.RawBytes
	for range s.query("SELECT position, changes FROM outbox WHERE position > ? ORDER BY position", after).each(&rowEnd, &packed) {
		s.fail(unpack(packed, func(p *packer) {
			for p.more() {
				var seq int64
				var change schema.StateChange
				if packChange(p, &seq, &change); seq > after {
					messages = append(messages, outgoingChange(seq, change))
				}
			}
		}))
		if len(messages) >= 2048 {
			return messages, rowEnd
		}
	}
	return messages, through
}

// outgoingChange names a change after its event, as every projector does. The
// checksum tells apart two events that took the same place in a restored log.
func outgoingChange(seq int64, change schema.StateChange) bus.Outgoing {
	change.ID = strconv.FormatInt(seq, 10) + "-" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(change.ID))), 16)
	data, _ := json.Marshal(change) // holds nothing that could fail
	return bus.Outgoing{Subject: schema.StateSubject(change.Status, change.Proxy, change.Server), Data: data, ID: change.ID}
}

// publisher is the work of the lease's holder.
type publisher struct {
	bus    *bus.Bus
	outbox *session
	logID  string
	// sent is how far changes are published, and marked how far the log says so.
	sent, marked int64
}

func (p *Projector) withPublisher(ctx context.Context, d *database, work func(context.Context, *publisher) error) error {
	return p.bus.WithLease(ctx, stateLease, d.name, func(ctx context.Context) error {
		marked, err := readMark(ctx, p.bus, publishedSubject, d.logID)
		if err != nil {
			return err
		}
		outbox, err := newSession(context.WithoutCancel(ctx), d.pool)
		if err != nil {
			return err
		}
		defer outbox.close()
		return work(ctx, &publisher{bus: p.bus, outbox: outbox, logID: d.logID, sent: marked.Position, marked: marked.Position})
	})
}

func (p *publisher) run(ctx context.Context, committed <-chan struct{}) error {
	var markDue <-chan time.Time
	muteCheck := time.NewTicker(muteCheckEvery)
	defer muteCheck.Stop()
	for {
		if err := p.sendAll(ctx); err != nil {
			return err
		}
		if markDue == nil && p.sent > p.marked {
			markDue = time.After(markEvery)
		}
		select {
		case <-committed:
		case <-muteCheck.C:
			if err := p.liftExpiredMutes(ctx); err != nil {
				return err
			}
		case <-markDue:
			markDue = nil
			if err := p.mark(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			// What is sent must not be sent again by a database that is made anew.
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			_ = p.mark(last)
			return ctx.Err()
		}
	}
}

// sendAll publishes all that is committed by now.
func (p *publisher) sendAll(ctx context.Context) error {
	end := p.outbox.readMeta().position
	for p.sent < end && p.outbox.err == nil {
		messages, through := p.outbox.unpublished(p.sent)
		if p.outbox.err != nil || through == p.sent {
			break
		}
		if err := p.bus.PublishAll(ctx, messages); err != nil {
			return err
		}
		if p.sent = through; p.sent < end { // a backlog takes long enough to be interrupted
			if err := p.mark(ctx); err != nil {
				return err
			}
		}
	}
	return p.outbox.err
}

func (p *publisher) mark(ctx context.Context) error {
	if p.sent == p.marked {
		return nil
	}
	err := writeMark(ctx, p.bus, publishedSubject, logMark{ID: p.logID, Position: p.sent})
	if err == nil {
		p.marked = p.sent
	}
	return err
}
