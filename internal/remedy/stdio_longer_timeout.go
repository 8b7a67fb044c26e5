package remedy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() {
	declare(Remedy{Key: "stdio_longer_timeout", Plan: longerTimeout, Possible: timeoutCanGrow})
}

const (
	shortestNewTimeout = 30 * time.Second
	// longestNewTimeout is where slow ends and stuck begins.
	longestNewTimeout = 3 * time.Minute
)

func longerTimeout(_ context.Context, c Case) (Plan, error) {
	if err := timeoutCanGrow(c); err != nil {
		return Plan{}, err
	}
	limit := c.Entry.Timeout
	if c.Probe.Elapsed < limit {
		return Plan{}, needsYou("the client waits %s, which is longer than mcpx did; see whether that is enough with 'mcpx doctor --timeout %s'", limit, limit)
	}
	longer := min(max(4*limit, shortestNewTimeout), longestNewTimeout)
	plan, err := c.Edit(fmt.Sprintf("give the server %s to start", longer), clientconfig.SetTimeout(longer))
	plan.MustAnswer, plan.Patience = true, longer
	return plan, err
}

func timeoutCanGrow(c Case) error {
	const look = "run the command in a terminal, to see what it waits for"
	switch _, err := c.Entry.Edit(c.Content, clientconfig.SetTimeout(longestNewTimeout)); {
	case c.Entry.Client == "claude-code":
		return needsYou("%s; if it is only slow, start Claude Code with MCP_TIMEOUT=120000, which counts for all its servers", look)
	case errors.Is(err, clientconfig.ErrUnsupported):
		return needsYou("%s has no setting for a longer start; %s", clientconfig.Title(c.Entry.Client), look)
	case c.Entry.Timeout >= longestNewTimeout:
		return needsYou("the client allows %s already; %s", c.Entry.Timeout, look)
	}
	return nil
}
