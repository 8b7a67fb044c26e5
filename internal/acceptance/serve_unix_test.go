//go:build unix

package acceptance

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestAServiceUnderNohupOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	command := exec.Command("nohup", testrig.Binary(t, "./cmd/mcpx"), "serve", "--nats", "127.0.0.1:0", "--http", "127.0.0.1:0")
	command.Dir, command.Env = home.WorkDir, home.Env
	service := testrig.Start(t, command)
	testrig.Eventually(t, "the service", func() bool { _, err := home.Data.Endpoint(); return err == nil })
	testrig.Must(t, syscall.Kill(service.Pid(), syscall.SIGHUP))
	home.Pipe(`{"server":"s"}`, "emit").Want(0)
	home.Run("status").Want(0)
	service.Stop().Want(0)
}

func TestAStartingServiceTakesAwayAKilledOnesEndpoint(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.Serve().Kill()
	home.Run("serve", "--http", "no address").Want(2) // it ends between the lock and its own announcement
	if _, err := os.Stat(home.Data.Path("endpoint.json")); err == nil {
		t.Error("endpoint.json still names the killed service")
	}
}
