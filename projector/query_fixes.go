package projector

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// undoneAt is the time at which the attempt a was undone, or 0.
const undoneAt = `coalesce((SELECT min(u.time) FROM fixes u INDEXED BY fixes_undone WHERE u.undo_of = a.id AND u.undo_of != ''
	AND u.server = a.server AND u.mode = 'execute' AND u.outcome = 'success'), 0)`

// askedBy prefers the request's subject, which NATS vouches for, to what a result says.
const askedBy = `coalesce((SELECT q.asker FROM fixes q WHERE q.id = a.id AND q.server = a.server AND q.outcome = '' ORDER BY q.seq LIMIT 1), a.asker)`

const allAttempts = "attempts a WHERE 1"

func (r *reading) attempts(f Filter) clause {
	from := r.scopeOf(f).narrow(clause{sql: allAttempts})
	if !f.Since.IsZero() {
		from = from.and("time >= ?", instantOf(f.Since))
	}
	if f.Code != "" {
		from = from.and("code GLOB ? AND code != ''", strings.ToUpper(f.Code))
	}
	if f.ID != "" {
		from = from.and("id = ?", f.ID)
	}
	return from
}

// Fixes lists attempts, previews and those under way too, the newest first.
func (s *Store) Fixes(ctx context.Context, f Filter) ([]Fix, error) {
	return list(ctx, s, func(r *reading) (fixes []Fix) {
		var body, counts []byte
		var asker string
		var undone instant
		var server int64
		var servers []int64
		onPage := r.attempts(f).then(" ORDER BY time DESC, id DESC").paged(f)
		from := clause{"fixes a JOIN states USING (server) WHERE seq IN (SELECT seq FROM " + onPage.sql + ") ORDER BY time DESC, id DESC", onPage.args}
		for range r.selecting("server, body, tallies, "+askedBy+", "+undoneAt, from).each(&server, &body, &counts, &asker, &undone) {
			var fix Fix
			r.decode(body, &fix.FixEnded)
			if fix.Asker = asker; isRepair(&fix.FixEnded) {
				fix.Held = new(undone == 0 && !r.cameBack(&fix.FixEnded, counts))
			}
			fixes, servers = append(fixes, fix), append(servers, server)
		}
		flags := r.flags(servers)
		for i := range fixes {
			fixes[i].Flags = flags[servers[i]]
		}
		return fixes
	})
}

func isRepair(fix *bus.FixEnded) bool {
	return fix.Mode == "execute" && fix.Outcome == "success" && fix.UndoOf == ""
}

func (r *reading) cameBack(fix *bus.FixEnded, packed []byte) bool {
	var counts tallies
	r.fail(unpack(packed, counts.pack))
	return slices.ContainsFunc(counts, func(tally run) bool {
		return r.classes.get(tally.class).classKey == classKey{Code: fix.Code} && tally.time > instantOf(fix.Time)
	})
}

// repair is an execution that succeeded.
type repair struct {
	bus.FixEnded
	undone instant
}

// repairs lists those of each server, the oldest first.
func (r *reading) repairs(servers []int64) map[int64][]repair {
	found := map[int64][]repair{}
	var server int64
	var body sql.RawBytes
	var undone instant
	for range r.query("SELECT server, body, "+undoneAt+" FROM attempts a WHERE outcome = 'success' AND "+isExecution+" AND server"+inSet+" ORDER BY time, id", setOf(servers)).
		each(&server, &body, &undone) {
		fix := repair{undone: undone}
		r.decode(body, &fix.FixEnded)
		found[server] = append(found[server], fix)
	}
	return found
}

// verifyWindow is how long after a fix an ok still counts as its work. A
// built-in fixer sends its ok first, and a proxy's own may leave it to the next call.
const verifyWindow = instant(time.Minute)

// ended reports whether the incident ended while this fix ran, or soon after.
func (fix repair) ended(in incidentRow) bool {
	finished := instantOf(fix.Time)
	began := finished - instant(time.Duration(fix.DurationMS+1)*time.Millisecond)
	if fix.DurationMS <= 0 { // not told
		began = finished - verifyWindow
	}
	return in.end != 0 && fix.NextCode == "" && finished >= in.start && began <= in.end && in.end <= finished+verifyWindow
}

// allExecutions counts every result, and takes away the few that another result
// for their id outranks. Asking attempts would take a look-up for each.
const allExecutions = `(
	SELECT fixer_key, outcome, count(*) AS count FROM fixes WHERE ` + isExecution + ` GROUP BY 1, 2 UNION ALL
	SELECT fixer_key, outcome, -1 FROM (SELECT id, server FROM fixes WHERE outcome != '' GROUP BY 1, 2 HAVING count(*) > 1)
	CROSS JOIN fixes r USING (id, server) WHERE ` + isExecution + ` AND NOT EXISTS (SELECT 1 FROM attempts a WHERE a.seq = r.seq))`

// countFixes counts executions. Of trimmed ones, neither time nor code is known.
func (r *reading) countFixes(f Filter) (counts []fixCount) {
	var count fixCount
	gather := func(columns string, from clause) {
		for range r.selecting(columns, from.then(" GROUP BY 1, 2")).each(&count.FixerKey, &count.Outcome, &count.Count) {
			if count.Count > 0 {
				counts = append(counts, count)
			}
		}
	}
	attempts := r.attempts(f)
	if attempts.sql == allAttempts {
		gather("fixer_key, outcome, sum(count)", clause{sql: allExecutions})
	} else {
		gather("fixer_key, outcome, count(*)", attempts.and(isExecution))
	}
	if f.Since.IsZero() && f.Code == "" && f.ID == "" {
		gather("fixer_key, outcome, sum(count)", r.scopeOf(f).narrow(clause{sql: "trimmed_fixes WHERE 1"}))
	}
	return counts
}

// FixerRates says how often each fixer worked, the most used first. A request
// that was blocked did not run, and does not count.
func (s *Store) FixerRates(ctx context.Context, f Filter) ([]FixerRate, error) {
	return list(ctx, s, func(r *reading) (rates []FixerRate) {
		for _, count := range r.countFixes(f) {
			if count.Outcome == "blocked" || count.FixerKey == "" {
				continue
			}
			i := slices.IndexFunc(rates, func(rate FixerRate) bool { return rate.FixerKey == count.FixerKey })
			if i < 0 {
				i, rates = len(rates), append(rates, FixerRate{FixerKey: count.FixerKey})
			}
			rate := &rates[i]
			if rate.Executed += count.Count; count.Outcome == "success" {
				rate.Succeeded += count.Count
			}
			rate.SuccessRate = float64(rate.Succeeded) / float64(max(rate.Executed, 1))
		}
		slices.SortFunc(rates, func(a, b FixerRate) int {
			return cmp.Or(cmp.Compare(b.Executed, a.Executed), cmp.Compare(a.FixerKey, b.FixerKey))
		})
		return page(rates, f)
	})
}
