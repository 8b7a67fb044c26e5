package clientlog_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestDoctorLogsAndWrapReportOneServer(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	wrapped := []string{"wrap", "--server", "s", "--", testrig.Binary(t, "./internal/testrig/fakemcp/cmd/fakemcp")}
	config := m.WriteFile(".mcp.json", fmt.Sprintf(`{"mcpServers": {"s": {"command": %q, "args": ["%s"]}}}`, testrig.Binary(t, "./cmd/mcpx"), strings.Join(wrapped, `", "`)), 0o644)
	m.add(logs["claude-code"], m.lines("claude-code", codeStart+"!Server stderr: "+missingModule+"\n!Connection failed: Connection closed"))

	for _, want := range []string{"RUNTIME_MODULE_MISSING", ""} {
		var events []schema.Event
		if m.Run("logs", "-o", "json").Want(0).JSON(&events); summary(events) != want {
			t.Errorf("mcpx logs printed %+v, want %q", events, want)
		}
	}
	session := m.Command("./cmd/mcpx", wrapped...)
	stdin, err := session.StdinPipe()
	testrig.Must(t, err)
	wrapper := testrig.Start(t, session)
	fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`)
	testrig.Eventually(t, "the handshake", func() bool { return strings.Contains(wrapper.Stdout(), "result") })
	testrig.Must(t, stdin.Close())
	wrapper.Wait().Want(0)
	if said := m.Run("doctor", "--config", config).Want(0).Stdout; !strings.Contains(said, "works here, but") || !strings.Contains(said, "yaml") {
		t.Errorf("the doctor said\n%s", said)
	}

	var events []schema.Event
	m.Report("events", "-o", "json").Want(0).JSON(&events)
	for _, event := range events {
		if event.Server != "s" || event.Proxy != events[0].Proxy || !strings.HasSuffix(event.Proxy, "/claude-code/project") {
			t.Errorf("an event of %s at %s", event.Server, event.Proxy)
		}
	}
	if len(events) < 3 {
		t.Errorf("the three sources gave %s", summary(events))
	}
}

func TestFollowingPrintsNewLinesAndEndsOnInterrupt(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	follower := m.Start("logs", "--follow", "--client", "vscode", "-o", "csv")
	m.add(logs["cursor"], m.lines("cursor", cursorWorks))
	for i := 1; i <= 2; i++ {
		m.add(logs["vscode"], m.lines("vscode", vscodeWorks))
		testrig.Eventually(t, "a row", func() bool { return strings.Count(follower.Stdout(), ",ok,") == i })
	}
	if out := follower.Stop().Want(0).Stdout; strings.Contains(out, "cursor") {
		t.Errorf("got\n%s", out)
	}
	if refusal := m.Run("logs", "--client", "zed").Want(2).Stderr; !strings.Contains(refusal, "claude-desktop") {
		t.Errorf("got %s", refusal)
	}
}

func TestTheServiceNeitherNotifiesNorHealsOnOldLines(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	posts := make(chan string, 16)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer hook.Close()
	const hang = codeStart + "!Connection failed: MCP server connection timed out after 30000ms"
	fail := func(server string) {
		m.add(strings.Replace(logs["claude-code"], "logs-s", "logs-"+server, 1), m.lines("claude-code", hang))
	}
	fail("ancient")
	service := m.Serve("--heal", "--webhook", hook.URL)
	shows := func(path, text string) func() bool {
		return func() bool { _, answer := service.Request("GET", path, ""); return strings.Contains(answer, text) }
	}
	testrig.Eventually(t, "the old failure", shows("/api/v1/servers", "ancient"))
	service.Stop()

	// Neither a restart nor the loss of the reader's positions makes news of it.
	testrig.Must(t, os.Remove(m.Data.Path("client-logs.json")))
	service = m.Serve("--heal", "--webhook", hook.URL)
	m.clock = time.Now()
	fail("recent")
	if post := testrig.Receive(t, "a notification", posts); !strings.Contains(post, "recent") || strings.Contains(post, "ancient") {
		t.Errorf("the first notification is %s", post)
	}
	testrig.Eventually(t, "healing to look at the new failure", shows("/api/v1/servers?server=recent", `"healing"`))
	var servers []struct {
		Failures int
		Healing  any
	}
	if m.Report("servers", "--server", "ancient", "-o", "json").Want(0).JSON(&servers); servers[0].Failures != 1 || servers[0].Healing != nil {
		t.Errorf("the old failure: %+v", servers)
	}
}
