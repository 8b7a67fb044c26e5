package fixbus

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	renewEvery = 2 * time.Second
	// staleAfter is how long a claim may go unrenewed before its host counts as dead.
	staleAfter = 12 * time.Second
	// endWithin bounds the attempts to log a result while NATS is away.
	endWithin = 15 * time.Second
)

// claimed is the body on bus.FixClaim.
type claimed struct {
	V  int    `json:"v"`
	ID string `json:"id"`
	// Ended is true once the result is in the log.
	Ended bool `json:"ended,omitempty"`
}

// Claim is the sole right to serve one request. It stays alive until End is called.
type Claim struct {
	bus          *bus.Bus
	asked        bus.FixAsked
	stopRenewing func()
}

func claimSubject(asked bus.FixAsked) string { return bus.FixClaim.Subject(asked.Proxy, asked.ID) }

// TryClaim claims a request durably. It returns nil if the request has ever been claimed.
func TryClaim(ctx context.Context, b *bus.Bus, asked bus.FixAsked) (*Claim, error) {
	body := claimed{V: schema.Version, ID: asked.ID}
	if won, err := b.Claim(ctx, claimSubject(asked), body); err != nil || !won {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for bus.Pause(ctx, renewEvery) == nil {
			_, _ = b.Publish(ctx, claimSubject(asked), body) // the next round makes up for a miss
		}
	})
	return &Claim{b, asked, func() { cancel(); renewing.Wait() }}, nil
}

// ClaimAndPublish logs a request that the caller serves itself. The claim comes
// first, so that no host that hears the request can take it.
func ClaimAndPublish(ctx context.Context, b *bus.Bus, asked bus.FixAsked) (*Claim, error) {
	asked, err := stamped(asked)
	if err != nil {
		return nil, err
	}
	claim, err := TryClaim(ctx, b, asked)
	if err != nil {
		return nil, fmt.Errorf("cannot claim the fix request: %w", err)
	} else if claim == nil {
		return nil, fmt.Errorf("the fix request %q has been served before", asked.ID)
	}
	if _, err := publishRequest(ctx, b, asked); err != nil {
		claim.stopRenewing()
		return nil, err
	}
	return claim, nil
}

// End logs the result, also if ctx has ended: what was done must be on record.
func (c *Claim) End(ctx context.Context, ended bus.FixEnded) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endWithin)
	defer cancel()
	err := publishResult(ctx, c.bus, ended)
	for err != nil && !c.bus.Conn().IsClosed() && bus.Pause(ctx, 250*time.Millisecond) == nil {
		err = publishResult(ctx, c.bus, ended)
	}
	c.stopRenewing()
	if err != nil {
		return err
	}
	return markEnded(ctx, c.bus, c.asked)
}

func markEnded(ctx context.Context, b *bus.Bus, asked bus.FixAsked) error {
	_, err := b.Publish(ctx, claimSubject(asked), claimed{V: schema.Version, ID: asked.ID, Ended: true})
	return err
}

func publishResult(ctx context.Context, b *bus.Bus, ended bus.FixEnded) error {
	if _, err := b.Publish(ctx, bus.FixResult.Subject(ended.Proxy, ended.Server), sanitized(ended)); err != nil {
		return fmt.Errorf("cannot log the fix's result: %w", err)
	}
	return nil
}
