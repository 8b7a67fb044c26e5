package projector

import (
	"errors"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// checkpoint is the body on bus.Checkpoint. It stands in for all messages of
// one server, or for a proxy's rejected input, up to Through. Its times are
// Unix nanoseconds.
type checkpoint struct {
	V       int    `json:"v"`
	ID      string `json:"id"`
	Through int64  `json:"through"`
	facts
	HealthySince instant `json:"healthy_since,omitempty"`
	Horizon      instant `json:"horizon,omitempty"`
	// Failures counts those that are trimmed, with the time of the last.
	Failures []namedRun `json:"failures,omitempty"`
	// Unended holds those of them that are later than Horizon, with the time of the first.
	Unended []namedRun `json:"unended,omitempty"`
	// Kept holds the two events at most that the active failure may be one of.
	Kept     []keptEvent `json:"kept,omitempty"`
	Fixes    []fixCount  `json:"fixes,omitempty"`
	Rejected int64       `json:"rejected,omitempty"`
}

// namedRun is a run that means the same to every database.
type namedRun struct {
	classKey
	Count int64   `json:"count"`
	Time  instant `json:"time"`
}

type keptEvent struct {
	Seq   int64        `json:"seq"`
	Event schema.Event `json:"event"`
}

// fixCount counts executions.
type fixCount struct {
	FixerKey string `json:"fixer_key"`
	Outcome  string `json:"outcome"`
	Count    int64  `json:"count"`
}

func checkpointSubject(name view.Name) string {
	if name.Server == "" {
		return bus.Checkpoint.Subject(name.Proxy)
	}
	return bus.Checkpoint.Subject(name.Proxy, name.Server)
}

func (c *checkpoint) check(seq int64) error {
	badRun := func(r namedRun) bool { return r.Code == "" || r.Count <= 0 || r.Time <= 0 }
	badEvent := func(k keptEvent) bool {
		return k.Seq <= 0 || k.Seq > c.Through || k.Event.Kind != schema.KindFailure || k.Event.Code == "" || k.Event.Time.IsZero()
	}
	if c.Through <= 0 || c.Through >= seq || slices.ContainsFunc(c.Failures, badRun) || slices.ContainsFunc(c.Unended, badRun) || slices.ContainsFunc(c.Kept, badEvent) {
		return errors.New("the checkpoint contradicts itself")
	}
	return nil
}

func (all *classes) runsOf(named []namedRun) (runs []run) {
	for _, r := range named {
		runs = append(runs, run{all.failure(r.classKey).id, r.Count, r.Time})
	}
	return runs
}

func (all *classes) named(runs []run) (named []namedRun) {
	for _, r := range runs {
		named = append(named, namedRun{all.get(r.class).classKey, r.count, r.time})
	}
	return named
}

// isExecution holds for the attempts that count towards a fixer's rate.
const isExecution = "mode = 'execute' AND outcome != '' AND undo_of = ''"

// makeCheckpoint folds a server's messages up to through into its last checkpoint.
func (r *reading) makeCheckpoint(serverID, through int64) *checkpoint {
	s := r.loadServer(serverID)
	c := &checkpoint{
		V: schema.Version, ID: bus.NewID(), Through: through,
		facts: s.facts, HealthySince: s.healthySince, Horizon: s.horizon,
		Rejected: s.base.Rejected + r.number("SELECT count(*) FROM rejected WHERE server = ? AND seq <= ?", serverID, through),
	}
	r.trimFailures(s, c)
	var count fixCount
	for range r.query(`SELECT fixer_key, outcome, sum(count) FROM (
			SELECT fixer_key, outcome, count FROM trimmed_fixes WHERE server = ?1 UNION ALL
			SELECT fixer_key, outcome, 1 FROM attempts WHERE server = ?1 AND seq <= ?2 AND `+isExecution+`
		) GROUP BY 1, 2`, serverID, through).each(&count.FixerKey, &count.Outcome, &count.Count) {
		c.Fixes = append(c.Fixes, count)
	}
	return c
}

func (r *reading) trimFailures(s *server, c *checkpoint) {
	kept := r.eventsToKeep(s, c.Through)
	for _, seq := range kept {
		c.Kept = append(c.Kept, keptEvent{seq, r.classes.event(seq)})
	}
	counts := tallies(r.classes.runsOf(s.base.Failures))
	// Runs are cut at the oks that stay, so that each falls into its own incident again.
	var unended []run
	var current incident
	for st := range r.timeline(s.id, r.classes.runsOf(s.base.Unended)) {
		trimmed := st.seq <= c.Through && !slices.Contains(kept, st.seq)
		switch failures := (run{st.class, st.count, st.time}); {
		case st.class.endsIncident() && trimmed:
			c.Horizon, unended, current = max(c.Horizon, st.time), nil, nil
		case st.class.endsIncident():
			unended, current = append(unended, current...), nil
		case st.class.isFailure() && trimmed:
			if st.seq != 0 {
				counts.add(failures)
			}
			if st.time > c.Horizon {
				current.add(failures)
			}
		}
	}
	c.Failures, c.Unended = r.classes.named(counts), r.classes.named(append(unended, current...))
}

// eventsToKeep picks the last failure and the last cause of the open incident
// up to through. Later ones do not make them needless: those may yet be
// reclassified as noise.
func (r *reading) eventsToKeep(s *server, through int64) (kept []int64) {
	var latest fold
	var m mark
	for range r.query("SELECT time, id, seq, class FROM events INDEXED BY events_by_server WHERE server = ? AND time > ? AND class > ? AND seq <= ?",
		s.id, s.lastEnd(), classRemoved, through).each(&m.time, &m.id, &m.seq, &m.class) {
		latest.noteFailure(m, r.classes.get(m.class))
	}
	for _, seq := range []int64{latest.lastCause.seq, latest.lastFailure.seq} {
		if seq != 0 && !slices.Contains(kept, seq) {
			kept = append(kept, seq)
		}
	}
	return kept
}

// applyCheckpoint puts c in the place of the rows that it covers, whether or
// not this database ever saw them. That is why a rebuild gives the same tables.
func (w *writer) applyCheckpoint(s *server, seq int64, c *checkpoint) {
	if c.Through < s.base.Through {
		return // two services trimmed at once
	}
	const covered = " WHERE server = ? AND seq <= ?"
	w.rollUpCovered(s, c.Through, -1)
	for _, table := range []string{"events INDEXED BY events_by_server", "fixes", "rejected", "ledger"} {
		w.exec("DELETE FROM "+table+covered, s.id, c.Through)
	}
	w.exec("DELETE FROM repeats WHERE server = ? AND original <= ?", s.id, c.Through)
	for _, kept := range c.Kept {
		w.addEventRow(s, kept.Seq, 0, &kept.Event)
	}
	w.eventRows.flush()
	w.rollUpCovered(s, c.Through, 1)
	w.exec("DELETE FROM trimmed_fixes WHERE server = ?", s.id)
	for _, count := range c.Fixes {
		w.exec("REPLACE INTO trimmed_fixes VALUES (?, ?, ?, ?)", s.id, count.FixerKey, count.Outcome, count.Count)
	}
	s.merge(c.facts)
	s.base, s.outdated = *c, true
	s.base.Kept, s.base.Fixes = nil, nil
	w.exec("REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?)", s.id, seq, c.Through, c.Rejected, w.encode(s.base))
}

func (w *writer) rollUpCovered(s *server, through, sign int64) {
	failure := run{count: sign}
	for range w.query("SELECT class, time FROM events INDEXED BY events_by_server WHERE server = ? AND seq <= ?", s.id, through).each(&failure.class, &failure.time) {
		w.rollups.add(s, failure)
	}
}
