package projector

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"sort"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// Servers lists servers as they are now, the worst first.
func (s *Store) Servers(ctx context.Context, f Filter) ([]Server, error) {
	return list(ctx, s, func(r *reading) []Server { return r.servers(f) })
}

// worstFirst lists the ids on the filter's page of servers.
func (r *reading) worstFirst(f Filter) []int64 {
	from := r.listed(f).then(" ORDER BY t.status, s.proxy, s.name").paged(f)
	return r.numbers("SELECT s.id FROM "+from.sql, from.args...)
}

func (r *reading) servers(f Filter) []Server {
	from := r.listed(f)
	if f.Limit > 0 || f.Offset > 0 {
		from = clause{sql: allServers}.and("s.id"+inSet, setOf(r.worstFirst(f)))
	}
	failure := "(SELECT body FROM events WHERE seq = t.active)"
	if f.Brief {
		failure = "t.cause"
	}
	// A row is large, and growing their list would cost more than reading them.
	room := r.number("SELECT max(id) FROM servers")
	if _, narrowed := r.owners(f); narrowed || f.Limit > 0 {
		room = min(room, int64(f.Limit))
	}
	servers, stale := make([]Server, 0, max(room, 0)), r.staleProxies()
	var name Name
	var since instant
	var packed string
	var failed sql.RawBytes
	var state fold
	fields := func(p *packer) {
		p.brief = f.Brief
		state.pack(p)
	}
	// As text, a blob is copied once and not twice.
	for range r.selecting("s.proxy, s.name, t.since, CAST(t.fold AS TEXT), "+failure, from).each(&name.Proxy, &name.Server, &since, &packed, &failed) {
		r.fail(unpack(packed, fields))
		now := state.condition(r.classes)
		servers = append(servers, Server{
			Proxy: name.Proxy, Server: name.Server, Status: now.status, Code: now.code, Since: since.time(),
			Failures: state.failures, LastSuccess: state.LastOK.time(),
			Transport: state.Transport.Value, Client: state.Client.Value, Connection: state.Connection,
			Stale: stale.covers(name.Proxy, &state), Flapping: state.flapping(r.now), Mute: state.muteAt(r.now), Healing: state.Healing,
		})
		if server := &servers[len(servers)-1]; f.Brief {
			server.Cause = string(failed)
		} else if now.code != "" {
			r.describeFailure(server, state.active(r.classes), failed)
		}
	}
	// SQLite would sort the bodies too, and slices.SortFunc copy two rows for each comparison.
	sort.Slice(servers, func(i, j int) bool { return isWorse(&servers[i], &servers[j]) })
	return servers
}

func isWorse(a, b *Server) bool {
	switch {
	case a.Status != b.Status:
		return slices.Index(view.Statuses, a.Status) < slices.Index(view.Statuses, b.Status)
	case a.Proxy != b.Proxy:
		return a.Proxy < b.Proxy
	}
	return a.Server < b.Server
}

func (r *reading) describeFailure(server *Server, active mark, body []byte) {
	e := r.classes.expand(active.class, body)
	server.Cause, server.Confidence, server.Evidence, server.FixSteps = e.Cause, e.Confidence, e.Evidence, e.FixSteps
	server.LastError = cmp.Or(e.Message, e.Evidence, e.Cause)
	server.Diagnostic = &schema.DiagnosticError{
		Code: e.Code, Severity: cmp.Or(e.Severity, r.classes.get(active.class).severity), Cause: e.Cause, CauseType: e.Rule,
		ServerID: server.Server, DetectedAt: active.time.time(),
	}
}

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
	var name Name
	var id classID
	var cause string
	var since, lastSeen instant
	columns, into := "t.class, t.cause, t.since", []any{&id, &cause, &since}
	if !f.Brief || len(stale) > 0 {
		columns, into = columns+", s.proxy, s.name, t.last_seen", append(into, &name.Proxy, &name.Server, &lastSeen)
	}
	for range r.selecting(columns, r.listed(f).and("t.class != 0")).each(into...) {
		c := r.classes.get(id)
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
			outage.Servers = append(outage.Servers, name)
		}
		if stale.coversSeen(name.Proxy, lastSeen) {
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

func compareNames(a, b Name) int {
	return cmp.Or(strings.Compare(a.Proxy, b.Proxy), strings.Compare(a.Server, b.Server))
}

// Proxies lists those that have sent heartbeats, by name.
func (s *Store) Proxies(ctx context.Context) ([]Proxy, error) {
	return list(ctx, s, func(r *reading) (proxies []Proxy) {
		var p Proxy
		var beat, overdue instant
		var dropped int64
		for range r.query("SELECT proxy, time, overdue, dropped, spool_bytes FROM beats ORDER BY proxy").each(&p.Proxy, &beat, &overdue, &dropped, &p.SpoolBytes) {
			switch p.LastBeat, p.Dropped = beat.time(), uint64(dropped); {
			case overdue == 0:
				p.State = "ended"
			case overdue <= r.now:
				p.State = "stale"
			default:
				p.State = "connected"
			}
			proxies = append(proxies, p)
		}
		return proxies
	})
}

// Totals returns the counters. Retention lowers none of them.
func (s *Store) Totals(ctx context.Context) (Totals, error) {
	return read(ctx, s, func(r *reading) Totals {
		totals := Totals{
			Position: uint64(r.readMeta().position),
			Servers:  map[schema.Status]int64{}, Failures: map[schema.Code]int64{}, Fixes: map[string]int64{},
			Rejected: r.number("SELECT (SELECT count(*) FROM rejected) + (SELECT coalesce(sum(rejected), 0) FROM checkpoints)"),
			Stale: r.number(`SELECT count(*) FROM beats CROSS JOIN servers s USING (proxy) CROSS JOIN states t ON t.server = s.id
				WHERE overdue BETWEEN 1 AND ? AND t.last_seen <= overdue AND t.status != ?`, r.now, slices.Index(view.Statuses, schema.StatusRemoved)),
		}
		var rank int
		var count int64
		for range r.query("SELECT status, count(*) FROM states WHERE status BETWEEN 0 AND ? GROUP BY status", len(view.Statuses)-1).each(&rank, &count) {
			totals.Servers[view.Statuses[rank]] = count
		}
		for _, code := range r.tallyCodes(Filter{}) {
			totals.Failures[code.Code] = code.Count
		}
		for _, executions := range r.countFixes(Filter{}) {
			totals.Fixes[executions.Outcome] += executions.Count
		}
		return totals
	})
}
