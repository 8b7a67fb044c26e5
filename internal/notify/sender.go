package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// groupWait is how long a change waits for others with the same cause.
	groupWait    = 2 * time.Second
	largestGroup = 200
	longestRetry = time.Minute
	// bodyTries is how often a receiver may refuse one notification before it is skipped for the next.
	bodyTries = 8
)

// Sender delivers changes of state to one webhook, in order and at least once.
// It notes its place in the log after each delivery. An acknowledging consumer
// would not do: after a crash, that hands out a recovery before its failure.
type Sender struct {
	Bus     *bus.Bus
	Webhook Webhook
	// Warn hears of each delivery that failed.
	Warn func(error)

	place                 place
	groupWait, firstRetry time.Duration
}

// place is the last change that a webhook is done with.
type place struct {
	V int `json:"v"`
	// ID is that of the stream in which Seq counts.
	ID  string `json:"id"`
	Seq uint64 `json:"seq"`
}

func (s *Sender) placeSubject() string { return bus.Control.Subject("webhook", s.Webhook.key()) }

// Start finds the webhook's place. A new webhook gets the changes from now on.
func (s *Sender) Start(ctx context.Context) error {
	stream, err := s.Bus.Info(ctx, bus.StateStream)
	if err != nil {
		return err
	}
	stored, err := s.storedPlace(ctx)
	if err != nil {
		return err
	}
	switch {
	case stored.ID != stream.ID:
		return s.note(ctx, place{schema.Version, stream.ID, stream.LastSeq})
	case s.place.ID != stream.ID || s.place.Seq < stored.Seq: // ours is ahead if it could not be noted
		s.place = stored
	}
	return nil
}

func (s *Sender) storedPlace(ctx context.Context) (stored place, err error) {
	noted, found, err := s.Bus.Last(ctx, bus.ControlStream, s.placeSubject())
	if err != nil || !found {
		return stored, err
	}
	if err := bus.Decode(noted.Data, &stored); err != nil {
		return stored, fmt.Errorf("the place of %s: %w", s.Webhook, err)
	}
	return stored, nil
}

// Lag counts the changes in stream that the webhook is not done with, whichever process delivers them.
func (s *Sender) Lag(ctx context.Context, stream bus.StreamInfo) (uint64, error) {
	stored, err := s.storedPlace(ctx)
	if err != nil || stored.ID != stream.ID {
		return 0, err
	}
	return min(stream.Messages, stream.LastSeq-min(stored.Seq, stream.LastSeq)), nil
}

func (s *Sender) note(ctx context.Context, reached place) error {
	s.place = reached
	_, err := s.Bus.Publish(ctx, s.placeSubject(), reached)
	return err
}

// Run delivers until ctx ends. Of several senders for one webhook, one works at a time.
func (s *Sender) Run(ctx context.Context) error {
	return s.Bus.WithLease(ctx, "webhook-"+s.Webhook.key(), bus.NewID(), func(ctx context.Context) error {
		if err := s.Start(ctx); err != nil {
			return err
		}
		from := bus.From{Stream: bus.StateStream, After: s.place.Seq}
		waiting := make(chan bus.Message, largestGroup)
		tasks, ctx := errgroup.WithContext(ctx)
		tasks.Go(func() error { return s.Bus.Follow(ctx, from, sendTo(waiting)) })
		tasks.Go(func() error {
			for ctx.Err() == nil {
				if err := s.handle(ctx, s.gather(ctx, waiting)); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
		return tasks.Wait()
	})
}

func sendTo(waiting chan<- bus.Message) bus.Handler {
	return func(ctx context.Context, batch []bus.Message) error {
		for _, message := range batch {
			select {
			case waiting <- message:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
}

// gather waits for a message and those that follow closely. It returns none if ctx ends.
func (s *Sender) gather(ctx context.Context, waiting <-chan bus.Message) (group []bus.Message) {
	var due <-chan time.Time
	for len(group) < largestGroup {
		select {
		case message := <-waiting:
			if group = append(group, message); due == nil {
				due = time.After(cmp.Or(s.groupWait, groupWait))
			}
		case <-due:
			return group
		case <-ctx.Done():
			return nil
		}
	}
	return group
}

func (s *Sender) handle(ctx context.Context, group []bus.Message) error {
	if len(group) == 0 {
		return nil
	}
	var news []schema.StateChange
	for _, message := range group {
		if change, ok := ReadChange(message); ok && IsNews(change) {
			news = append(news, change)
		}
	}
	finishing, release := lingering(ctx)
	defer release()
	if len(news) > 0 {
		if err := s.deliver(ctx, finishing, news); err != nil {
			return err
		}
	}
	return s.note(finishing, place{schema.Version, s.place.ID, group[len(group)-1].Seq})
}

// deliver tries for as long as ctx lasts, and lets a request run for as long as finishing does.
func (s *Sender) deliver(ctx, finishing context.Context, changes []schema.StateChange) error {
	body, err := s.Webhook.body(changes)
	if err != nil {
		return err
	}
	blamed := 0
	for pause := cmp.Or(s.firstRetry, firstRetry); ; pause = min(2*pause, longestRetry) {
		err := s.Webhook.post(finishing, body)
		if err == nil {
			return nil
		}
		refused, _ := errors.AsType[refusal](err)
		if refused.blamesBody() {
			blamed++
		}
		if blamed == bodyTries {
			s.Warn(fmt.Errorf("%w %d times, so %d changes are skipped", err, blamed, len(changes)))
			return nil
		}
		if ctx.Err() == nil {
			s.Warn(err)
		}
		if err := bus.Pause(ctx, max(pause, refused.retryAfter)); err != nil {
			return err
		}
	}
}
