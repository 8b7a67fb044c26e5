package projector

import (
	"cmp"
	"context"
	"slices"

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
	from, _ := owners(f)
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
