package healer

import (
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

const lost = "MCPX_STDIO_CONNECTION_LOST"

func TestWhatThePolicyCovers(t *testing.T) {
	for name, c := range map[string]struct {
		globs  []string
		status schema.Status
		code   schema.Code
		want   bool
	}{
		"retryable":            {nil, schema.StatusFailing, lost, true},
		"retryable, but works": {nil, schema.StatusDegraded, "MCPX_HTTP_429", false},
		"not retryable":        {nil, schema.StatusFailing, schema.STDIOSpawnEACCES, false},
		"named":                {[]string{"MCPX_STDIO_SPAWN_*"}, schema.StatusFailing, schema.STDIOSpawnEACCES, true},
		"a shell prefix":       {[]string{"*"}, schema.StatusFailing, "MCPX_STDIO_SHELL_PREFIX_FAILED", false},
		"a sign-in":            {[]string{"*"}, schema.StatusFailing, schema.OAuthCallbackTimeout, false},
		"healthy":              {[]string{"*"}, schema.StatusHealthy, "", false},
	} {
		if got := (Policy{Codes: c.globs}).covers(c.status, c.code); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestBackoffDoublesUpToALimit(t *testing.T) {
	for attempts, want := range map[int]time.Duration{0: 0, 1: 2 * time.Second, 3: 8 * time.Second, 500: longestBackoff} {
		if got := (Policy{Backoff: 2 * time.Second}).wait(attempts); got != want {
			t.Errorf("after %d attempts: %s, want %s", attempts, got, want)
		}
	}
}

func TestTheBudgetIsRenewedOnlyAfterACalm(t *testing.T) {
	policy, then := Policy{Attempts: 3}, time.Now()
	for name, c := range map[string]struct {
		phase     string
		attempts  int
		failsFrom time.Duration
		want      string
	}{
		"given up, same incident":    {GaveUp, 3, -time.Hour, ""},
		"given up, new incident":     {GaveUp, 3, time.Hour, Repairing},
		"fails after each repair":    {Repaired, 3, time.Second, GaveUp},
		"fails again soon":           {Repaired, 1, time.Second, Waiting},
		"fails again much later":     {Repaired, 3, time.Hour, Repairing},
		"restart in the last try":    {Repairing, 3, -time.Minute, GaveUp},
		"restart during the backoff": {Waiting, 2, -time.Minute, Repairing},
	} {
		row := view.Server{Status: schema.StatusFailing, Code: lost, Since: then.Add(c.failsFrom),
			Healing: &bus.HealingStep{Phase: c.phase, Attempts: c.attempts, Time: then}}
		if got := policy.next(carriedOver(row), row); got != c.want {
			t.Errorf("%s: next is %q, want %q", name, got, c.want)
		}
	}
}
