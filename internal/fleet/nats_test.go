//go:build unix

package fleet

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

const natsPackage = "github.com/nats-io/nats-server/v2"

// natsServer is the real nats-server program, on ports that it has picked.
type natsServer struct {
	*testrig.Process
	t                        *testing.T
	client, cluster, monitor string
}

func startNATS(t *testing.T, env []string, args ...string) *natsServer {
	t.Helper()
	folder := t.TempDir()
	command := exec.Command(testrig.Binary(t, natsPackage), append(args, "--ports_file_dir", folder)...)
	command.Env = env
	server := &natsServer{Process: testrig.Start(t, command), t: t}
	var ports struct{ NATS, Cluster, Monitoring []string }
	testrig.Eventually(t, "nats-server to listen", func() bool {
		if server.Ended() {
			t.Fatal("nats-server ended")
		}
		files, _ := filepath.Glob(filepath.Join(folder, "*.ports"))
		content, _ := os.ReadFile(strings.Join(files, ""))
		return json.Unmarshal(content, &ports) == nil
	})
	host := func(urls []string) string {
		parsed, err := url.Parse(strings.Join(urls, ""))
		testrig.Must(t, err)
		return parsed.Host
	}
	server.client, server.cluster, server.monitor = host(ports.NATS), host(ports.Cluster), host(ports.Monitoring)
	return server
}

func (s *natsServer) reload() {
	s.t.Helper()
	reloads := func() int { return strings.Count(s.Stderr(), "Reloaded server configuration") }
	before := reloads()
	testrig.Must(s.t, syscall.Kill(s.Pid(), syscall.SIGHUP))
	testrig.Eventually(s.t, "nats-server to reload", func() bool { return reloads() > before })
}

// outsideNATS is one server with the home's tokens as its users, and any further config.
func outsideNATS(t *testing.T, home *testrig.Home, more string) *natsServer {
	t.Helper()
	printPermissions(home)
	config := fmt.Sprintf("listen: 127.0.0.1:-1\njetstream { store_dir: %q }\ninclude users.conf\n%s", t.TempDir(), more)
	return startNATS(t, []string{}, "--config", home.WriteFile("nats.conf", config, 0o600))
}

func printPermissions(home *testrig.Home) {
	home.WriteFile("users.conf", home.Run("token", "permissions").Want(0).Stdout, 0o600)
}

// credential is what 'mcpx token create' prints.
type credential struct{ Name, Token string }

func createToken(home *testrig.Home, name, role string, more ...string) (created credential) {
	home.Run(append([]string{"token", "create", name, "--role", role, "-o", "json"}, more...)...).Want(0).JSON(&created)
	return created
}

func (c credential) at(hosts ...string) string {
	var urls []string
	for _, host := range hosts {
		urls = append(urls, "nats://"+c.Name+":"+c.Token+"@"+host)
	}
	return strings.Join(urls, ",")
}
