package remedy

import (
	"context"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

// offerTimeout bounds the planning for one fault, which may ask runtimes for their versions.
const offerTimeout = time.Second

// Offer names the best remedy that has a plan for a fault which the doctor has
// just seen, or none. It does not start the server, and changes nothing.
func (e *Engine) Offer(ctx context.Context, fault schema.Event, seen probe.Result) (key string) {
	c, err := e.find(fixer.FixRequest{Proxy: fault.Proxy, ServerID: fault.Server})
	if err != nil || e.mayStart(c.Entry) != nil {
		return ""
	}
	c.Fault, c.Probe = fault, seen
	ctx, cancel := context.WithTimeout(ctx, offerTimeout)
	defer cancel()
	for _, key := range fixer.KeysFor(fault.Code) {
		if plan := remedies[key].Plan; plan != nil {
			// One that ran out of time may still find a plan.
			if _, err := plan(ctx, c); err == nil || ctx.Err() != nil {
				return key
			}
		}
	}
	return ""
}
