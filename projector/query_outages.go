package projector

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpx-diag/mcpx/schema"
)

// Outages lists the causes that several servers have in common now, the widest first.
func (s *Store) Outages(ctx context.Context, f Filter) ([]Outage, error) {
	return list(ctx, s, func(r *reading) []Outage { return page(r.outages(f), f) })
}

// isMachineWide reports whether code is one fault, whichever host or image each server names.
func isMachineWide(code schema.Code) bool {
	return code.Domain() == "NETWORK" || code == schema.DockerDaemonDown || code == schema.DockerNoPermission
}

func (r *reading) outages(f Filter) []Outage {
	type fault struct {
		code  schema.Code
		cause string
	}
	groups, stale := map[fault]*Outage{}, r.staleProxies()
	columns := []string{"class", "cause", "since"}
	from, _ := owners(f)
	if !f.Brief || len(stale) > 0 {
		from, columns = matching(clause{sql: allServers}, f), append(columns, "proxy", "name", "last_seen")
	}
	for row := range r.inBulk(r.current(from.and("class != 0"), f), columns...) {
		c, cause, since := r.classes.get(classID(r.parse(row[0]))), row[1], instant(r.parse(row[2]))
		if c.symptom { // says nothing of a cause
			continue
		}
		key := fault{c.Code, cause}
		if isMachineWide(c.Code) {
			key.cause = ""
		}
		outage := groups[key]
		if outage == nil {
			outage = &Outage{Code: c.Code, Cause: cause, Since: since.time()}
			groups[key] = outage
		}
		outage.Count, outage.Cause = outage.Count+1, min(outage.Cause, cause)
		if since.time().Before(outage.Since) {
			outage.Since = since.time()
		}
		if !f.Brief {
			outage.Servers = append(outage.Servers, Name{Proxy: row[3], Server: row[4]})
		}
		if len(stale) > 0 && stale.covers(row[3], instant(r.parse(row[5]))) {
			outage.Stale++
		}
	}
	var outages []Outage
	for _, outage := range groups {
		if outage.Count > 1 {
			slices.SortFunc(outage.Servers, compareNames)
			for i, member := range outage.Servers {
				if i == 0 || member.Proxy != outage.Servers[i-1].Proxy {
					outage.Proxies++
				}
			}
			outages = append(outages, *outage)
		}
	}
	slices.SortFunc(outages, func(a, b Outage) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Cause, b.Cause))
	})
	return outages
}
