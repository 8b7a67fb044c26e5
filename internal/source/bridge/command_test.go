package bridge

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestTheCommandMirrorsAndServesFixes(t *testing.T) {
	home, proxy := testrig.NewHome(t), newMockProxy(t, failing("wiki", "STDIO_SPAWN_ENOENT", "wikid: command not found"))
	proxy.answer(func(http.ResponseWriter, *http.Request) { proxy.servers = []object{connected("wiki")} })
	if refused := home.Run("bridge", "mcpproxy", proxy.URL).Want(2); !strings.Contains(refused.Stderr, "MCPX_BRIDGE_KEY") || !strings.Contains(refused.Stderr, "the proxy at 127.0.0.1:") {
		t.Errorf("without a key: %s", refused.Stderr)
	}
	b := testrig.Dial(t, home.Serve().NATSURL)
	asWindowsSavesIt := home.WriteFile("key", "\xef\xbb\xbf"+testKey+"\r\n", 0o600)
	bridge := home.Start("bridge", "mcpproxy", proxy.URL, "--proxy", "edge", "--key-file", asWindowsSavesIt)
	testrig.Eventually(t, "the failure is logged", func() bool { return len(testrig.Stored(t, b, bus.EventStream, bus.Code.Under())) == 1 })

	// The catalog offers no restart for this code, but a bridge has nothing better.
	if fixed := home.Run("fix", "wiki", "--execute").Want(0); !strings.Contains(fixed.Stdout, keyRestart) {
		t.Fatalf("fix printed:\n%s", fixed.Stdout)
	}
	testrig.Eventually(t, "the recovery is logged", func() bool { return len(testrig.Stored(t, b, bus.EventStream, bus.Seen.Under("edge"))) == 1 })
	bridge.Stop().Want(0)
}
