package projector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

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
	wanted := make([]bool, len(r.classes.byID))
	for _, id := range classes {
		wanted[id] = true
	}
	take := func(failures run) {
		if failures.count > 0 && wanted[r.classes.get(failures.class).id] {
			add(failures)
		}
	}
	if !sc.isAll() { // the minutes count all servers
		minutes = hours
	}
	r.countEvents(sc.events(classes).and("time >= ? AND time < ?", since, minutes), step, take)
	r.countBuckets(minute, span{minutes, hours}, take)
	switch {
	case sc.isAll():
		r.countBuckets(hour, span{hours, forever}, take)
	case r.version == 1:
		r.countEvents(sc.events(classes).and("time >= ?", hours), step, take)
	default:
		r.countServerHours(sc, hours, take)
	}
}

func (r *reading) countEvents(events clause, step instant, add func(run)) {
	if step == forever {
		var failures run
		for range r.selecting("class, count(*)", events.then(" GROUP BY class")).each(&failures.class, &failures.count) {
			add(failures)
		}
		return
	}
	// A GROUP BY would sort them.
	for row := range r.inBulk(events, "class", fmt.Sprint("time / ", int64(step))) {
		add(run{classID(r.parse(row[0])), 1, instant(r.parse(row[1])) * step})
	}
}

func (r *reading) countBuckets(width instant, within span, add func(run)) {
	if within.from >= within.to {
		return
	}
	from := clause{"rollups WHERE width = ? AND bucket >= ? AND bucket < ?", []any{width / minute, within.from / width, within.to / width}}
	for row := range r.inBulk(from, "class", "count", "bucket") {
		add(run{classID(r.parse(row[0])), r.parse(row[1]), instant(r.parse(row[2])) * width})
	}
}

func (r *reading) countServerHours(sc scope, from instant, add func(run)) {
	if from == forever {
		return
	}
	var bucket instant
	var counts string
	sums := make([]int64, len(r.classes.byID))
	for range r.query("SELECT bucket, group_concat(counts, '') FROM server_hours WHERE bucket >= ? GROUP BY bucket", from/hour).each(&bucket, &counts) {
		addMembers(sums, counts, sc.member)
		for class, count := range sums {
			add(run{classID(class), count, bucket * hour})
		}
		clear(sums)
	}
}

// addMembers adds to sums, by class, the counts of the servers that member has a 1 for.
func addMembers(sums []int64, counts string, member []byte) {
	for len(counts) > 0 {
		var server, class, count uint64
		// Nearly every serverHour takes two bytes, one and one. A long trend reads a million.
		if len(counts) >= 4 && counts[0] >= 0x80 && counts[1]|counts[2]|counts[3] < 0x80 {
			server, class, count, counts = uint64(counts[0]&0x7f)|uint64(counts[1])<<7, uint64(counts[2]), uint64(counts[3]), counts[4:]
		} else {
			p := packer{reading: true, in: counts}
			server, class, count = p.uvarint(), p.uvarint(), p.uvarint()
			counts = counts[p.at:]
		}
		if server-1 < uint64(len(member)) && class < uint64(len(sums)) {
			sums[class] += int64(count) * int64(member[server-1])
		}
	}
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
