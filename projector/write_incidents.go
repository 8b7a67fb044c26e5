package projector

import (
	"cmp"
	"iter"
	"slices"
)

// A failure belongs to the first ok or removal that is not earlier than it, so
// an incident is known by its end. An event in time order changes only the open
// one, in memory. A late one mends the one incident that it falls into.

func (w *writer) extendIncident(s *server, failure run) {
	switch {
	case failure.time > s.lastEnd():
		s.open.add(failure)
	case failure.time > s.horizon:
		in, end := w.incidentEndingFrom(s, failure.time)
		if in == nil || in.start() > failure.time {
			next := instant(w.number(`SELECT time FROM events INDEXED BY events_by_server
				WHERE server = ? AND time >= ? AND class IN (?, ?) AND seq < ? ORDER BY time LIMIT 1`,
				s.id, failure.time, classOK, classRemoved, w.position))
			if next != end {
				in, end = nil, next
			}
		}
		in.add(failure)
		w.replaceIncident(s, in, end)
	}
}

func (w *writer) endIncident(s *server, at instant) {
	switch {
	case len(s.open) > 0 && at >= s.failedAt:
		w.closeOpenIncident(s, at)
	case len(s.open) > 0 && at >= s.open.start():
		later := w.failuresBetween(s, at, forever)
		s.open = s.open.without(later)
		w.closeOpenIncident(s, at)
		s.open = later
	case at < s.recoveries[0] && at > s.horizon:
		if in, end := w.incidentEndingFrom(s, at); end != at && in != nil && in.start() <= at {
			later := w.failuresBetween(s, at, end)
			w.replaceIncident(s, in.without(later), at)
			w.replaceIncident(s, later, end)
		}
	}
}

func (w *writer) closeOpenIncident(s *server, end instant) {
	w.addIncidentRow(s, s.open, end)
	s.open = s.open[:0]
	copy(s.recoveries[1:], s.recoveries[:])
	s.recoveries[0] = end
}

func (w *writer) addIncidentRow(s *server, in incident, end instant) {
	w.exec("INSERT INTO incidents VALUES (?, ?, ?, ?, ?)", s.id, int64(end), int64(in.start()), in.mask(), w.blob(in.pack))
}

// incidentEndingFrom returns the first incident that ends at or after at, or nil.
func (w *writer) incidentEndingFrom(s *server, at instant) (in incident, end instant) {
	var runs []byte
	if w.query("SELECT ended, runs FROM incidents WHERE server = ? AND ended >= ? ORDER BY ended LIMIT 1", s.id, at).scan(&end, &runs) {
		w.fail(unpack(runs, in.pack))
	}
	return in, end
}

func (w *writer) replaceIncident(s *server, in incident, end instant) {
	w.exec("DELETE FROM incidents WHERE server = ? AND ended = ?", s.id, end)
	if len(in) > 0 {
		w.addIncidentRow(s, in, end)
	}
	if end >= s.recoveries[flapCount-1] {
		clear(s.recoveries[:])
		for i, ended := range w.numbers("SELECT ended FROM incidents WHERE server = ? ORDER BY ended DESC LIMIT ?", s.id, flapCount) {
			s.recoveries[i] = instant(ended)
		}
	}
}

// failuresBetween gathers those later than after, and not later than until.
func (w *writer) failuresBetween(s *server, after, until instant) (in incident) {
	failure := run{count: 1}
	for range w.query("SELECT class, time FROM events INDEXED BY events_by_server WHERE server = ? AND time > ? AND time <= ? AND class > ? AND seq < ?",
		s.id, after, until, classRemoved, w.position).each(&failure.class, &failure.time) {
		in.add(failure)
	}
	for _, trimmed := range w.classes.runsOf(s.base.Unended) {
		if trimmed.time > after && trimmed.time <= until {
			in.add(trimmed)
		}
	}
	return in
}

// step is one row of a server's history, or a run of trimmed failures, whose seq is 0.
type step struct {
	mark
	count, size int64
}

// timeline yields a server's rows among the given runs, by time, with failures
// before the ends of incidents in a tie.
func (s *session) timeline(serverID int64, trimmed []run) iter.Seq[step] {
	slices.SortFunc(trimmed, func(a, b run) int { return cmp.Compare(a.time, b.time) })
	return func(yield func(step) bool) {
		yieldTrimmed := func(until instant) bool {
			for ; len(trimmed) > 0 && trimmed[0].time <= until; trimmed = trimmed[1:] {
				if r := trimmed[0]; !yield(step{mark: mark{time: r.time, class: r.class}, count: r.count}) {
					return false
				}
			}
			return true
		}
		row := step{count: 1}
		for range s.query("SELECT time, id, seq, class, size FROM events INDEXED BY events_by_server WHERE server = ? ORDER BY time, class DESC", serverID).
			each(&row.time, &row.id, &row.seq, &row.class, &row.size) {
			if !yieldTrimmed(row.time) || !yield(row) {
				return
			}
		}
		yieldTrimmed(forever)
	}
}

// refold computes all that depends on verdicts anew, from the checkpoint and the rows.
func (w *writer) refold(s *server) {
	w.exec("DELETE FROM incidents WHERE server = ?", s.id)
	s.fold = fold{facts: s.facts, horizon: s.base.Horizon}
	s.tallies, s.open, s.cause, s.failure, s.causeSeq, s.outdated = nil, nil, "", nil, 0, false
	for _, trimmed := range w.classes.runsOf(s.base.Failures) {
		s.count(trimmed)
	}
	w.query("SELECT coalesce(min(seq), 0), coalesce(sum(size), 0) FROM ledger WHERE server = ?", s.id).scan(&s.oldest, &s.bytes)
	for st := range w.timeline(s.id, w.classes.runsOf(s.base.Unended)) {
		if st.seq > s.base.Through {
			s.weigh(st.seq, st.size)
		}
		if st.class.endsIncident() && len(s.open) > 0 {
			w.closeOpenIncident(s, st.time)
		}
		if !st.class.isFailure() {
			continue
		}
		failures := run{st.class, st.count, st.time}
		if st.time > s.horizon {
			s.open.add(failures)
		}
		if st.seq != 0 {
			s.count(failures)
			s.noteFailure(st.mark, w.classes.get(st.class))
		}
	}
	s.healthySince = w.firstOK(s)
}
