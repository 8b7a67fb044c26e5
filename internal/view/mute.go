package view

import (
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// MuteTerm says how long a mute lasts.
func MuteTerm(m bus.Muted) string {
	end := m.Until.Local().Format(time.DateTime)
	switch {
	case m.UntilRecovered && !m.Until.IsZero():
		return "until it recovers, or until " + end
	case m.UntilRecovered:
		return "until it recovers"
	case !m.Until.IsZero():
		return "until " + end
	}
	return "until the mute is lifted with 'mcpx mute --off'"
}
