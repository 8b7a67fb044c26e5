package broker_test

import (
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// An upgrade of nats-server can move the setting.
func TestThisVersionOfNATSLetsCachesBeShortened(t *testing.T) {
	server := testrig.Broker(t)
	testrig.Must(t, server.ShortenCaches())
}
