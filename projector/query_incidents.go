package projector

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/view"
)

// Incidents lists incidents by their start, the newest first.
func (s *Store) Incidents(ctx context.Context, f Filter) ([]Incident, error) {
	return list(ctx, s, func(r *reading) []Incident { return r.incidents(f) })
}

type incidentRow struct {
	server int64
	// end is 0 while the incident is open.
	start, end instant
	runs       incident
}

func (r *reading) incidents(f Filter) []Incident {
	sc := r.scopeOf(f)
	open := sc.narrow(clause{sql: "states WHERE incident NOT NULL"})
	// Asked for runs directly, SQLite would look up every row that it passes in the index.
	ended, runs := clause{sql: "incidents i INDEXED BY incidents_by_start"}, "(SELECT runs FROM incidents WHERE server = i.server AND ended = i.ended)"
	if sc.isFew() {
		ended.sql, runs = "incidents INDEXED BY sqlite_autoindex_incidents_1", "runs"
	}
	ended = sc.narrow(ended.then(" WHERE ended >= ?", instantOf(f.Since)))
	wanted, end := r.failureClasses(f), pageEnd(f)
	if f.Code != "" {
		var mask int64
		for _, id := range wanted {
			mask |= id.bit()
		}
		open, ended = mayHold(open, wanted), ended.and("mask & ?", mask)
	}
	rows := r.newestIncidents(r.selecting("server, started, ended, "+runs, ended.then(" ORDER BY started DESC")), wanted, end)
	if end > 0 && len(rows) >= end { // no index orders the open ones, so spare sorting those past the page
		open = open.and("since >= ?", rows[end-1].start)
	}
	rows = append(r.newestIncidents(r.selecting("server, since, 0, incident", open.then(" ORDER BY since DESC")), wanted, end), rows...)
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.server
	}
	servers := r.standings(ids)
	slices.SortFunc(rows, func(a, b incidentRow) int {
		if a.start != b.start {
			return cmp.Compare(b.start, a.start)
		}
		return view.CompareNames(servers[a.server].name, servers[b.server].name)
	})
	repairs, stale := r.repairs(ids), r.staleProxies()
	var incidents []Incident
	for _, row := range page(rows, f) {
		server := servers[row.server]
		in := r.describeIncident(row, repairs[row.server])
		in.Proxy, in.Server = server.name.Proxy, server.name.Server
		in.Flags = server.flags(stale, r.now)
		incidents = append(incidents, in)
	}
	return incidents
}

// mayHold drops the open incidents whose bytes hold none of the wanted ids.
// With more than a few of those, the search costs more than it saves.
func mayHold(open clause, wanted []classID) clause {
	const few = 8
	if len(wanted) > few {
		return open
	}
	open = open.and("(0")
	for _, id := range wanted {
		open = open.then(" OR instr(incident, ?)", pack(nil, func(p *packer) { packInt(p, &id) }))
	}
	return open.then(")")
}

// newestIncidents reads those with a wanted class, until it has count of them
// and all that tie with the last.
func (r *reading) newestIncidents(query result, wanted []classID, count int) (rows []incidentRow) {
	isWanted := func(failures run) bool { _, found := slices.BinarySearch(wanted, failures.class); return found }
	var row incidentRow
	var packed sql.RawBytes
	for range query.each(&row.server, &row.start, &row.end, &packed) {
		if count > 0 && len(rows) >= count && row.start < rows[len(rows)-1].start {
			break
		}
		if r.fail(unpack(packed, row.runs.pack)); slices.ContainsFunc(row.runs, isWanted) {
			rows, row.runs = append(rows, row), nil
		}
	}
	return rows
}

func (r *reading) describeIncident(row incidentRow, repairs []repair) Incident {
	in := Incident{Start: row.start.time(), End: row.end.time(), DurationSeconds: seconds(max(cmp.Or(row.end, r.now)-row.start, 0))}
	slices.SortFunc(row.runs, r.classes.compareRuns)
	for _, failures := range row.runs {
		c := r.classes.get(failures.class)
		if in.Failures += failures.count; !slices.Contains(in.Codes, c.Code) {
			in.Codes = append(in.Codes, c.Code)
		}
		// What a server survives, such as noise that a fix now filters out, has not come back.
		in.Regression = in.Regression || !c.Survived && slices.ContainsFunc(repairs, func(fix repair) bool {
			return fix.Code == c.Code && instantOf(fix.Time) < row.start && (fix.undone == 0 || fix.undone > failures.time)
		})
	}
	for _, fix := range repairs {
		if fix.ended(row) {
			in.FixID, in.FixerKey = fix.ID, fix.FixerKey
		}
	}
	return in
}

func seconds(length instant) float64 { return time.Duration(length).Seconds() }

// stripParts is the length of a Reliability's strip.
const stripParts = 48

// Reliability measures each server of the filter over the time since f.Since,
// or over all that is known. The order is that of Servers.
func (s *Store) Reliability(ctx context.Context, f Filter) ([]Reliability, error) {
	return list(ctx, s, func(r *reading) []Reliability { return r.reliability(f) })
}

func (r *reading) reliability(f Filter) []Reliability {
	since := instantOf(f.Since)
	f.Since = time.Time{}
	onPage := r.worstFirst(f)
	ids := r.numbers("SELECT id FROM "+onPage.sql, onPage.args...)
	servers := r.standings(ids)
	if since == 0 {
		for _, server := range servers {
			since = earliest(since, server.FirstSeen)
		}
	}
	meters := make(map[int64]*meter, len(ids))
	for id, server := range servers {
		meters[id] = newMeter(&server.fold, span{min(since, r.now-stripParts), r.now})
	}
	var id int64
	var in span
	for range r.query("SELECT server, started, ended FROM incidents WHERE server"+inSet+" AND ended >= ?"+
		" UNION ALL SELECT server, since, 0 FROM states WHERE incident NOT NULL AND server"+inSet, setOf(ids), since, setOf(ids)).each(&id, &in.from, &in.to) {
		meters[id].add(in)
	}
	all, stale := make([]Reliability, len(ids)), r.staleProxies()
	for i, id := range ids {
		all[i] = meters[id].result(servers[id].name)
		all[i].Flags = servers[id].flags(stale, r.now)
	}
	return all
}

type span struct{ from, to instant }

func (s span) overlap(other span) instant { return max(min(s.to, other.to)-max(s.from, other.from), 0) }

// meter adds up one server's incidents within a stretch of time.
type meter struct {
	// observed is the part of the stretch for which the server's incidents are known.
	stretch, observed    span
	down                 [stripParts]instant
	incidents, recovered int
	recovery             float64
}

func newMeter(state *fold, stretch span) *meter {
	m := &meter{stretch: stretch, observed: span{max(stretch.from, state.FirstSeen, state.horizon), stretch.to}}
	if state.lastSeen() == state.LastRemoved {
		m.observed.to = min(state.LastRemoved, stretch.to)
	}
	return m
}

func (m *meter) width() instant { return (m.stretch.to - m.stretch.from + stripParts - 1) / stripParts }

func (m *meter) part(i instant) span {
	return span{m.stretch.from + i*m.width(), min(m.stretch.from+(i+1)*m.width(), m.stretch.to)}
}

func (m *meter) add(in span) {
	if m.incidents++; in.to != 0 {
		m.recovered, m.recovery = m.recovered+1, m.recovery+seconds(in.to-in.from)
	} else {
		in.to = m.stretch.to
	}
	for i := max(in.from-m.stretch.from, 0) / m.width(); i < stripParts && m.part(i).from < in.to; i++ {
		m.down[i] += m.part(i).overlap(in)
	}
}

func (m *meter) result(name Name) Reliability {
	result := Reliability{Name: name, Availability: 1, Incidents: m.incidents, Strip: make([]float64, stripParts)}
	var down instant
	for i := range instant(stripParts) {
		result.Strip[i] = -1
		if observed := m.part(i).overlap(m.observed); observed > 0 {
			result.Strip[i] = min(float64(m.down[i])/float64(observed), 1)
			down += min(m.down[i], observed)
		}
	}
	if observed := m.stretch.overlap(m.observed); observed > 0 {
		result.Availability -= float64(down) / float64(observed)
	}
	if m.recovered > 0 {
		result.MeanRecoverySeconds = m.recovery / float64(m.recovered)
	}
	return result
}
