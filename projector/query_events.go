package projector

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/mcpx-diag/mcpx/schema"
)

// Events lists events of every kind, the newest first.
func (s *Store) Events(ctx context.Context, f Filter) ([]Event, error) {
	return list(ctx, s, func(r *reading) []Event { return r.events(f) })
}

// newestFirst is the reverse of the order that events are folded in.
var newestFirst = fmt.Sprintf(` ORDER BY time DESC, iif(class > %d, %d, class) DESC, events.id DESC,
	(SELECT proxy FROM servers WHERE id = server)`, classRemoved, classNoise)

func (r *reading) events(f Filter) (events []Event) {
	classes := r.failureClasses(f)
	if f.Code == "" {
		classes = append(classes, classRegistered, classNoise, classOK, classRemoved)
	}
	matching, since := r.scopeOf(f).events(classes), instantOf(f.Since)
	if end := pageEnd(f); end > 0 {
		// Ordered by time alone, SQLite reads only the newest of each class or server.
		// That finds where the page ends, and leaves few rows for the full order.
		r.selecting("time", matching.and("time >= ? ORDER BY time DESC LIMIT 1 OFFSET ?", since, end-1)).scan(&since)
	}
	onPage := matching.and("time >= ?"+newestFirst, since).paged(f)
	var servers []int64
	r.readEvents(clause{"seq IN (SELECT seq FROM " + onPage.sql + ")" + newestFirst, onPage.args}, func(_, server int64, e schema.Event) {
		events, servers = append(events, Event{Event: e}), append(servers, server)
	})
	flags := r.flags(slices.Compact(slices.Sorted(slices.Values(servers))))
	for i := range events {
		events[i].Flags = flags[servers[i]]
	}
	return events
}

func (r *reading) readEvents(where clause, take func(seq, server int64, e schema.Event)) {
	var seq, serverID int64
	var id, proxy, server string
	var at instant
	var class classID
	var body sql.RawBytes
	for range r.query("SELECT seq, server, events.id, time, s.proxy, s.name, class, body FROM events CROSS JOIN servers s ON s.id = server WHERE "+where.sql, where.args...).
		each(&seq, &serverID, &id, &at, &proxy, &server, &class, &body) {
		e := r.classes.expand(class, body)
		e.ID, e.Time, e.Proxy, e.Server = id, at.time(), proxy, server
		take(seq, serverID, e)
	}
}

// Classified hands over, in parts and in the order of the log, the events that
// can be given a new verdict: failures and noise that no checkpoint covers.
func (s *Store) Classified(ctx context.Context, handle func([]schema.Event) error) error {
	end, err := s.Position(ctx)
	for after := int64(0); err == nil; {
		var events []schema.Event
		events, err = list(ctx, s, func(r *reading) (part []schema.Event) {
			r.readEvents(clause{`seq > ? AND seq <= ? AND (class > ? OR class = ?)
				AND seq > coalesce((SELECT through FROM checkpoints c WHERE c.server = s.id), 0) ORDER BY seq LIMIT 2048`,
				[]any{after, int64(end), classRemoved, classNoise}}, func(seq, _ int64, e schema.Event) { after, part = seq, append(part, e) })
			return part
		})
		if len(events) == 0 {
			break
		}
		err = handle(events)
	}
	return err
}

// Rejected lists input that could not be read as an event, the newest first.
// It belongs to no server, so only the filter's proxy, time and page apply.
func (s *Store) Rejected(ctx context.Context, f Filter) ([]schema.Rejected, error) {
	return list(ctx, s, func(r *reading) (rejected []schema.Rejected) {
		from := clause{"rejected r INDEXED BY rejected_by_time CROSS JOIN servers s ON s.id = server WHERE time >= ?", []any{instantOf(f.Since)}}
		if f.Proxy != "" {
			from = from.and("server = (SELECT id FROM servers WHERE name = '' AND proxy = ?)", f.Proxy)
		}
		var row schema.Rejected
		var at instant
		for range r.selecting("r.id, time, proxy, reason, start", from.then(" ORDER BY time DESC, r.id DESC, proxy").paged(f)).
			each(&row.ID, &at, &row.Proxy, &row.Reason, &row.Start) {
			row.Time = at.time()
			rejected = append(rejected, row)
		}
		return rejected
	})
}
