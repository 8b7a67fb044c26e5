package projector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// applyEvents stores all the events first, since only SQLite knows which are
// repeats. So whatever reads the rows while they are folded stops at w.position.
func (w *writer) applyEvents(messages []message) {
	servers := make([]*server, len(messages))
	for i, m := range messages {
		if servers[i] = w.change(m.owner); servers[i].outdated {
			w.refold(servers[i])
		}
	}
	for i, m := range messages {
		w.addEventRow(servers[i], m.seq, m.size, m.body.(*schema.Event))
	}
	w.eventRows.flush()
	var stored []int64
	hasRepeats := w.number("SELECT count(*) FROM events WHERE seq >= ?", messages[0].seq) < int64(len(messages))
	if hasRepeats {
		stored = w.numbers("SELECT seq FROM events WHERE seq >= ? ORDER BY seq", messages[0].seq)
	}
	for i := range messages {
		m, s := &messages[i], servers[i]
		w.position = m.seq
		if _, found := slices.BinarySearch(stored, m.seq); found || !hasRepeats {
			w.foldEvent(s, m)
			continue
		}
		w.exec("INSERT INTO repeats SELECT server, seq, ? FROM events WHERE proxy = ? AND id = ?", m.seq, s.proxyID, m.body.(*schema.Event).ID)
		w.enterInLedger(s, m)
	}
}

func (w *writer) addEventRow(s *server, seq, size int64, e *schema.Event) {
	c := w.classes.of(e)
	var shape any
	if c.Code == schema.UnknownUnclassified {
		shape = shapeHash(shapeOf(e))
	}
	w.eventRows.add(seq, s.proxyID, e.ID, s.id, int64(instantOf(e.Time)), int64(c.id), shape, size, w.classes.compress(c, e))
}

func (w *writer) foldEvent(s *server, m *message) {
	e := m.body.(*schema.Event)
	c, at := w.classes.of(e), instantOf(e.Time)
	before := s.condition(w.classes)
	switch {
	case c.id.isFailure():
		failure := run{c.id, 1, at}
		w.extendIncident(s, failure)
		w.rollups.add(s, failure)
		s.count(failure)
		s.noteFailure(mark{at, strings.Clone(e.ID), m.seq, c.id}, c)
	case c.id.endsIncident():
		w.endIncident(s, at)
	}
	s.merge(factsOf(e))
	s.weigh(m.seq, m.size)
	if from := s.healthyFrom(); c.id == classOK && at >= from {
		s.healthySince = earliest(s.healthySince, at)
	} else if s.healthySince < from {
		s.healthySince = w.firstOK(s)
	}
	active := s.active(w.classes)
	if active.seq == m.seq {
		s.cause, s.failure, s.causeSeq = strings.Clone(e.Cause), packActive(s.failure, c, e), m.seq
	}
	if after := s.condition(w.classes); after != before && m.seq > w.published {
		w.changes.add(m.seq, schema.StateChange{
			ID: e.ID, Time: e.Time, Proxy: s.name.Proxy, Server: s.name.Server,
			Status: after.status, Previous: before.status, Code: after.code, Cause: w.causeOf(s, active),
			Muted: s.muteAt(m.arrived) != nil, Backfill: e.Backfill,
		})
	}
}

func (s *server) count(failures run) {
	s.tallies.add(failures)
	s.failures += failures.count
	s.failedAt = max(s.failedAt, failures.time)
}

// firstOK finds healthySince anew.
func (w *writer) firstOK(s *server) instant {
	from := s.healthyFrom()
	if s.LastOK < from {
		return 0
	}
	first := instant(w.number("SELECT time FROM events INDEXED BY events_by_server WHERE server = ? AND time >= ? AND class = ? AND seq <= ? ORDER BY time LIMIT 1",
		s.id, from, classOK, w.position))
	for _, trimmed := range []instant{s.base.HealthySince, s.base.LastOK} {
		if trimmed >= from {
			first = earliest(first, trimmed)
		}
	}
	return first
}

// event reads one row. The caller adds the names.
func (all *classes) event(seq int64) schema.Event {
	var id string
	var at instant
	var class classID
	var body []byte
	if !all.session.query("SELECT id, time, class, body FROM events WHERE seq = ?", seq).scan(&id, &at, &class, &body) {
		all.session.fail(errDamaged)
		return schema.Event{}
	}
	e := all.expand(class, body)
	e.ID, e.Time = id, at.time()
	return e
}

// reclassify gives a stored event a later verdict. One that a checkpoint covers
// keeps the verdict that the checkpoint holds.
func (w *writer) reclassify(s *server, later *schema.Event) {
	var seq, size int64
	if !w.query("SELECT seq, size FROM events WHERE proxy = ? AND id = ? AND server = ? AND seq > ?", s.proxyID, later.ID, s.id, s.base.Through).scan(&seq, &size) {
		return
	}
	e := w.classes.event(seq)
	if e.Kind != schema.KindFailure && e.Kind != schema.KindNoise ||
		cmp.Or(cmp.Compare(later.Revision, e.Revision), cmp.Compare(later.Code, e.Code)) <= 0 {
		return
	}
	at := instantOf(e.Time)
	w.rollups.add(s, run{w.classes.of(&e).id, -1, at})
	e.Kind, e.Code, e.Verdict = later.Kind, later.Code, later.Verdict
	w.rollups.add(s, run{w.classes.of(&e).id, 1, at})
	w.exec("DELETE FROM events WHERE seq = ?", seq)
	w.addEventRow(s, seq, size, &e)
	w.eventRows.flush()
	s.outdated = true
}
