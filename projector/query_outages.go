package projector

import (
	"context"

	"github.com/mcpx-diag/mcpx/internal/view"
)

// Outages lists the causes that several servers have in common now, the widest first.
func (s *Store) Outages(ctx context.Context, f Filter) ([]Outage, error) {
	return list(ctx, s, func(r *reading) []Outage { return page(r.outages(f), f) })
}

func (r *reading) outages(f Filter) []Outage {
	counter, stale := view.OutageCounter{Named: !f.Brief}, r.staleProxies()
	named, columns := counter.Named || len(stale) > 0, []string{"class", "cause", "since"}
	from, _ := owners(f)
	if named {
		from, columns = matching(clause{sql: allServers}, f), append(columns, "proxy", "name", "last_seen")
	}
	var s Server
	for row := range r.inBulk(r.current(from.and("class != 0"), f), columns...) {
		s.Code, s.Cause, s.Since = r.classes.get(classID(r.parse(row[0]))).Code, row[1], instant(r.parse(row[2])).time()
		if named {
			s.Proxy, s.Server, s.Stale = row[3], row[4], stale.covers(row[3], instant(r.parse(row[5])))
		}
		counter.Add(&s)
	}
	return counter.Outages()
}
