package healer

import (
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	longestBackoff = 5 * time.Minute
	// calm is how long a server must go without healing to get a new budget, so
	// that one which fails again after every restart runs out of attempts too.
	calm = 10 * time.Minute
)

// Policy says what is healed, and how persistently.
type Policy struct {
	// Codes are globs for the codes to heal besides the retryable ones.
	Codes []string
	// Attempts is one server's budget.
	Attempts int
	// Backoff is the wait before the second attempt. It doubles with each.
	Backoff time.Duration
}

// covers leaves a server that still works alone, unless the policy names its code.
func (p Policy) covers(status schema.Status, code schema.Code) bool {
	entry, known := schema.Get(code)
	named := slices.ContainsFunc(p.Codes, func(glob string) bool { return view.Filter{Code: glob}.MatchesCode(code) })
	return known && (named || entry.Retryable && status == schema.StatusFailing) && len(remedy.Automatic(code)) > 0
}

func (p Policy) wait(attempts int) time.Duration {
	if attempts == 0 {
		return 0
	}
	wait := p.Backoff
	for ; attempts > 1 && wait < longestBackoff; attempts-- {
		wait = min(2*wait, longestBackoff)
	}
	return wait
}

func underWay(step *bus.HealingStep) bool {
	return step != nil && (step.Phase == Waiting || step.Phase == Repairing)
}

// carriedOver is where healing stands for the row's present trouble.
func carriedOver(row view.Server) bus.HealingStep {
	step := bus.HealingStep{Proxy: row.Proxy, Server: row.Server}
	if last := row.Healing; last != nil {
		step.SafeProfile = last.SafeProfile
		if underWay(last) || row.Since.Sub(last.Time) < calm {
			step.Phase, step.Attempts, step.LastError = last.Phase, last.Attempts, last.LastError
		}
	}
	return step
}
