//go:build unix

package acceptance

import (
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestTheExampleSubscriberHearsTheExampleProxy(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	runProxy := func(args ...string) { testrig.Start(t, home.Command("./examples/proxy", args...)).Wait().Want(0) }

	runProxy("early", "no-such-command-anywhere") // with no service yet, so through the spool
	subscriber := testrig.Start(t, home.Command("./examples/subscriber", home.Serve().NATSURL))
	runProxy("late", "sh", "-c", `echo "ModuleNotFoundError: No module named 'httpx'" >&2; exit 1`)

	testrig.Eventually(t, "both failures", func() bool { return strings.Count(subscriber.Stdout(), "\n") >= 2 })
	heard := subscriber.Stop().Want(0).Stdout
	for _, want := range []string{`MCPX_STDIO_SPAWN_ENOENT on "early"`, `on "late" of "example-proxy"`, "httpx"} {
		if !strings.Contains(heard, want) {
			t.Errorf("%s is not in:\n%s", want, heard)
		}
	}
}
