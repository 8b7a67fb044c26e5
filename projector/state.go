package projector

import (
	"cmp"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// symptomWindow is how long after its cause a symptom leaves that in place.
	symptomWindow = instant(time.Minute)
	// A server flaps if this many incidents ended within flapWindow.
	flapCount  = 3
	flapWindow = instant(15 * time.Minute)
)

// fold is a server's state. It holds no status, only the maxima that a status
// follows from, so a late event is folded in like any other.
type fold struct {
	facts
	// lastCause is the latest failure that can explain a symptom.
	lastFailure, lastCause mark
	// failures and failedAt count the trimmed ones too.
	failures int64
	failedAt instant
	// healthySince is the first ok after the last failure and removal.
	healthySince instant
	// recoveries holds the ends of the latest incidents, the last first.
	recoveries [flapCount]instant
	// horizon is the latest trimmed event that ends an incident. Earlier failures form none.
	horizon instant
	// oldest and bytes describe the server's messages that no checkpoint covers.
	oldest, bytes int64
}

// mark stands for one event.
type mark struct {
	time  instant
	id    string
	seq   int64
	class classID
}

func (m mark) after(other mark) bool {
	return m.time > other.time || m.time == other.time && m.id > other.id
}

// noteFailure keeps the latest failure, and the latest cause.
func (f *fold) noteFailure(m mark, c *class) {
	if m.after(f.lastFailure) {
		f.lastFailure = m
	}
	if c.explains() && m.after(f.lastCause) {
		f.lastCause = m
	}
}

// active is the failure that gives the server its status, or the zero mark.
func (f *fold) active(all *classes) mark {
	switch {
	case f.lastFailure.time <= f.lastEnd():
		return mark{}
	case all.get(f.lastFailure.class).symptom && f.lastCause.time > f.lastEnd() && f.lastFailure.time-f.lastCause.time <= symptomWindow:
		return f.lastCause
	}
	return f.lastFailure
}

// condition is what subscribers are told the changes of.
type condition struct {
	status schema.Status
	code   schema.Code
}

func (f *fold) condition(all *classes) condition {
	switch active := f.active(all); {
	case active.class != 0:
		c := all.get(active.class)
		return condition{c.status, c.Code}
	case f.LastOK > f.LastRemoved:
		return condition{status: schema.StatusHealthy}
	case f.LastRemoved > 0 && f.LastRemoved >= f.LastRegistered:
		return condition{status: schema.StatusRemoved}
	}
	return condition{status: schema.StatusUnknown}
}

// since is when the open incident began, or else when the status did.
func (f *fold) since(open incident) instant {
	switch {
	case len(open) > 0:
		return open.start()
	case f.LastOK > f.LastRemoved:
		return f.healthySince
	case f.LastRemoved > 0:
		return max(f.LastRemoved, f.LastRegistered)
	}
	return f.FirstSeen
}

// healthyFrom is the earliest time at which an ok counts for healthySince.
func (f *fold) healthyFrom() instant { return max(f.failedAt, f.LastRemoved+1) }

func (f *fold) lastSeen() instant { return max(f.FirstSeen, f.LastRegistered, f.lastEnd(), f.failedAt) }

// heardOf is lastSeen, or 0 for a server that is removed.
func (f *fold) heardOf() instant {
	if seen := f.lastSeen(); seen != f.LastRemoved {
		return seen
	}
	return 0
}

// flapsFrom is the end of the oldest of the incidents that would make the server flap.
func (f *fold) flapsFrom() instant { return f.recoveries[flapCount-1] }

func isFlapping(from, now instant) bool { return now-from <= flapWindow }

// weigh notes one more message that retention can take.
func (f *fold) weigh(seq, size int64) {
	f.oldest = earliest(f.oldest, seq)
	f.bytes += size
}

func (f *fold) pack(p *packer) {
	f.facts.pack(p)
	for _, m := range [...]*mark{&f.lastFailure, &f.lastCause} {
		packInt(p, &m.time)
		packText(p, &m.id)
		packInt(p, &m.seq)
		packInt(p, &m.class)
	}
	packInt(p, &f.failures)
	packInt(p, &f.failedAt)
	packInt(p, &f.healthySince)
	for i := range f.recoveries {
		packInt(p, &f.recoveries[i])
	}
	packInt(p, &f.horizon)
	packInt(p, &f.oldest)
	packInt(p, &f.bytes)
}

// run is a number of failures of one class, and the time of one of them.
type run struct {
	class classID
	count int64
	time  instant
}

func (r *run) pack(p *packer) {
	packInt(p, &r.class)
	packInt(p, &r.count)
	packInt(p, &r.time)
}

// addRun keeps one run for each class, with the time that pick prefers.
func addRun(runs []run, added run, pick func(a, b instant) instant) []run {
	for i := range runs {
		if r := &runs[i]; r.class == added.class {
			r.count, r.time = r.count+added.count, pick(r.time, added.time)
			return runs
		}
	}
	return append(runs, added)
}

// tallies counts a server's failures of all time, with the last of each class.
type tallies []run

func (t *tallies) add(r run) { *t = addRun(*t, r, func(a, b instant) instant { return max(a, b) }) }

func (t *tallies) pack(p *packer) { packList(p, (*[]run)(t), (*run).pack) }

// incident counts the failures between two oks, with the first of each class.
type incident []run

func (in *incident) add(r run) { *in = addRun(*in, r, earliest) }

func (in *incident) pack(p *packer) { packList(p, (*[]run)(in), (*run).pack) }

func (in incident) start() (start instant) {
	for _, r := range in {
		start = earliest(start, r.time)
	}
	return start
}

func (in incident) mask() (mask int64) {
	for _, r := range in {
		mask |= r.class.bit()
	}
	return mask
}

// without is what is left when the later failures are taken away.
func (in incident) without(later incident) (earlier incident) {
	for _, r := range in {
		for _, l := range later {
			if l.class == r.class {
				r.count -= l.count
			}
		}
		if r.count > 0 {
			earlier = append(earlier, r)
		}
	}
	return earlier
}

func (all *classes) compareRuns(a, b run) int {
	return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(all.get(a.class).Code, all.get(b.class).Code))
}
