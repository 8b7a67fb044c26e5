package projector

import (
	"context"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// purgedSubject notes the last checkpoint whose messages are gone from the log.
var purgedSubject = bus.Control.Subject("purged", "events")

// covered is the part of the log that one checkpoint stands in for.
type covered struct {
	name         view.Name
	seq, through int64
}

// purge drops from the log what checkpoints cover and every living projector has read.
func (t trimming) purge(ctx context.Context) error {
	done, err := readMark(ctx, t.bus, purgedSubject, t.logID)
	if err != nil {
		return err
	}
	var use usage
	pending, err := list(ctx, t.store, func(r *reading) (pending []covered) {
		var c covered
		for range r.query("SELECT proxy, name, seq, through FROM checkpoints JOIN servers ON id = server WHERE seq > ? ORDER BY seq", done.Position).
			each(&c.name.Proxy, &c.name.Server, &c.seq, &c.through) {
			pending = append(pending, c)
		}
		if len(pending) > 0 {
			use = r.usage()
		}
		return pending
	})
	if err != nil || len(pending) == 0 {
		return err
	}
	slowest, err := slowestPosition(ctx, t.bus, use.meta)
	if err != nil {
		return err
	}
	if unread := slices.IndexFunc(pending, func(c covered) bool { return c.through > slowest }); unread == 0 {
		return nil
	} else if unread > 0 {
		pending = pending[:unread]
	}
	if err := t.purgeCovered(ctx, pending, use); err != nil {
		return err
	}
	return writeMark(ctx, t.bus, purgedSubject, logMark{ID: t.logID, Position: pending[len(pending)-1].seq})
}

// purgeCovered first takes all before the oldest message that anybody needs.
// After a cut at the log's start that leaves nothing to do for each server, and
// it also takes the messages that were skipped and so are nobody's.
func (t trimming) purgeCovered(ctx context.Context, pending []covered, use usage) (err error) {
	purge := func(filter string, through int64) {
		if err == nil {
			err = t.bus.Purge(ctx, bus.EventStream, filter, uint64(through))
		}
	}
	var floor int64
	for _, c := range pending {
		floor = max(floor, c.through)
	}
	if use.oldest != 0 {
		floor = min(floor, use.oldest-1)
	}
	if slices.ContainsFunc(use.shares, func(s share) bool { return s.checkpoint != 0 && s.checkpoint <= floor }) {
		for _, d := range decoders { // topic by topic, to spare that checkpoint
			if d.topic != bus.Checkpoint {
				purge(d.topic.Under(), floor)
			}
		}
	} else {
		purge("", floor) // drops whole files, and reads none
	}
	for _, c := range pending {
		if c.through > floor {
			for _, filter := range subjectsOf(c.name) {
				purge(filter, c.through)
			}
		}
		if c.through > floor || len(pending) <= singledOut { // the others go with a later cut at the start
			purge(checkpointSubject(c.name), c.seq-1)
		}
	}
	return err
}

// subjectsOf lists filters for all messages of a server but its checkpoints.
func subjectsOf(name view.Name) []string {
	if name.Server == "" {
		return []string{bus.Rejected.Subject(name.Proxy)}
	}
	filters := []string{
		string(bus.Code) + ".*.*." + schema.EscapeName(name.Proxy) + "." + schema.EscapeName(name.Server),
		bus.FixRequest.Under(name.Proxy, name.Server),
	}
	for _, topic := range []bus.Topic{bus.Seen, bus.Reclassified, bus.FixResult, bus.Mute, bus.Healing} {
		filters = append(filters, topic.Subject(name.Proxy, name.Server))
	}
	return filters
}
