package doctor_test

import (
	"encoding/json"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

const connected = "Successfully connected (transport: stdio) in 9ms"

// logged writes Claude Code's log of one try at a server.
func (u user) logged(server string, messages ...string) {
	var log strings.Builder
	now := time.Now().UTC().Add(-time.Minute)
	for _, message := range append([]string{"Starting connection with timeout of 30000ms"}, messages...) {
		key := "debug"
		if strings.HasPrefix(message, "Server stderr") {
			key = "error"
		}
		testrig.Must(u.t, json.NewEncoder(&log).Encode(object{key: message, "timestamp": now, "cwd": u.WorkDir}))
	}
	project := regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(u.WorkDir, "-")
	u.WriteFile(u.path(".cache/claude-cli-nodejs/"+project+"/mcp-logs-"+server+"/"+now.Format("2006-01-02T15-04-05")+"-000Z.jsonl"), log.String(), 0o644)
}

func TestWhatOnlyTheProbeSuffersIsNoAlarm(t *testing.T) {
	u := newUser(t)
	site := httptest.NewServer(fakemcp.OAuth("/mcp"))
	defer site.Close()
	u.own(object{
		"oauth":  object{"type": "http", "url": site.URL + "/mcp"},
		"port":   u.fake("-stderr", "listen tcp 127.0.0.1:7000: bind: address already in use", "-exit", "1"),
		"absent": object{"command": "no-such-server"},
	})
	const absent = "failing STDIO_SPAWN_ENOENT"
	u.want(u.doctor(1), map[string]string{"oauth": "needs_user OAUTH_LOGIN_REQUIRED", "port": "failing RUNTIME_PORT_IN_USE", "absent": absent})

	for _, server := range []string{"oauth", "port", "absent"} {
		u.logged(server, connected)
	}
	u.want(u.doctor(1), map[string]string{"oauth": "healthy", "port": "healthy", "absent": absent})
	wantCheck(t, u.doctor(0, "port").Servers[0].Checks, doctor.Info, "a second copy")
}

func TestTheClientsFailedTryIsShownBesideAWorkingProbe(t *testing.T) {
	u := newUser(t)
	u.own(object{"s": u.fake()})
	u.logged("s", "Server stderr: env: node: No such file or directory", "Connection failed after 4ms: Connection closed")
	checks := u.doctor(0).Servers[0].Checks
	wantCheck(t, checks, doctor.Info, "it works here, but Claude Code's last try")
	wantCheck(t, checks, doctor.Info, "env: node: No such file")
}
