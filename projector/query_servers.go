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

// serverRow is a server as it is stored.
type serverRow struct {
	Name
	rank, active, since int64
	packed, cause       string
	// detected is the time of the active failure, once packed is read.
	detected instant
}

func (r *reading) servers(f Filter) []Server {
	rows, stale := r.serverRows(f), r.staleProxies()
	servers := make([]Server, len(rows))
	// The states and the failures take about as long, and fill different fields.
	// With no failures to read, each processor takes half of the states.
	split := len(rows)
	if f.Brief {
		split /= 2
	}
	wait := r.beside(func(r *reading) { r.describeStates(servers[:split], rows[:split], stale, f.Brief) })
	if f.Brief {
		r.describeStates(servers[split:], rows[split:], stale, f.Brief)
	} else {
		r.describeFailures(servers, rows)
	}
	wait()
	for i, row := range rows {
		if server := &servers[i]; f.Brief {
			server.Cause = row.cause
		} else if server.Diagnostic != nil {
			server.Diagnostic.DetectedAt = row.detected.time()
		}
	}
	// This moves a row only if another release, with another catalog, stored its rank.
	sort.Slice(servers, func(i, j int) bool { return isWorse(&servers[i], &servers[j]) })
	return servers
}

// serverRows reads the filter's page of servers, the worst first.
func (r *reading) serverRows(f Filter) (rows []*serverRow) {
	from := r.listed(f)
	if f.Limit > 0 || f.Offset > 0 {
		from = clause{sql: allServers}.and("s.id"+inSet, setOf(r.worstFirst(f)))
	}
	var row serverRow
	failure, into := "coalesce(t.active, 0)", any(&row.active)
	if f.Brief {
		failure, into = "t.cause", &row.cause
	}
	// As text, a blob is copied once and not twice.
	for range r.selecting("s.proxy, s.name, t.status, t.since, CAST(t.fold AS TEXT), "+failure, from).
		each(&row.Proxy, &row.Server, &row.rank, &row.since, &row.packed, into) {
		rows = append(rows, new(row))
	}
	// SQLite would copy each row to sort it.
	slices.SortFunc(rows, func(a, b *serverRow) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return compareNames(a.Name, b.Name)
	})
	return rows
}

func (r *reading) describeStates(servers []Server, rows []*serverRow, stale staleProxies, brief bool) {
	var state fold
	fields := func(p *packer) {
		p.brief = brief
		state.pack(p)
	}
	for i, row := range rows {
		r.fail(unpack(row.packed, fields))
		s, now := &servers[i], state.condition(r.classes)
		s.Proxy, s.Server, s.Status, s.Code = row.Proxy, row.Server, now.status, now.code
		s.Since, s.Failures, s.LastSuccess = instant(row.since).time(), state.failures, state.LastOK.time()
		s.Transport, s.Client, s.Connection = state.Transport.Value, state.Client.Value, state.Connection
		s.Stale, s.Flapping = stale.covers(row.Proxy, &state), state.flapping(r.now)
		s.Mute, s.Healing = state.muteAt(r.now), state.Healing
		row.detected = state.active(r.classes).time
	}
}

// describeFailures reads the active failures in the order of the log, so that no page is read twice.
func (r *reading) describeFailures(servers []Server, rows []*serverRow) {
	var failing []int
	for i, row := range rows {
		if row.active != 0 {
			failing = append(failing, i)
		}
	}
	slices.SortFunc(failing, func(a, b int) int { return cmp.Compare(rows[a].active, rows[b].active) })
	seqs := make([]int64, len(failing))
	for n, i := range failing {
		seqs[n] = rows[i].active
	}
	var class int64
	var body sql.RawBytes
	for range r.query("SELECT class, body FROM json_each(?) CROSS JOIN events ON seq = value", setOf(seqs)).each(&class, &body) {
		s, name, e := &servers[failing[0]], rows[failing[0]].Server, r.classes.expand(classID(class), body)
		s.Cause, s.Confidence, s.Evidence, s.FixSteps = e.Cause, e.Confidence, e.Evidence, e.FixSteps
		s.LastError = cmp.Or(e.Message, e.Evidence, e.Cause)
		s.Diagnostic = &schema.DiagnosticError{
			Code: e.Code, Severity: cmp.Or(e.Severity, r.classes.get(classID(class)).severity), Cause: e.Cause, CauseType: e.Rule, ServerID: name,
		}
		failing = failing[1:]
	}
	if len(failing) > 0 {
		r.fail(errDamaged)
	}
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
	columns, into := "t.class, t.cause, t.since", []any{(*int64)(&id), &cause, (*int64)(&since)}
	if !f.Brief || len(stale) > 0 {
		columns, into = columns+", s.proxy, s.name", append(into, &name.Proxy, &name.Server)
	}
	if len(stale) > 0 {
		columns, into = columns+", t.last_seen", append(into, (*int64)(&lastSeen))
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
	if a.Proxy != b.Proxy {
		return strings.Compare(a.Proxy, b.Proxy)
	}
	return strings.Compare(a.Server, b.Server)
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
