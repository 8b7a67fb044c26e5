package remedy

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() { declare(Remedy{Key: "stdio_longer_timeout", Plan: longerTimeout}) }

const (
	shortestNewTimeout = 30 * time.Second
	// longestNewTimeout is where slow ends and stuck begins.
	longestNewTimeout = 3 * time.Minute
)

func longerTimeout(_ context.Context, c Case) (Plan, error) {
	limit := c.Entry.Timeout
	longer := min(max(4*limit, shortestNewTimeout), longestNewTimeout)
	plan, err := c.Edit(fmt.Sprintf("give the server %s to start", longer), clientconfig.SetTimeout(longer))
	switch waited := c.Probe.Elapsed; {
	case err != nil:
		return Plan{}, err
	case longer <= limit:
		return Plan{}, needsYou("the client allows %s already; run the command by hand to see what it waits for", limit)
	case waited < limit:
		return Plan{}, needsYou("the client waits %s, which is longer than mcpx did; see whether that is enough with 'mcpx doctor --timeout %s'", limit, limit)
	}
	plan.MustAnswer, plan.Patience = true, longer
	return plan, nil
}
