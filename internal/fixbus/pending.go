package fixbus

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

const mindEvery = 250 * time.Millisecond

// pending is a logged request whose result has not been seen.
type pending struct {
	bus.FixAsked
	logged time.Time
	seq    uint64
	// refusal, if set, says why no host can take the request.
	refusal string
	// claimSeq and claimSeen tell which renewal of the claim was seen last, and
	// when. Staleness goes by our own clock, so a restart of NATS, during which
	// no host could renew, kills no claim.
	claimSeq  uint64
	claimSeen time.Time
}

// mind ends the request if nobody claimed it in time, or its host has died.
// It reports whether the request is over.
func (p *pending) mind(ctx context.Context, b *bus.Bus, now time.Time) (over bool, err error) {
	if p.refusal != "" {
		return p.endUnclaimed(ctx, b, blocked, p.refusal)
	}
	if now.Sub(p.logged) < ClaimWindow {
		return false, nil
	}
	last, found, err := b.Last(ctx, bus.ControlStream, claimSubject(p.FixAsked))
	if err != nil {
		p.claimSeq = 0
		return false, err
	}
	if !found {
		return p.endUnclaimed(ctx, b, blocked, unclaimedReason(p.FixAsked))
	}
	var claim claimed
	if json.Unmarshal(last.Data, &claim) == nil && claim.Ended {
		return true, nil
	}
	if last.Seq != p.claimSeq {
		p.claimSeq, p.claimSeen = last.Seq, now
	}
	if now.Sub(p.claimSeen) < staleAfter {
		return false, nil
	}
	err = EndAbandoned(ctx, b, p.FixAsked)
	return err == nil, err
}

// endUnclaimed takes the claim, which keeps every host from running the request later.
func (p *pending) endUnclaimed(ctx context.Context, b *bus.Bus, outcome, reason string) (over bool, err error) {
	if _, found, err := loggedResult(ctx, b, p.FixAsked, p.seq); err != nil || found {
		return found, err // a host that keeps no claims has answered
	}
	claim, err := TryClaim(ctx, b, p.FixAsked)
	if claim == nil {
		return false, err
	}
	err = claim.End(ctx, Ending(p.FixAsked, outcome, reason))
	return err == nil, err
}

// EndAbandoned ends a request whose host is known to be gone, unless it has a result.
func EndAbandoned(ctx context.Context, b *bus.Bus, asked bus.FixAsked) error {
	_, found, err := loggedResult(ctx, b, asked, 0)
	if err == nil && !found {
		err = publishResult(ctx, b, Ending(asked, failed,
			"the fixer's host stopped before it told how the fix ended; the request will not run again, so check the server and ask anew"))
	}
	if err != nil {
		return err
	}
	return markEnded(ctx, b, asked)
}

func unclaimedReason(asked bus.FixAsked) string {
	what := "a fixer for " + string(asked.Code)
	switch {
	case asked.UndoOf != "":
		what = "the record of that fix"
	case asked.FixerKey != "" && !isBuiltIn(asked.FixerKey):
		return fmt.Sprintf("mcpx has no fixer %q, and no host of %s claimed the request within %s", asked.FixerKey, asked.Proxy, ClaimWindow)
	case asked.FixerKey != "":
		what = fmt.Sprintf("the fixer %q", asked.FixerKey)
	case asked.Code == "":
		what = "a fixer for this server"
	}
	return fmt.Sprintf("no host with %s claimed the request within %s; a fixer runs beside its proxy, so start %s or 'mcpx serve' on its machine, and ask again",
		what, ClaimWindow, asked.Proxy)
}

func isBuiltIn(key string) bool {
	return slices.ContainsFunc(schema.All(), func(entry schema.CatalogEntry) bool {
		return slices.ContainsFunc(entry.FixSteps, func(step schema.FixStep) bool { return step.FixerKey == key })
	})
}
