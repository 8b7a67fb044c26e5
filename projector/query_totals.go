package projector

import (
	"context"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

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
				WHERE overdue BETWEEN 1 AND ? AND t.last_seen <= overdue AND t.status != ?`, r.now, rankOf(schema.StatusRemoved)),
		}
		var rank int
		var count int64
		ranked := "listing" // is in that order
		if r.version == 1 {
			ranked = "states"
		}
		for range r.query("SELECT status, count(*) FROM "+ranked+" WHERE status"+everyRank+" GROUP BY status").each(&rank, &count) {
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
