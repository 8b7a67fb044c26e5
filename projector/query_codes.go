package projector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// Codes counts failures by code, the most frequent first: those of all time,
// or with f.Since those that retention has left.
func (s *Store) Codes(ctx context.Context, f Filter) ([]CodeCount, error) {
	return list(ctx, s, func(r *reading) []CodeCount {
		codes := r.tallyCodes(f)
		if !f.Since.IsZero() {
			counts := map[schema.Code]int64{}
			r.countFailures(f, forever, func(failures run) { counts[r.classes.get(failures.class).Code] += failures.count })
			for i := range codes {
				codes[i].Count = counts[codes[i].Code]
			}
		}
		codes = slices.DeleteFunc(codes, func(c CodeCount) bool { return c.Count == 0 })
		slices.SortFunc(codes, func(a, b CodeCount) int {
			return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Code, b.Code))
		})
		return page(codes, f)
	})
}

// tallyCodes adds up the servers' tallies of the codes that they have had since f.Since.
func (r *reading) tallyCodes(f Filter) (codes []CodeCount) {
	type sum struct {
		count, servers, lastServer int64
		last                       instant
	}
	sums, byClass := map[schema.Code]*sum{}, make([]*sum, len(r.classes.byID))
	for _, id := range r.failureClasses(f) {
		code := r.classes.get(id).Code
		sums[code] = cmp.Or(sums[code], &sum{})
		byClass[id] = sums[code]
	}
	from, narrowed := owners(f)
	if !narrowed {
		from = clause{sql: "states"}
	}
	since := instantOf(f.Since)
	// One blob for all servers, since fetching a row costs more than adding it up.
	p := packer{reading: true}
	r.selecting("coalesce(group_concat(tallies, ''), '')", from).scan(&p.in)
	var counts tallies
	for server := int64(1); p.more(); server++ {
		counts.pack(&p)
		for _, tally := range counts {
			if total := byClass[r.classes.get(tally.class).id]; total != nil && tally.time >= since {
				total.count, total.last = total.count+tally.count, max(total.last, tally.time)
				if total.lastServer != server { // a code can have two classes
					total.servers, total.lastServer = total.servers+1, server
				}
			}
		}
	}
	if p.broken {
		r.fail(errDamaged)
	}
	for code, total := range sums {
		if total.count > 0 {
			entry, _ := schema.Get(code)
			codes = append(codes, CodeCount{
				Code: code, Severity: cmp.Or(entry.Severity, schema.SeverityError), Count: total.count, Servers: total.servers, LastSeen: total.last.time(),
			})
		}
	}
	return codes
}

// countFailures hands over the failures since f.Since in runs, none of which
// reaches across a multiple of step. It reads rollups where it can: events up
// to the first whole minute, then minutes up to the first whole hour, then hours.
func (r *reading) countFailures(f Filter, step instant, add func(run)) {
	classes, sc, since := r.failureClasses(f), r.scopeOf(f), instantOf(f.Since)
	wholeFrom := func(width instant) instant {
		if sc.isFew() || step != forever && step%width != 0 || since > forever-width {
			return forever
		}
		return (since + width - 1) / width * width
	}
	minutes, hours := wholeFrom(minute), wholeFrom(hour)
	var failures run
	gather := func(query clause) {
		for range r.query("SELECT "+query.sql, query.args...).each(&failures.class, &failures.time, &failures.count) {
			if failures.count > 0 {
				add(failures)
			}
		}
	}
	events := sc.events(classes).and("time >= ? AND time < ?", since, minutes)
	if step == forever {
		gather(clause{"class, 0, count(*) FROM " + events.sql, events.args}.then(" GROUP BY class"))
	} else {
		gather(clause{"class, time, count(*) FROM " + events.sql, events.args}.then(" GROUP BY class, time / ?", step))
	}
	for _, part := range []struct{ width, from, to instant }{{minute, minutes, hours}, {hour, hours, forever}} {
		if part.from < part.to {
			gather(sc.buckets(part.width).and("bucket >= ? AND bucket < ? AND class"+inSet, part.from/part.width, part.to/part.width, setOf(classes)))
		}
	}
}

// buckets selects class, time and count from the rollups of one width. Those count all
// servers, so for a part of them each bucket is counted anew: unlike a GROUP BY, that sorts nothing.
func (sc scope) buckets(width instant) clause {
	count := clause{sql: "count"}
	if !sc.isAll() {
		count = sc.sift(clause{`(SELECT count(*) FROM events INDEXED BY events_by_class
			WHERE class = r.class AND time >= bucket * ? AND time < (bucket + 1) * ?`, []any{width, width}}).then(")")
	}
	return clause{"class, bucket * ?, ", []any{width}}.then(count.sql, count.args...).then(" FROM rollups r WHERE width = ?", width/minute)
}

// Trend counts failures by code in steps of time since f.Since, the oldest
// first. Steps start at multiples of their length, and empty ones are left out.
func (s *Store) Trend(ctx context.Context, f Filter, step time.Duration) ([]TrendPoint, error) {
	if step <= 0 {
		return nil, errors.New("the step of a trend must be longer than 0")
	}
	return list(ctx, s, func(r *reading) (points []TrendPoint) {
		type key struct {
			start instant
			code  schema.Code
		}
		counts := map[key]int64{}
		r.countFailures(f, instant(step), func(failures run) {
			counts[key{failures.time - failures.time%instant(step), r.classes.get(failures.class).Code}] += failures.count
		})
		for k, count := range counts {
			points = append(points, TrendPoint{Time: time.Unix(0, int64(k.start)).UTC(), Code: k.code, Count: count})
		}
		slices.SortFunc(points, func(a, b TrendPoint) int {
			if order := a.Time.Compare(b.Time); order != 0 {
				return order
			}
			return cmp.Compare(a.Code, b.Code)
		})
		return points
	})
}

// UnknownShapes groups the unclassified failures that differ only in numbers,
// paths and quoted names, the most frequent first.
func (s *Store) UnknownShapes(ctx context.Context, f Filter) ([]Shape, error) {
	return list(ctx, s, func(r *reading) (shapes []Shape) {
		unknown := slices.DeleteFunc(r.failureClasses(f), func(id classID) bool { return r.classes.get(id).Code != schema.UnknownUnclassified })
		from := r.scopeOf(f).events(unknown).and("time >= ? GROUP BY shape ORDER BY count(*) DESC, max(time) DESC, shape", instantOf(f.Since))
		var shape Shape
		var last instant
		var seq int64
		// Beside max, SQLite takes a plain column from the row that has the maximum.
		for range r.selecting("count(*), count(DISTINCT server), max(time), seq", from.paged(f)).each(&shape.Count, &shape.Servers, &last, &seq) {
			e := r.classes.event(seq)
			shape.Shape, shape.Example, shape.LastSeen = shapeOf(&e), exampleOf(&e), last.time()
			shapes = append(shapes, shape)
		}
		return shapes
	})
}
