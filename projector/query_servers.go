package projector

import (
	"context"

	"github.com/mcpx-diag/mcpx/internal/view"
)

// Servers lists servers as they are now, the worst first.
func (s *Store) Servers(ctx context.Context, f Filter) ([]Server, error) {
	return list(ctx, s, func(r *reading) []Server {
		rows, stale := r.summaries(f), r.staleProxies()
		servers := make([]Server, len(rows))
		for i, stored := range rows {
			var row summary
			row.read(r, stored, stale, f.Brief)
			servers[i] = row.Server
		}
		return servers
	})
}

// ServerList is Servers for a very long list: it unpacks each row when that is
// asked for. It keeps no transaction open.
func (s *Store) ServerList(ctx context.Context, f Filter) (view.List[Server], error) {
	return read(ctx, s, func(r *reading) view.List[Server] {
		rows, stale := r.summaries(f), r.staleProxies()
		return view.List[Server]{Len: len(rows), Each: func(from, to int, use func(*Server)) error {
			r := r.detached()
			var row summary
			for _, stored := range rows[from:to] {
				if row.read(r, stored, stale, f.Brief); r.err != nil {
					break
				}
				use(&row.Server)
			}
			return explain(s.path, r.err)
		}}
	})
}

func (r *reading) summaries(f Filter) (rows []storedRow) {
	var row storedRow
	// As text, a blob is copied once and not twice.
	columns, into := "coalesce(CAST(summary AS TEXT), '')", []any{&row.summary}
	if !f.Brief {
		columns, into = columns+", coalesce(CASE WHEN long_failure THEN (SELECT CAST(body AS TEXT) FROM events WHERE seq = long_failure) END, '')", append(into, &row.body)
	}
	for range r.selecting(columns, r.worstFirst(f)).each(into...) {
		rows = append(rows, row)
	}
	return rows
}

// worstFirst selects the filter's page of the listing.
func (r *reading) worstFirst(f Filter) clause {
	r.ensureListing(f)
	from := clause{sql: "listing WHERE 1"}
	// With the columns before them in the key, a name is found without a scan.
	if f.Status == "" && f.Proxy+f.Server != "" {
		from = from.and("status" + everyRank)
	}
	if f.Proxy == "" && f.Server != "" {
		from = from.and("proxy IN (SELECT proxy FROM servers WHERE name = ?)", f.Server)
	}
	return r.current(matching(from, f), f).then(" ORDER BY status, proxy, name").paged(f)
}

const everyRank = " IN (0, 1, 2, 3, 4, 5)"
