// Package notify tells people and programs about changes of state: by running
// a command, or by posting to a webhook.
package notify

import (
	"context"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// ReadChange reads a message of the state stream. It is false for one that is no change of state.
func ReadChange(message bus.Message) (schema.StateChange, bool) {
	var change schema.StateChange
	names, err := bus.State.Names(message.Subject, 3)
	if err != nil || bus.Decode(message.Data, &change) != nil {
		return change, false
	}
	change.Status, change.Proxy, change.Server = schema.Status(names[0]), names[1], names[2]
	return change, true
}

// IsNews reports whether a change is worth a notification: trouble began,
// changed or ended. A server's first "healthy" is none of these.
func IsNews(change schema.StateChange) bool {
	return !change.Muted && !change.Backfill && (InTrouble(change.Status) || InTrouble(change.Previous))
}

// InTrouble reports whether a server with this status has an active failure.
func InTrouble(status schema.Status) bool {
	return status == schema.StatusFailing || status == schema.StatusNeedsUser || status == schema.StatusDegraded
}

// firstRetry is the first pause after a failed delivery. Each later one is twice as long.
const firstRetry = time.Second

// lingering outlives ctx by a moment, so that a clean stop lets the delivery
// under way finish, and the next start does not repeat it.
func lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 2 * time.Second
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}
