package remedy

import (
	"context"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	safeProfileKey = "stdio_safe_profile"
	prefixVariable = "CLAUDE_CODE_SHELL_PREFIX"
)

// A prefix may be there to audit or confine, so only a person takes it away.
func init() { declare(Remedy{Key: safeProfileKey, Plan: safeProfile, Explicit: true}) }

// safeProfile empties the setting. Deleting it could uncover the same prefix in a weaker place.
func safeProfile(_ context.Context, c Case) (Plan, error) {
	return c.setForClaudeCode("switch "+prefixVariable+" off", "its other servers and shell commands", prefixVariable, "")
}

// noteProfile makes the safe profile a part of the server's state.
func (e *Engine) noteProfile(ctx context.Context, record *Record, on bool) error {
	if e.Bus == nil || record.FixerKey != safeProfileKey {
		return nil
	}
	step := bus.HealingStep{V: schema.Version, ID: bus.NewID(), Time: bus.Now(), Proxy: record.Proxy, Server: record.Server, SafeProfile: on}
	if on {
		step.Phase = "repaired"
	}
	_, err := e.Bus.Publish(context.WithoutCancel(ctx), bus.Healing.Subject(step.Proxy, step.Server), step)
	return err
}
