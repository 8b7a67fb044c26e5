package fixbus

import (
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

func TestStartingTheServiceIsAdvisedOnlyForAFixerThatItHas(t *testing.T) {
	for key, advised := range map[string]bool{"": true, "session_restart": true, "a_key_of_its_own": false} {
		if reason := unclaimedReason(bus.FixAsked{Proxy: "edge", FixerKey: key}); strings.Contains(reason, "mcpx serve") != advised {
			t.Errorf("%q: %s", key, reason)
		}
	}
}
