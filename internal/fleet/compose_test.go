//go:build unix

package fleet

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestComposeAcceptsTheFileAndItIsLockedDown(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("docker-compose"); err != nil {
		t.Skip("needs docker-compose on PATH")
	}
	command := exec.Command("docker-compose", "--env-file", os.DevNull, "config", "--format", "json")
	command.Dir, command.Env = testrig.Root(), testrig.NewHome(t).Env
	var config struct {
		Services map[string]struct {
			User                 string
			Healthcheck, Volumes json.RawMessage
			Ports                []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	printed := testrig.Start(t, command).Wait().Want(0)
	printed.JSON(&config)
	if secret := regexp.MustCompile(`(?i)password|token|://\S+@`).FindString(printed.Stdout); secret != "" || len(config.Services) == 0 {
		t.Errorf("%d services, and a credential: %q", len(config.Services), secret)
	}
	for name, service := range config.Services {
		if user, _, _ := strings.Cut(service.User, ":"); slices.Contains([]string{"", "0", "root"}, user) {
			t.Errorf("%s runs as root", name)
		}
		if service.Volumes == nil || service.Healthcheck == nil && name != "credentials" {
			t.Errorf("%s lacks a volume or a health check", name)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
	}
}

// deployment runs docker-compose.yml and the files of deploy/ as processes. It
// changes only paths and addresses: each container gets a folder as its root,
// and reaches each NATS node through a relay of its own.
type deployment struct {
	t        *testing.T
	root     string
	Services map[string]*container
	nodes    []string
	stages   []string
	links    map[link]*relay

	mu sync.Mutex // guards each container's nats
}

type container struct {
	Command, Volumes []string
	Environment      map[string]string
	Healthcheck      struct{ Test []string }

	nats    *natsServer
	process *testrig.Process
}

// link leads from a container, or from "outside", to a node's port for clients or routes.
type link struct{ from, to, port string }

const clientPort, routePort = "4222", "6222"

// deployNodes starts NATS, and no stage yet.
func deployNodes(t *testing.T) *deployment {
	d := &deployment{t: t, root: t.TempDir(), links: map[link]*relay{}}
	content, err := os.ReadFile(filepath.Join(testrig.Root(), "docker-compose.yml"))
	testrig.Must(t, err)
	testrig.Must(t, yaml.Unmarshal(content, d))
	for _, name := range slices.Sorted(maps.Keys(d.Services)) {
		switch d.Services[name].Command[0] {
		case "nats-server":
			d.nodes = append(d.nodes, name)
		case "mcpx":
			d.stages = append(d.stages, name)
		}
	}
	for _, to := range d.nodes {
		for _, from := range append(slices.Collect(maps.Keys(d.Services)), "outside") {
			for _, l := range []link{{from, to, clientPort}, {from, to, routePort}} {
				d.links[l] = newRelay(t, func() string { return d.target(l) })
			}
		}
	}
	d.run("credentials", d.Services["credentials"].Command...).Want(0)
	d.up(d.nodes...)
	return d
}

func (d *deployment) up(names ...string) {
	for _, name := range names {
		d.start(name)
	}
	d.awaitHealthy(names...)
}

func (d *deployment) target(l link) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch server := d.Services[l.to].nats; {
	case server == nil || server.Ended():
		return "" // its port may be somebody else's by now
	case l.from == l.to:
		return "" // what a node advertises must open no way around the other links
	case l.port == routePort:
		return server.cluster
	default:
		return server.client
	}
}

var containerPath = regexp.MustCompile(`(^|\s)/(data|etc/mcpx|secrets)\b`)

// translate turns a container's paths and addresses into this machine's.
func (d *deployment) translate(name, text string) string {
	pairs := []string{"0.0.0.0:4222", "127.0.0.1:-1", "0.0.0.0:6222", "127.0.0.1:-1", "127.0.0.1:8222", "127.0.0.1:-1", "0.0.0.0:8722", "127.0.0.1:0"}
	for l, relay := range d.links {
		if l.from == name {
			pairs = append(pairs, l.to+":"+l.port, relay.address())
		}
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	if strings.Contains(text, "0.0.0.0") {
		d.t.Fatalf("this would listen beyond loopback: %s", text)
	}
	return containerPath.ReplaceAllString(text, "${1}"+filepath.Join(d.root, name)+"/$2")
}

// mount lays out the container's files. Those that it only reads are translated copies.
func (d *deployment) mount(name string) {
	copyIn := func(from, to string) {
		testrig.Must(d.t, os.MkdirAll(to, 0o700))
		entries, err := os.ReadDir(from)
		testrig.Must(d.t, err)
		for _, entry := range entries {
			content, err := os.ReadFile(filepath.Join(from, entry.Name()))
			testrig.Must(d.t, err)
			if filepath.Ext(entry.Name()) != ".sh" { // what it writes is translated for each reader
				content = []byte(d.translate(name, string(content)))
			}
			testrig.Must(d.t, os.WriteFile(filepath.Join(to, entry.Name()), content, 0o600))
		}
	}
	copyIn(filepath.Join(testrig.Root(), "deploy"), d.translate(name, "/etc/mcpx"))
	for _, mount := range d.Services[name].Volumes {
		parts := strings.Split(mount, ":")
		volume, at := filepath.Join(d.root, "volumes", parts[0]), d.translate(name, parts[1])
		testrig.Must(d.t, os.MkdirAll(volume, 0o700))
		if slices.Contains(parts, "ro") {
			copyIn(volume, at)
		} else if _, err := os.Lstat(at); err != nil {
			testrig.Must(d.t, os.MkdirAll(filepath.Dir(at), 0o700))
			testrig.Must(d.t, os.Symlink(volume, at))
		}
	}
}

func (d *deployment) data(name string) datadir.Dir { return datadir.Dir(d.translate(name, "/data")) }

func (d *deployment) command(name string, words []string) *exec.Cmd {
	mcpx := testrig.Binary(d.t, "./cmd/mcpx")
	command := exec.Command(strings.Replace(words[0], "mcpx", mcpx, 1))
	for _, word := range words[1:] {
		command.Args = append(command.Args, d.translate(name, word))
	}
	command.Env = []string{"HOME=" + filepath.Join(d.root, name), "MCPX_DATA=" + string(d.data(name)), "PATH=" + filepath.Dir(mcpx) + ":" + os.Getenv("PATH")}
	for key, value := range d.Services[name].Environment {
		value = os.Expand(value, func(variable string) string { return strings.SplitN(variable, ":-", 2)[1] })
		command.Env = append(command.Env, key+"="+d.translate(name, value))
	}
	return command
}

// run is 'docker compose run', and execute 'docker compose exec'.
func (d *deployment) run(name string, words ...string) testrig.Result {
	d.mount(name)
	return d.execute(name, words...)
}

func (d *deployment) execute(name string, words ...string) testrig.Result {
	return testrig.Start(d.t, d.command(name, words)).Wait()
}

func (d *deployment) start(name string) {
	d.mount(name)
	c := d.Services[name]
	command := d.command(name, c.Command)
	if !slices.Contains(d.nodes, name) {
		c.process = testrig.Start(d.t, command)
		return
	}
	server := startNATS(d.t, command.Env, command.Args[1:]...)
	d.mu.Lock()
	defer d.mu.Unlock()
	c.nats, c.process = server, server.Process
}

func (d *deployment) awaitHealthy(names ...string) {
	d.t.Helper()
	for _, name := range names {
		testrig.Eventually(d.t, name+" to pass its health check", func() bool {
			c := d.Services[name]
			if c.process.Ended() {
				d.t.Fatalf("%s ended", name)
			}
			check := c.Healthcheck.Test[1:]
			if c.nats == nil {
				_, notReady := d.data(name).Endpoint()
				return notReady == nil && d.command(name, check).Run() == nil
			}
			response, err := http.Get(strings.Replace(check[len(check)-1], "127.0.0.1:8222", c.nats.monitor, 1))
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
}

// createToken follows the steps of docs/fleet.md.
func (d *deployment) createToken(name, role string) (created credential) {
	result := d.execute("api", "mcpx", "token", "create", name, "--role", role, "-o", "json").Want(0)
	wantSaid(d.t, result, "mcpx token permissions")
	result.JSON(&created)
	d.applyTokens()
	return created
}

func (d *deployment) applyTokens() {
	d.run("credentials", d.Services["credentials"].Command...).Want(0)
	for _, node := range d.nodes {
		d.mount(node)
		d.Services[node].nats.reload()
	}
}

// hosts lists the nodes' published addresses, from the one at first on.
func (d *deployment) hosts(first int) (hosts []string) {
	for _, node := range slices.Concat(d.nodes[first:], d.nodes[:first]) {
		hosts = append(hosts, d.links[link{"outside", node, clientPort}].address())
	}
	return hosts
}

// setCut cuts or mends a node's links on these ports.
func (d *deployment) setCut(node string, cut bool, ports ...string) {
	for l, relay := range d.links {
		if (l.from == node || l.to == node) && slices.Contains(ports, l.port) {
			relay.setCut(cut)
		}
	}
}
