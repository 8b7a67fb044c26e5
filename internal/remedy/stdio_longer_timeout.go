package remedy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() {
	declare(Remedy{Key: "stdio_longer_timeout", Plan: longerTimeout, Worthwhile: longerTimeoutIsWorthTrying})
}

const (
	shortestNewTimeout = 30 * time.Second
	// longestNewTimeout is where slow ends and stuck begins.
	longestNewTimeout = 3 * time.Minute

	seeWhatItWaitsFor = "run the command in a terminal, to see what it waits for"
)

func longerTimeout(_ context.Context, c Case) (plan Plan, err error) {
	if err := timeoutCanGrow(c, c.Probe.Elapsed); err != nil {
		return Plan{}, err
	}
	longer := min(max(4*c.Entry.Timeout, shortestNewTimeout), longestNewTimeout)
	if summary := fmt.Sprintf("give the server %s to start", longer); c.Entry.Client == "claude-code" {
		plan, err = c.setForClaudeCode(summary+", by MCP_TIMEOUT", "its other servers", "MCP_TIMEOUT", fmt.Sprint(longer.Milliseconds()))
	} else {
		plan, err = c.Edit(summary, clientconfig.SetTimeout(longer))
	}
	plan.MustAnswer, plan.Patience = true, longer
	return plan, err
}

func timeoutCanGrow(c Case, waited time.Duration) error {
	limit := c.Entry.Timeout
	switch _, err := c.Entry.Edit(c.Content, clientconfig.SetTimeout(longestNewTimeout)); {
	case errors.Is(err, clientconfig.ErrUnsupported) && c.Entry.Client != "claude-code":
		return needsYou("%s has no setting for a longer start; %s", clientconfig.Title(c.Entry.Client), seeWhatItWaitsFor)
	case limit >= longestNewTimeout:
		return needsYou("the client allows %s already; %s", limit, seeWhatItWaitsFor)
	case waited < limit:
		return needsYou("the client waits %s, which is longer than mcpx did; see whether that is enough with 'mcpx doctor --timeout %[1]s', or %s", limit, seeWhatItWaitsFor)
	}
	return nil
}

// Most servers that miss a generous limit are stuck. Minutes of waiting, for a
// setting that all of Claude Code's servers share, take a request.
func longerTimeoutIsWorthTrying(c Case) error {
	if err := timeoutCanGrow(c, cmp.Or(c.patience, c.Entry.Timeout)); err != nil {
		return err
	}
	if c.Entry.Client == "claude-code" && c.Entry.Timeout >= shortestNewTimeout {
		return needsYou("%s; if it is only slow, give it longer with: mcpx fix %s --proxy %s", seeWhatItWaitsFor, Quote(c.Entry.Name), Quote(c.Entry.Proxy))
	}
	return nil
}
