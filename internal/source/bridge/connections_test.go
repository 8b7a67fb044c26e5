package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

const refusedDial = "dial tcp 127.0.0.1:9: connect: connection refused"

// platform is a go-sdk server with mcp-data-platform's session gate and, if asked for, its admin API.
type platform struct {
	url string

	mu      sync.Mutex
	handler http.Handler
	handle  string
	live    []object
	// hidden is live, but withheld from the caller.
	hidden, stored []object
	// dials says whether a dial works, and refreshes whether a token refresh does.
	dials, refreshes bool
	writes           []string
}

func newPlatform(t *testing.T, withAdmin bool, live ...object) *platform {
	p := &platform{live: live}
	p.restart()
	routes := http.NewServeMux()
	routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		var handler http.Handler
		p.with(func() { handler = p.handler })
		handler.ServeHTTP(w, r)
	})
	if withAdmin {
		routes.HandleFunc("/api/v1/admin/", p.admin)
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	p.url = server.URL + "/mcp"
	return p
}

func (p *platform) with(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// restart forgets every session and handle.
func (p *platform) restart() {
	type arguments struct {
		SessionID string `json:"session_id,omitempty"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "platform"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "platform_info"}, func(context.Context, *mcp.CallToolRequest, struct{}) (_ *mcp.CallToolResult, info arguments, _ error) {
		p.with(func() { info.SessionID = p.handle })
		return nil, info, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: listTool}, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if in.SessionID != p.handle {
			return nil, nil, fmt.Errorf("SESSION_REQUIRED: call platform_info first")
		}
		return nil, object{"connections": slices.Clone(p.live)}, nil
	})
	p.with(func() {
		p.handle += "h"
		p.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	})
}

func (p *platform) admin(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	path, reply := strings.TrimPrefix(r.URL.Path, "/api/v1/admin"), json.NewEncoder(w)
	action := path[strings.LastIndex(path, "/")+1:]
	if r.Method != http.MethodGet && action != "test" {
		p.writes = append(p.writes, r.Method+" "+action)
	}
	switch {
	case path == "/connections":
		_ = reply.Encode(object{"connections": slices.Concat(p.live, p.hidden)})
	case path == "/connection-instances":
		_ = reply.Encode(p.stored)
	case action == "test" && !p.dials, action == "reacquire-oauth" && !p.refreshes:
		w.WriteHeader(http.StatusBadGateway)
		_ = reply.Encode(object{"healthy": false, "error": refusedDial})
	case action == "refresh" && p.dials:
		p.live = []object{upstream("crm", "")}
		fallthrough
	case action == "refresh", action == "test", action == "reacquire-oauth":
		_ = reply.Encode(object{"healthy": true}) // as for an OAuth connection, also if the dial failed
	case action == "oauth-start":
		_ = reply.Encode(object{"authorization_url": "https://id.example.com/start"})
	default:
		http.NotFound(w, r)
	}
}

func upstream(name, lastError string) object {
	return object{"kind": "mcp", "name": name, "health": object{"reachable": lastError == "", "last_error": lastError, "last_success": "2026-03-01T10:00:00Z"}}
}

func TestConnectionsAreMirroredThroughTheGateAndARestart(t *testing.T) {
	awaiting := func(name, lastError string) object {
		return object{"kind": "mcp", "name": name, "description": "Awaiting OAuth authorization", "health": object{"last_error": lastError}}
	}
	p := newPlatform(t, false, object{"kind": "trino", "name": "crm"}, upstream("crm", ""), awaiting("mail", ""), awaiting("chat", refusedDial))
	r := newRig(t, Connections, p.url, testKey, scratch(t))
	r.pollGives("chat HTTP_CONN_REFUSED", "crm ok", "mail OAUTH_LOGIN_REQUIRED", "trino/crm registered")
	if health := r.emitted[0].Connection.Health; !health.Reachable || health.LastSuccessUnix != 1772359200 {
		t.Errorf("health: %+v", health)
	}
	p.restart()
	r.pollGives()
	p.with(func() { p.live[1] = upstream("crm", refusedDial) })
	r.pollGives("crm HTTP_CONN_REFUSED")
	r.fix(keyRestart, "crm", fixer.ModeDryRun, fixer.OutcomeBlocked, "admin role")
}

func TestWithoutTheAdminAPIGoneIsNotRecovered(t *testing.T) {
	p := newPlatform(t, false, upstream("crm", ""), upstream("mail", refusedDial), object{"kind": "s3", "name": "lake"})
	r := newRig(t, Connections, p.url, "", scratch(t))
	r.pollGives("crm ok", "lake registered", "mail HTTP_CONN_REFUSED")
	p.with(func() { p.live = nil })
	r.pollGives()
	r.pollGives("crm CONFIG_DRIFT", "lake removed")
	r.pollGives()
	p.with(func() { p.live = []object{upstream("crm", "")} })
	r.pollGives("crm ok")
}

func TestTheAdminAPITellsFailedFromDeletedAndWithheld(t *testing.T) {
	p := newPlatform(t, true, upstream("crm", ""), upstream("mail", ""))
	p.with(func() {
		p.hidden = []object{upstream("payroll", "")}
		p.stored = slices.Concat(p.hidden, p.live)
	})
	r := newRig(t, Connections, p.url, testKey, scratch(t))
	r.pollGives("crm ok", "mail ok")
	p.with(func() { p.live, p.stored = nil, p.stored[:2] })
	r.pollGives("crm HTTP_CONN_REFUSED")
	r.pollGives("mail removed")
}

func TestPlatformRemediesAreJudgedByATest(t *testing.T) {
	p := newPlatform(t, true, upstream("crm", "EOF"), object{"kind": "s3", "name": "lake"})
	r := newRig(t, Connections, p.url, testKey, scratch(t))
	r.patience = testrig.Patience
	r.fix(keyRestart, "crm", fixer.ModeDryRun, fixer.OutcomeSuccess, "dial anew")
	r.fix(keyLogin, "crm", fixer.ModeDryRun, fixer.OutcomeSuccess, "OAuth")
	r.fix(keyRestart, "lake", fixer.ModeExecute, fixer.OutcomeBlocked, "kind mcp")
	r.fix(keyRestart, "crm", fixer.ModeExecute, fixer.OutcomeFailed, "connection refused")
	r.fix(keyLogin, "crm", fixer.ModeExecute, fixer.OutcomeBlocked, "open https://id.example.com/start")
	p.with(func() { p.dials, p.refreshes = true, true })
	r.fix(keyLogin, "crm", fixer.ModeExecute, fixer.OutcomeSuccess, "")
	p.with(func() {
		if want := []string{"POST refresh", "POST reacquire-oauth", "POST oauth-start", "POST reacquire-oauth", "POST refresh"}; !slices.Equal(p.writes, want) {
			t.Errorf("writes: %q", p.writes)
		}
	})
	if news := r.news(); !slices.Contains(news, "crm ok") {
		t.Errorf("news: %q", news)
	}
}
