package fixbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// Ask logs a request and waits for its result. It needs Proxy, Server and
// Asker, and should get the active Code; an empty ID is filled in. A request
// that no host claims, or whose host dies, ends too, so Ask never hangs.
// Use RetryAfter to tell whether the request came too soon.
func Ask(ctx context.Context, b *bus.Bus, asked bus.FixAsked) (bus.FixEnded, error) {
	asked, err := stamped(asked)
	if err != nil {
		return bus.FixEnded{}, err
	}
	seq, err := publishRequest(ctx, b, asked)
	if err != nil {
		return bus.FixEnded{}, err
	}
	waiting, stopWaiting := context.WithCancel(ctx)
	var minding sync.WaitGroup
	defer minding.Wait()
	defer stopWaiting()
	minding.Go(func() {
		defer stopWaiting()
		open := &pending{FixAsked: asked, logged: time.Now(), seq: seq}
		for over := false; !over && bus.Pause(waiting, mindEvery) == nil; {
			over, _ = open.mind(waiting, b, time.Now()) // an error is tried again
		}
	})
	ended, found, err := findResult(waiting, b, asked, bus.From{After: seq})
	if !found && waiting.Err() != nil && ctx.Err() == nil {
		return Result(ctx, b, asked)
	}
	return ended, err
}

// Patiently repeats ask a few times while the answer is "too soon".
func Patiently(ctx context.Context, ask func() (bus.FixEnded, error)) (bus.FixEnded, error) {
	for retries := 2; ; retries-- {
		ended, err := ask()
		if wait := RetryAfter(ended); err != nil || wait == 0 || retries == 0 || bus.Pause(ctx, wait) != nil {
			return ended, err
		}
	}
}

// Answer logs a request together with an outcome that needs no fixer.
func Answer(ctx context.Context, b *bus.Bus, ended bus.FixEnded) error {
	claim, err := ClaimAndPublish(ctx, b, RequestOf(ended))
	if err != nil {
		return err
	}
	return claim.End(ctx, ended)
}

// Result reads the result of a request that has ended from the log.
func Result(ctx context.Context, b *bus.Bus, asked bus.FixAsked) (bus.FixEnded, error) {
	last, _, err := b.Last(ctx, bus.EventStream, bus.FixResult.Subject(asked.Proxy, asked.Server))
	if ended, ok := parseResult(last.Subject, last.Data); err != nil || ok && ended.ID == asked.ID {
		return ended, err
	}
	ended, found, err := loggedResult(ctx, b, asked, 0)
	if err == nil && !found {
		err = fmt.Errorf("the log holds no result for the fix %q", asked.ID)
	}
	return ended, err
}

// loggedResult looks for a request's result in what the log holds now.
func loggedResult(ctx context.Context, b *bus.Bus, asked bus.FixAsked, after uint64) (bus.FixEnded, bool, error) {
	last, found, err := b.Last(ctx, bus.EventStream, bus.FixResult.Subject(asked.Proxy, asked.Server))
	if err != nil || !found || last.Seq <= after {
		return bus.FixEnded{}, false, err
	}
	return findResult(ctx, b, asked, bus.From{After: after, StopAt: last.Seq})
}

var errFound = errors.New("found")

func findResult(ctx context.Context, b *bus.Bus, asked bus.FixAsked, from bus.From) (result bus.FixEnded, found bool, err error) {
	from.Stream, from.Filters = bus.EventStream, []string{bus.FixResult.Subject(asked.Proxy, asked.Server)}
	err = b.Follow(ctx, from, func(_ context.Context, messages []bus.Message) error {
		for _, message := range messages {
			if ended, ok := parseResult(message.Subject, message.Data); ok && ended.ID == asked.ID {
				result, found = ended, true
				return errFound
			}
		}
		return nil
	})
	if found {
		return result, true, nil
	}
	return result, false, cmp.Or(err, ctx.Err())
}

func stamped(asked bus.FixAsked) (bus.FixAsked, error) {
	asked.V, asked.Time = schema.Version, time.Now().UTC()
	asked.ID, asked.Mode = cmp.Or(asked.ID, bus.NewID()), cmp.Or(asked.Mode, dryRun)
	for _, field := range [][2]string{{"id", asked.ID}, {"proxy", asked.Proxy}, {"server", asked.Server}, {"asker", asked.Asker}} {
		if err := schema.CheckName(field[1]); err != nil {
			return asked, fmt.Errorf("the fix request's %s: %w", field[0], err)
		}
	}
	return asked, nil
}

func publishRequest(ctx context.Context, b *bus.Bus, asked bus.FixAsked) (uint64, error) {
	seq, err := b.Publish(ctx, bus.FixRequest.Subject(asked.Proxy, asked.Server, asked.Asker), asked)
	if err != nil {
		return 0, fmt.Errorf("cannot log the fix request: %w", err)
	}
	return seq, nil
}
