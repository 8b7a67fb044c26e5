package fixbus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// Watcher sees to it that every request in the log ends. It keeps nothing of
// its own, and never runs a fixer.
type Watcher struct {
	Bus *bus.Bus
	// ActiveCode, if set, looks up a server's active code, for the requests
	// that name neither a fixer nor a code.
	ActiveCode func(ctx context.Context, proxy, server string) (schema.Code, error)

	mu   sync.Mutex
	open map[requestKey]*pending
	// behind is true while results may still wait further on in the log.
	behind bool
}

type requestKey struct{ proxy, id string }

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) error {
	w.open = map[requestKey]*pending{}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		from := bus.From{Stream: bus.EventStream, Filters: []string{bus.FixRequest.Under(), bus.FixResult.Under()}}
		return w.Bus.Follow(ctx, from, w.note)
	})
	group.Go(func() error {
		for bus.Pause(ctx, mindEvery) == nil {
			w.mindAll(ctx)
		}
		return nil
	})
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (w *Watcher) note(_ context.Context, messages []bus.Message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, message := range messages {
		w.behind = message.Pending > 0
		if asked, ok := ParseRequest(message.Subject, message.Data); ok {
			if key := (requestKey{asked.Proxy, asked.ID}); w.open[key] == nil {
				w.open[key] = &pending{FixAsked: asked, logged: message.Time, seq: message.Seq}
			}
		} else if asked, ok := requestWithoutID(message); ok {
			w.open[requestKey{asked.Proxy, asked.ID}] = &pending{FixAsked: asked, logged: message.Time, seq: message.Seq,
				refusal: `the request has no "id", without which it could run twice; give it a unique one`}
		} else if ended, ok := parseResult(message.Subject, message.Data); ok {
			delete(w.open, requestKey{ended.Proxy, ended.ID})
		}
	}
	return nil
}

func (w *Watcher) mindAll(ctx context.Context) {
	w.mu.Lock()
	open, behind := slices.Collect(maps.Values(w.open)), w.behind
	w.mu.Unlock()
	if behind {
		return
	}
	for _, request := range open {
		// What fails here is tried again in the next round.
		over, _ := w.resolve(ctx, request)
		if !over {
			over, _ = request.mind(ctx, w.Bus, time.Now())
		}
		if over {
			w.mu.Lock()
			delete(w.open, requestKey{request.Proxy, request.ID})
			w.mu.Unlock()
		}
	}
}

// resolve repeats a request that names neither fixer nor code with the active
// code filled in. A host cannot look the code up, and needs it to choose.
func (w *Watcher) resolve(ctx context.Context, p *pending) (over bool, err error) {
	if w.ActiveCode == nil || p.refusal != "" || p.FixerKey != "" || p.Code != "" || p.UndoOf != "" || time.Since(p.logged) > ClaimWindow/2 {
		return false, nil
	}
	code, err := w.ActiveCode(ctx, p.Proxy, p.Server)
	if err != nil {
		return false, err
	}
	if code == "" {
		if time.Since(p.logged) < ClaimWindow/4 {
			return false, nil // its failure may be on its way into the projection
		}
		return p.endUnclaimed(ctx, w.Bus, blocked, "the server has no active failure, so there is no fixer to choose")
	}
	resolved := p.FixAsked
	resolved.Code = code
	if _, err := publishRequest(ctx, w.Bus, resolved); err != nil {
		return false, err
	}
	p.Code = code
	return false, nil
}
