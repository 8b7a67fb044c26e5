package projector

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// Trouble that outlasts a mute is announced when the mute ends. A mute that runs
// out is lifted by a message in the log, so that all projectors agree on when.

// muteCheckEvery is how often the holder of the lease looks for mutes that have run out.
const muteCheckEvery = time.Second

// muteEnd is when the mute runs out, or 0 if there is none.
func (f *facts) muteEnd() instant {
	switch m := f.Mute; {
	case m == nil || m.Off || m.UntilRecovered && f.LastOK > instantOf(m.Time):
		return 0
	case m.Until.IsZero():
		return forever
	default:
		return instantOf(m.Until)
	}
}

// muteAt is the mute that is in force, or nil.
func (f *facts) muteAt(now instant) *bus.Muted {
	if f.muteEnd() <= now {
		return nil
	}
	return f.Mute
}

// applyFacts takes a mute or a step of healing.
func (w *writer) applyFacts(s *server, m *message, news facts) {
	end := s.muteEnd()
	if s.merge(news); end == 0 || !s.Mute.Off || m.seq <= w.published {
		return
	}
	if s.outdated {
		w.refold(s)
	}
	active := s.active(w.classes)
	if active.class == 0 || s.open.start() >= end { // what began after the mute ran out was not held back
		return
	}
	now, failure := s.condition(w.classes), w.classes.event(active.seq)
	w.changes.add(m.seq, schema.StateChange{
		ID: s.Mute.ID, Time: m.arrived.time(), Proxy: s.name.Proxy, Server: s.name.Server,
		Status: now.status, Previous: now.status, Code: now.code, Cause: failure.Cause, Backfill: failure.Backfill,
	})
}

// liftExpiredMutes does nothing during a replay, whose mutes were lifted long ago.
func (p *publisher) liftExpiredMutes(ctx context.Context) error {
	if p.outbox.readMeta().position < p.sent {
		return p.outbox.err
	}
	r := reading{session: p.outbox, now: instantOf(time.Now())}
	expired := r.numbers("SELECT server FROM states WHERE muted AND muted <= ?", r.now)
	if len(expired) == 0 {
		return r.err
	}
	var lifts []bus.Outgoing
	for _, s := range r.standings(expired) {
		if end := s.muteEnd(); end == 0 || end > r.now {
			continue
		}
		// With the same time and a greater id, it outranks that mute and no later one.
		lift := bus.Muted{V: schema.Version, ID: s.Mute.ID + ".end", Time: s.Mute.Time, Proxy: s.name.Proxy, Server: s.name.Server, Off: true}
		subject, body := bus.Mute.Subject(lift.Proxy, lift.Server), []byte(r.encode(lift))
		// The id has NATS drop the repeats that are sent until the first is projected.
		lifts = append(lifts, bus.Outgoing{Subject: subject, Data: body, ID: fmt.Sprintf("%x", sha256.Sum256(body))})
	}
	if r.err != nil {
		return r.err
	}
	return p.bus.PublishAll(ctx, lifts)
}
