// Package watch follows the log for a subscriber: failures with their codes, or changes of state.
package watch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/internal/notify"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// Watch says what to follow. It goes on through restarts of the service.
type Watch struct {
	Filter
	// Since starts at this time of arrival. With none, it starts at the log's end.
	Since time.Time
	// Durable names a place that the log keeps, so that the next run goes on from there.
	Durable string
	// Ready is called once nothing that is published from then on can be missed.
	Ready func()
}

var durableName = regexp.MustCompile(`^[\w-]{0,64}$`)

// Checked returns the watch ready for use, or says what is wrong with it.
func (w Watch) Checked() (_ Watch, err error) {
	if !durableName.MatchString(w.Durable) {
		return w, errors.New("the name of --durable takes up to 64 letters, digits, - and _")
	}
	w.Code, err = explain.Glob(w.Code)
	return w, err
}

// Failures hands over each matching code event until ctx ends or handle fails.
func (w Watch) Failures(ctx context.Context, b *bus.Bus, handle func(schema.Event) error) error {
	var seen recent
	return w.follow(ctx, b, bus.EventStream, bus.Code, func(message bus.Message) error {
		if event, ok := w.readFailure(message); ok && !seen.repeats(event.Proxy, event.ID) {
			return handle(event)
		}
		return nil
	})
}

// readFailure is false for a message that does not match or cannot be read.
func (w Watch) readFailure(message bus.Message) (schema.Event, bool) {
	names, err := bus.Code.Names(message.Subject, 4)
	if err != nil || !w.matchesCode(schema.Code(names[1])) || !w.matchesNames(names[2], names[3]) {
		return schema.Event{}, false
	}
	event, err := schema.ParseEvent(message.Data)
	event.Code, event.Proxy, event.Server = schema.Code(names[1]), names[2], names[3]
	return event, err == nil && event.ID != ""
}

// Changes hands over each matching change of state that is news. A recovery has
// no code, so it matches unless the trouble that it ends was seen not to.
func (w Watch) Changes(ctx context.Context, b *bus.Bus, handle func(schema.StateChange) error) error {
	var seen recent
	troubleMatched := map[view.Name]bool{}
	return w.follow(ctx, b, bus.StateStream, bus.State, func(message bus.Message) error {
		change, ok := notify.ReadChange(message)
		if !ok || !w.matchesNames(change.Proxy, change.Server) || seen.repeats(change.Proxy, change.ID) {
			return nil
		}
		name, matched := view.Name{Proxy: change.Proxy, Server: change.Server}, w.matchesCode(change.Code)
		if before, known := troubleMatched[name]; notify.InTrouble(change.Status) {
			troubleMatched[name] = before || matched
		} else {
			matched = before || !known
			delete(troubleMatched, name)
		}
		if !matched || !notify.IsNews(change) {
			return nil
		}
		return handle(change)
	})
}

func (w Watch) follow(ctx context.Context, b *bus.Bus, stream string, topic bus.Topic, handle func(bus.Message) error) error {
	from := bus.From{Stream: stream, Filters: []string{topic.Under()}, Since: w.Since}
	if w.Since.IsZero() {
		info, err := b.Info(ctx, stream)
		if err != nil {
			return err
		}
		from.After = info.LastSeq
	}
	each := func(_ context.Context, batch []bus.Message) error {
		for _, message := range batch {
			if err := handle(message); err != nil {
				return err
			}
		}
		return nil
	}
	if w.Durable == "" {
		w.Ready()
		return b.Follow(ctx, from, each)
	}
	consumer := "watch-" + w.Durable
	if err := b.EnsureConsumer(ctx, consumer, from); err != nil {
		return fmt.Errorf("cannot keep a place in the log: %w", err)
	}
	w.Ready()
	return b.Consume(ctx, consumer, from, each)
}

// recent remembers the latest ids, since the log may hold an event twice.
type recent struct{ newer, older map[[2]string]bool }

func (r *recent) repeats(proxy, id string) bool {
	const generation = 5000
	key := [2]string{proxy, id}
	if r.newer[key] || r.older[key] {
		return true
	}
	if r.newer == nil || len(r.newer) == generation {
		r.older, r.newer = r.newer, map[[2]string]bool{}
	}
	r.newer[key] = true
	return false
}
