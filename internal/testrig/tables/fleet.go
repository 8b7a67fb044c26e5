package tables

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// Fleet makes classified events as a busy fleet would send them: a fifth are
// ok, each server has five codes of its own, and one event in twenty is late.
type Fleet struct {
	Servers, Events int
	// Span is the time that the events are spread over, up to now.
	Span time.Duration
}

// Name names the fleet's servers, fifty to a proxy.
func Name(server int) (proxy, name string) {
	return fmt.Sprintf("edge-%d", server/50), fmt.Sprintf("server-%d", server)
}

// All yields the same events each time, but for their ids and the end of their span.
func (f Fleet) All() iter.Seq[schema.Event] {
	return func(yield func(schema.Event) bool) {
		random, catalog := rand.New(rand.NewPCG(1, 2)), schema.All()
		start, gap := time.Now().Add(-f.Span), f.Span/time.Duration(f.Events)
		for i := range f.Events {
			server := random.IntN(f.Servers)
			e := schema.Event{ID: bus.NewID(), Time: start.Add(time.Duration(i) * gap), Kind: schema.KindOK, Transport: "stdio"}
			if e.Proxy, e.Server = Name(server); random.IntN(20) == 0 {
				e.Time = e.Time.Add(-gap * time.Duration(random.IntN(500)))
			}
			if random.IntN(5) > 0 {
				fail(&e, catalog[(server+17*random.IntN(5))%len(catalog)], random)
			}
			if !yield(e) {
				return
			}
		}
	}
}

var words = strings.Fields("session worker transport handler client socket request config loader token stream registry index pool queue parser")

// fail gives e about 600 bytes of its own, and a verdict.
func fail(e *schema.Event, entry schema.CatalogEntry, random *rand.Rand) {
	word := func() string { return words[random.IntN(len(words))] }
	e.Evidence = fmt.Sprintf("Error: the %s of %s failed after %d ms (trace %016x)", word(), word(), random.IntN(30000), random.Uint64())
	e.Message, e.Stderr = fmt.Sprintf("could not start %s on attempt %d", e.Server, random.IntN(100)), e.Evidence
	for range 5 {
		e.Stderr += fmt.Sprintf("\n    at %s.%s (/srv/%s/lib/%s.js:%d:%d)", word(), word(), e.Server, word(), random.IntN(900), random.IntN(80))
	}
	e.Kind, e.Phase, e.ExitCode, e.Code = schema.KindFailure, "handshake", new(1), entry.Code
	e.Severity, e.Confidence, e.Cause, e.Rule, e.FixSteps = entry.Severity, schema.ConfidenceHigh, entry.UserMessage, "pinned", entry.FixSteps
}

// Message is a classified event as the classifier publishes it.
func Message(e schema.Event) bus.Outgoing {
	subject := bus.Seen.Subject(e.Proxy, e.Server)
	if e.Kind == schema.KindFailure {
		subject = schema.CodeSubject(e.Code, e.Proxy, e.Server)
	}
	return bus.Outgoing{Subject: subject, Data: e.AppendJSON(nil)}
}

// Seed puts the fleet's events into the log. projector.Rebuild makes a database of them.
func Seed(ctx context.Context, b *bus.Bus, f Fleet) error {
	var waiting []bus.Outgoing
	flush := func() (err error) {
		// A busy machine can stall the log for longer than PublishAll waits. A repeat counts once.
		for range 5 {
			if err = b.PublishAll(ctx, waiting); !bus.Transient(err) {
				break
			}
		}
		return err
	}
	for e := range f.All() {
		if waiting = append(waiting, Message(e)); len(waiting) == 1024 {
			if err := flush(); err != nil {
				return err
			}
			waiting = waiting[:0]
		}
	}
	return flush()
}
