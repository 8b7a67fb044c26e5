package projector

import (
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/view"
)

// clause is a piece of SQL with its arguments.
type clause struct {
	sql  string
	args []any
}

func (c clause) and(condition string, args ...any) clause {
	return c.then(" AND "+condition, args...)
}

func (c clause) then(sql string, args ...any) clause {
	return clause{c.sql + sql, slices.Concat(c.args, args)}
}

// paged adds the filter's limit and offset.
func (c clause) paged(f Filter) clause {
	limit := f.Limit
	if limit <= 0 {
		limit = -1
	}
	return c.then(" LIMIT ? OFFSET ?", limit, max(f.Offset, 0))
}

func (s *session) selecting(columns string, from clause) result {
	return s.query("SELECT "+columns+" FROM "+from.sql, from.args...)
}

func page[T any](rows []T, f Filter) []T {
	rows = rows[min(max(f.Offset, 0), len(rows)):]
	if f.Limit > 0 {
		rows = rows[:min(f.Limit, len(rows))]
	}
	return rows
}

// pageEnd is the number of rows up to the end of the page, or 0 for all.
func pageEnd(f Filter) int {
	if end := f.Limit + max(f.Offset, 0); f.Limit > 0 && end > 0 {
		return end
	}
	return 0
}

var likeSpecials = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

const allServers = "servers s JOIN states t ON t.server = s.id WHERE 1"

// matching narrows the listing, or servers and states, by all of f but code and
// time, which a query of history applies to its own rows.
func matching(from clause, f Filter) clause {
	if f.Proxy != "" {
		from = from.and("proxy = ?", f.Proxy)
	}
	if f.Server != "" {
		from = from.and("name = ?", f.Server)
	}
	if f.Status != "" {
		from = from.and("status = ?", rankOf(f.Status))
	}
	if f.Connections {
		from = from.and("connected")
	}
	if f.Search != "" {
		pattern := "%" + likeSpecials.Replace(f.Search) + "%"
		from = from.and(`(name LIKE ? ESCAPE '\' OR proxy LIKE ? ESCAPE '\' OR cause LIKE ? ESCAPE '\'
			OR class IN (SELECT id FROM classes WHERE code LIKE ? ESCAPE '\'))`, pattern, pattern, pattern, pattern)
	}
	return from
}

// owners selects the states of the servers whose history f asks for.
func owners(f Filter) (from clause, narrowed bool) {
	all := allServers
	if f.Proxy+f.Server+f.Search == "" { // spares looking up the names
		all = "states WHERE 1"
	}
	from = matching(clause{sql: all}, f)
	return from, from.sql != all
}

// current narrows by the rest of f, as the servers are now.
func (r *reading) current(from clause, f Filter) clause {
	if f.Code != "" {
		from = from.and("class"+inSet, setOf(r.failureClasses(f)))
	}
	if !f.Since.IsZero() {
		from = from.and("last_seen >= ?", instantOf(f.Since))
	}
	return from
}

func (r *reading) failureClasses(f Filter) (ids []classID) {
	for _, c := range r.classes.byID {
		if c.id.isFailure() && f.MatchesCode(c.Code) {
			ids = append(ids, c.id)
		}
	}
	return ids
}

// scope is the servers whose history a filter asks for.
type scope struct {
	// set holds count ids. It is empty if the filter asks for all.
	set   string
	count int
	// member has a 1 for each of the ids, counted from 1, if they are not few.
	member []byte
}

// fewServers is the most for which looking up each beats reading all by time.
const fewServers = 1500

func (r *reading) scopeOf(f Filter) (sc scope) {
	if from, narrowed := owners(f); narrowed {
		r.selecting("json_group_array(server), count(*)", from).scan(&sc.set, &sc.count)
	}
	if sc.count > fewServers {
		sc.member = make([]byte, r.number("SELECT max(id) FROM servers"))
		for id := range strings.SplitSeq(strings.Trim(sc.set, "[]"), ",") {
			if n, _ := strconv.Atoi(id); n > 0 && n <= len(sc.member) {
				sc.member[n-1] = 1
			}
		}
	}
	return sc
}

func (sc scope) isAll() bool { return sc.set == "" }
func (sc scope) isFew() bool { return !sc.isAll() && sc.count <= fewServers }

func (sc scope) narrow(from clause) clause {
	if sc.isAll() {
		return from
	}
	return from.and("server"+inSet, sc.set)
}

// events selects events of the given classes through the index that suits the scope.
func (sc scope) events(classes []classID) clause {
	if sc.isFew() {
		return sc.narrow(clause{"events INDEXED BY events_by_server WHERE class" + inSet, []any{setOf(classes)}})
	}
	return sc.sift(clause{"events INDEXED BY events_by_class WHERE class" + inSet, []any{setOf(classes)}})
}

// sift is narrow for a query that goes through very many rows: a byte for each
// server is looked up several times faster than a set.
func (sc scope) sift(from clause) clause {
	if sc.isAll() {
		return from
	}
	return from.and("substr(?, server, 1) = x'01'", sc.member)
}

// standing is a server's name and state.
type standing struct {
	name view.Name
	fold
}

// standings looks up the given servers.
func (r *reading) standings(ids []int64) map[int64]*standing {
	found := map[int64]*standing{}
	var id int64
	var name view.Name
	var state sql.RawBytes
	for range r.query("SELECT id, proxy, name, fold FROM servers JOIN states ON server = id WHERE id"+inSet, setOf(ids)).each(&id, &name.Proxy, &name.Server, &state) {
		found[id] = &standing{name: name}
		r.fail(unpack(state, found[id].pack))
	}
	for _, id := range ids {
		if found[id] == nil {
			r.fail(errDamaged)
			found[id] = &standing{}
		}
	}
	return found
}

// flags looks up the flags of the given servers, and may leave out those that have none.
func (r *reading) flags(ids []int64) map[int64]view.Flags {
	stale, flags := r.staleProxies(), map[int64]view.Flags{}
	if len(stale) == 0 { // spares unpacking every state
		ids = r.numbers("SELECT server FROM states WHERE muted AND server"+inSet, setOf(ids))
	}
	for id, server := range r.standings(ids) {
		flags[id] = server.flags(stale, r.now)
	}
	return flags
}

func (s *standing) flags(stale staleProxies, now instant) view.Flags {
	return view.Flags{Stale: stale.covers(s.name.Proxy, s.heardOf()), Muted: s.muteAt(now) != nil}
}

// staleProxies holds, for each proxy whose heartbeats have stopped, when they became overdue.
type staleProxies map[string]instant

func (r *reading) staleProxies() staleProxies {
	stale := staleProxies{}
	var proxy string
	var overdue instant
	for range r.query("SELECT proxy, overdue FROM beats WHERE overdue BETWEEN 1 AND ?", r.now).each(&proxy, &overdue) {
		stale[proxy] = overdue
	}
	return stale
}

// covers leaves out a server that somebody else, such as the doctor, has reported on since.
func (stale staleProxies) covers(proxy string, heardOf instant) bool {
	overdue, found := stale[proxy]
	return found && heardOf != 0 && heardOf <= overdue
}
