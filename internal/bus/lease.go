package bus

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

const (
	leaseTerm    = 5 * time.Second
	leaseRenewal = time.Second
)

type lease struct {
	V int `json:"v"`
	// ID names the holder.
	ID       string `json:"id"`
	Released bool   `json:"released,omitempty"`
}

// WithLease runs work while holder has the named lease. If the lease is lost,
// it ends work's context, waits for the lease again, and runs work anew. It
// returns work's own result, or the context's error.
//
// A holder that was paused can overlap with its successor for a moment, so
// work must be safe to repeat.
func (b *Bus) WithLease(ctx context.Context, name, holder string, work func(context.Context) error) error {
	subject := Control.Subject("lease", name)
	held, _ := json.Marshal(lease{V: 1, ID: holder})
	for {
		seq, err := b.acquire(ctx, subject, holder, held)
		if err != nil {
			return err
		}
		term, end := context.WithCancel(ctx)
		renewed := make(chan struct{})
		go func() {
			defer close(renewed)
			defer end()
			for Pause(term, leaseRenewal) == nil {
				next, err := b.swap(context.WithoutCancel(term), subject, held, seq)
				if err != nil {
					return
				}
				seq = next
			}
		}()
		err = work(term)
		lost := term.Err() != nil && ctx.Err() == nil
		end()
		<-renewed
		if !lost {
			// If this fails, the successor waits out the term.
			released, _ := json.Marshal(lease{V: 1, ID: holder, Released: true})
			_, _ = b.swap(context.WithoutCancel(ctx), subject, released, seq)
			return err
		}
	}
}

// acquire times a lease by our own clock, from when we first saw it unrenewed,
// so that clocks need not agree.
func (b *Bus) acquire(ctx context.Context, subject, holder string, held []byte) (uint64, error) {
	var watched uint64
	var since time.Time
	for {
		last, _, err := b.Last(ctx, ControlStream, subject)
		if err == nil {
			if last.Seq != watched {
				watched, since = last.Seq, time.Now()
			}
			var current lease
			if Decode(last.Data, &current) != nil || current.Released || current.ID == holder || time.Since(since) > leaseTerm {
				var seq uint64
				if seq, err = b.swap(ctx, subject, held, last.Seq); err == nil {
					return seq, nil
				}
			}
		}
		if err != nil && ctx.Err() == nil && !Transient(err) && !errors.Is(err, errWrongLastSeq) && !errors.Is(err, ErrFull) {
			return 0, err
		}
		if err := Pause(ctx, leaseRenewal/2); err != nil {
			return 0, err
		}
	}
}

// BreakLeases frees every lease at once. Call it only when no holder lives.
func (b *Bus) BreakLeases(ctx context.Context) error {
	last, found, err := b.Last(ctx, ControlStream, Control.Under("lease"))
	if err != nil || !found {
		return err
	}
	return b.Purge(ctx, ControlStream, Control.Under("lease"), last.Seq)
}
