package monitor

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

func TestTheCommandsSteerTheRunningService(t *testing.T) {
	const secret = "plain" + "looking" + "value"
	home, server := testrig.NewHome(t), newRemote(t)
	home.Env = append(home.Env, "DOCS_KEY="+secret)
	home.Run("connections", "add", "files", "--timeout", "90s", "--", testrig.Binary(t, fakemcp.Program)).Want(0)
	service := home.Serve()
	testrig.Eventually(t, "the monitor runs", OpenStore(home.Data).Monitored)

	server.fail()
	added := home.Run("connections", "add", "docs", server.url, "--timeout", "90s", "--header", "X-Api-Key: ${DOCS_KEY}").Want(0)
	if !strings.Contains(added.Stdout, "MCPX_HTTP_5XX") || strings.Contains(added.Stdout, secret) {
		t.Errorf("add printed:\n%s", added.Stdout)
	}
	home.Run("connections", "add", "docs", server.url).Want(2)

	server.restart()
	machine, err := home.Data.Machine()
	testrig.Must(t, err)
	asked := bus.FixAsked{Proxy: machine + "/monitor", Server: "docs", Asker: "test", FixerKey: "session_restart", Mode: "execute"}
	if ended, err := fixbus.Ask(t.Context(), testrig.Dial(t, service.NATSURL), asked); err != nil || ended.Outcome != "success" {
		t.Errorf("the fix: %+v, %v", ended, err)
	}
	home.Run("connections", "remove", "docs").Want(0)
	testrig.Eventually(t, "the stored connection is checked", func() bool {
		var rows []Row
		home.Run("connections", "list", "-o", "json").Want(0).JSON(&rows)
		return len(rows) == 1 && rows[0].Health.Reachable && rows[0].OperationCount == 5
	})
	for _, kind := range []string{`"kind":"removed"`, `"operation_count":5`} {
		b := testrig.Dial(t, service.NATSURL)
		testrig.Eventually(t, "an event with "+kind, func() bool {
			return slices.ContainsFunc(testrig.Stored(t, b, bus.EventStream, bus.Seen.Under()), func(m bus.Message) bool {
				return strings.Contains(string(m.Data), kind)
			})
		})
	}
}
