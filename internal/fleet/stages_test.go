//go:build unix

package fleet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func failure(server string) string {
	return fmt.Sprintf(`{"proxy":"edge","server":%q,"message":"spawn uvx ENOENT"}`+"\n", server)
}

func servers(home *testrig.Home) (rows []view.Server) {
	home.Report("servers", "-o", "json", "--limit", "0").Want(0).JSON(&rows)
	return rows
}

func awaitServers(t *testing.T, home *testrig.Home, count int) {
	t.Helper()
	testrig.Eventually(t, fmt.Sprint(count, " servers"), func() bool { return len(servers(home)) == count })
}

func TestClassifiersShareTheWork(t *testing.T) {
	t.Parallel()
	server := testrig.Broker(t)
	// Each has a rule of its own for one text, so a verdict tells who made it.
	for _, name := range []string{"first", "second"} {
		home := testrig.NewHome(t)
		rules := home.WriteFile("own.rules", "version: 1\n\nrule: own."+name+"\ncode: harmless\nmatch: flux valve is stuck\nexample: the flux valve is stuck\n", 0o600)
		home.Serve("--nats-url", server.Address(), "--stages", "classifier", "--rules", rules)
	}
	b, sent := testrig.Dial(t, server.Address()), 0
	testrig.Eventually(t, "a verdict from each", func() bool {
		events := slices.Repeat([]schema.Event{{Proxy: "edge", Server: "s", Message: "the flux valve is stuck"}}, 20)
		testrig.Must(t, b.PublishEvents(t.Context(), events))
		sent += len(events)
		rules := map[string]bool{}
		for _, message := range testrig.Stored(t, b, bus.EventStream) {
			var event schema.Event
			testrig.Must(t, json.Unmarshal(message.Data, &event))
			rules[event.Rule] = true
		}
		return len(rules) == 2
	})
	testrig.Eventually(t, "one verdict for each event", func() bool { return len(testrig.Stored(t, b, bus.EventStream)) == sent })
}

func TestEachProjectorKeepsACopyAndOnePublishesState(t *testing.T) {
	t.Parallel()
	server := testrig.Broker(t)
	b := testrig.Dial(t, server.Address())
	// A core subscription also hears the repeats that the stream would drop.
	changes, err := b.Conn().SubscribeSync(bus.State.Under())
	testrig.Must(t, err)
	wantChange := func(name string) {
		t.Helper()
		message, err := changes.NextMsg(testrig.Patience)
		if testrig.Must(t, err); !strings.HasSuffix(message.Subject, ".edge."+name) {
			t.Fatalf("want a change of %s, got %s", name, message.Subject)
		}
	}
	sender, first, second := testrig.NewHome(t), testrig.NewHome(t), testrig.NewHome(t)
	sender.Serve("--nats-url", server.Address(), "--stages", "classifier")
	holder := first.Serve("--nats-url", server.Address(), "--stages", "projector")
	sender.Pipe(failure("one"), "emit").Want(0)
	wantChange("one")
	second.Serve("--nats-url", server.Address(), "--stages", "projector")
	sender.Pipe(failure("two"), "emit").Want(0)
	wantChange("two")
	awaitServers(t, second, 2)
	awaitSameTables(t, first.Data, second.Data)

	testrig.Eventually(t, "the holder to note what it has published", func() bool {
		mark, _, _ := b.Last(t.Context(), bus.ControlStream, bus.Control.Subject("published", "state"))
		return strings.Contains(string(mark.Data), `"position":2`)
	})
	holder.Kill()
	sender.Pipe(failure("three"), "emit").Want(0)
	wantChange("three")

	// With its service down, a command on that folder still works on the fleet's log.
	first.Env = append(first.Env, "MCPX_NATS_URL="+server.Address())
	first.Run("mute", "three").Want(0)
	testrig.Eventually(t, "the mute in the other copy", func() bool {
		return slices.ContainsFunc(servers(second), func(s view.Server) bool { return s.Mute != nil })
	})
}

func TestStagesCanShareOneFolder(t *testing.T) {
	t.Parallel()
	server, home := testrig.Broker(t), testrig.NewHome(t)
	for _, stage := range []string{"classifier", "projector", "projector"} {
		process := home.Start("serve", "--nats-url", server.Address(), "--stages", stage)
		testrig.Eventually(t, stage, func() bool { return strings.Contains(process.Stderr(), "ready") })
	}
	api := home.Serve("--nats-url", server.Address(), "--stages", "api")
	if status, answer := api.Request("POST", "/api/v1/events", failure("s")); status != http.StatusAccepted {
		t.Fatal(answer)
	}
	awaitServers(t, home, 1)
	home.Run("status").Want(0)
}

func TestAStageSaysWhichCredentialItNeeds(t *testing.T) {
	t.Parallel()
	hub := testrig.NewHome(t)
	service := hub.Serve()
	for _, url := range []string{service.NATSURL, createToken(hub, "reader", "reader").at(bus.Hosts(service.NATSURL))} {
		refused := testrig.NewHome(t).Run("serve", "--nats-url", url, "--stages", "classifier").Want(2)
		if !strings.Contains(refused.Stderr, "--role service") || strings.Contains(refused.Stderr, "mcpx_") {
			t.Errorf("got: %s", refused.Stderr)
		}
	}
}

func TestAMachineWithAProxysCredentialReportsAndIsRepaired(t *testing.T) {
	t.Parallel()
	hub, laptop := testrig.NewHome(t), testrig.NewHome(t)
	service := hub.Serve("--stages", "classifier,projector,api")
	for _, name := range []string{"near", "far"} {
		laptop.WriteFile(name+".sh", "#!/bin/sh\nexec "+testrig.Binary(t, fakemcp.Program)+"\n", 0o644)
	}
	laptop.WriteFile(".mcp.json", `{"mcpServers":{"near":{"command":"./near.sh"},"far":{"command":"./far.sh"}}}`, 0o644)
	laptop.Run("doctor", "--config", ".mcp.json").Want(1)
	proxy := servers(laptop)[0].Proxy
	join := func(url string) {
		laptop.WriteFile(laptop.Data.Config(), fmt.Sprintf("nats_url = %q\nstages = ['fixer']\n", url), 0o600)
	}

	join(createToken(hub, "other", "proxy").at(bus.Hosts(service.NATSURL)))
	if said := laptop.Run("doctor", "--config", ".mcp.json").Want(1).Stderr; !strings.Contains(said, "token create --proxy") || !strings.Contains(said, proxy) {
		t.Errorf("with another proxy's credential: %s", said)
	}
	// What cannot be sent waits for the next command.
	own := createToken(hub, "laptop", "proxy", "--proxy", proxy)
	join(own.at(newRelay(t, func() string { return "" }).address()))
	if said := laptop.Run("doctor", "--config", ".mcp.json").Want(1).Stderr; !strings.Contains(said, "the next command") || strings.Contains(said, own.Token) {
		t.Errorf("with the fleet out of reach: %s", said)
	}
	join(own.at(bus.Hosts(service.NATSURL)))
	fixer := laptop.Serve()
	laptop.Run("status").Want(0)
	laptop.Run("fix", "near", "--execute").Want(0)
	awaitServers(t, hub, 2)

	request := fmt.Sprintf(`{"server":"far","code":%q,"fixer_key":"stdio_make_executable","mode":"execute"}`, schema.STDIOSpawnEACCES)
	if _, answer := service.Request("POST", "/api/v1/diagnostics/fix", request); !strings.Contains(answer, `"outcome":"success"`) {
		t.Fatal(answer)
	}
	testrig.Eventually(t, "both servers to be healthy, and both fixes on record", func() bool {
		var fixes []view.Fix
		hub.Report("fixes", "-o", "json").Want(0).JSON(&fixes)
		return len(fixes) == 2 && !slices.ContainsFunc(servers(hub), func(s view.Server) bool { return s.Status != schema.StatusHealthy })
	})

	// The backup is of the machine's own log, since it may not read the fleet's.
	restored := testrig.NewHome(t)
	restored.Pipe(laptop.Run("backup", "-").Want(0).Stdout, "restore", "-").Want(0)
	awaitServers(t, restored, 2)

	hub.Run("token", "revoke", "laptop").Want(0)
	testrig.Eventually(t, "the fixer to say why it is cut off", func() bool { return strings.Contains(fixer.Stderr(), "refuses the credential") })
}
