package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// mockProxy answers as mcpproxy's REST API does.
type mockProxy struct {
	*httptest.Server
	down atomic.Bool

	mu      sync.Mutex
	servers []object
	posts   []string
	// onPost answers a management request.
	onPost func(w http.ResponseWriter, r *http.Request)
}

func newMockProxy(t *testing.T, servers ...object) *mockProxy {
	m := &mockProxy{servers: servers}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/v1/servers", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(object{"success": true, "data": object{"servers": m.servers}})
	})
	routes.HandleFunc("GET /api/v1/servers/{id}/logs", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("id") != "team/wiki" {
			http.Error(w, `{"success":false,"error":"no log file"}`, http.StatusInternalServerError)
			return
		}
		fmt.Fprintf(w, `{"success":true,"data":{"logs":[{"level":"INFO","message":"index is stale"},{"message":"called with %s"}]}}`, testKey)
	})
	routes.HandleFunc("POST /api/v1/servers/{id}/{action}", func(w http.ResponseWriter, r *http.Request) {
		m.posts = append(m.posts, r.PathValue("action")+" "+r.PathValue("id"))
		m.onPost(w, r)
	})
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		switch {
		case m.down.Load():
			panic(http.ErrAbortHandler)
		case r.Header.Get("X-API-Key") != testKey || r.URL.Query().Has("apikey"):
			http.Error(w, `{"success":false,"error":"Invalid or missing API key"}`, http.StatusUnauthorized)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mockProxy) set(servers ...object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.servers = servers
}

func (m *mockProxy) answer(f func(http.ResponseWriter, *http.Request)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.onPost = f
}

func (m *mockProxy) posted() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.posts)
}

func connected(name string, changes ...object) object {
	s := object{"name": name, "protocol": "stdio", "enabled": true, "connected": true, "tool_count": 3, "health": health("healthy", "", "Connected")}
	for _, change := range changes {
		maps.Copy(s, change)
	}
	return s
}

func health(level, action, summary string) object {
	return object{"level": level, "admin_state": "enabled", "action": action, "summary": summary}
}

func failing(name, code, text string, changes ...object) object {
	fault := object{"connected": false, "tool_count": 0, "last_error": text, "health": health("unhealthy", "restart", "Error")}
	if code != "" {
		fault["diagnostic"] = object{"code": "MCPX_" + code}
	}
	return connected(name, append([]object{fault}, changes...)...)
}

var connecting = object{"connected": false, "connecting": true, "health": health("healthy", "", "Connecting...")}

const exitedWith = "failed to connect: server process exited before completing the MCP initialize handshake; recent stderr:\n  | "

func TestMCPProxyStatesAreReadPastTheirLevel(t *testing.T) {
	down := func(action, summary string) object {
		return connected("s", object{"connected": false, "health": health("unhealthy", action, summary)})
	}
	for name, c := range map[string]struct {
		server object
		want   string
	}{
		"connected":                 {connected("s"), "ok"},
		"an old error":              {connected("s", object{"last_error": "EOF"}), "ok"},
		"no health":                 {connected("s", object{"health": nil}), "ok"},
		"first try":                 {connected("s", connecting), "registered"},
		"another try":               {failing("s", "STDIO_HANDSHAKE_TIMEOUT", "no answer yet", connecting), "STDIO_HANDSHAKE_TIMEOUT"},
		"disabled":                  {connected("s", object{"enabled": false, "connected": false}), "removed"},
		"quarantined":               {connected("s", object{"quarantined": true}), "QUARANTINE_PENDING_APPROVAL"},
		"changed tool":              {connected("s", object{"quarantine": object{"changed_count": 1}}), "QUARANTINE_TOOL_CHANGED"},
		"secret":                    {down("set_secret", "Missing secret"), "CONFIG_MISSING_SECRET"},
		"refresh token":             {down("login", "Refresh token expired"), "OAUTH_REFRESH_EXPIRED"},
		"a call wants sign-in":      {connected("s", object{"health": health("degraded", "login", "Sign-in required")}), "OAUTH_LOGIN_REQUIRED"},
		"cause behind a symptom":    {failing("s", "STDIO_EXIT_BEFORE_INITIALIZE", exitedWith+"Error: Cannot find module 'leftpad'"), "RUNTIME_MODULE_MISSING"},
		"cause behind a wrong code": {failing("s", "STDIO_SPAWN_EACCES", exitedWith+"docker: permission denied while trying to connect to the Docker daemon socket at unix:///var/run/docker.sock"), "DOCKER_NO_PERMISSION"},
		"its own OAuth state":       {failing("s", "OAUTH_REFRESH_403", "unexpected status code: 403"), "OAUTH_REFRESH_403"},
		"runc in truncated":         {failing("s", "DOCKER_OCI_RUNTIME", exitedWith+"bye... (truncated)"), "STDIO_EXIT_BEFORE_INITIALIZE"},
		"a code of a later release": {failing("s", "STDIO_MOON_PHASE", "it is not the time"), "UNKNOWN_UNCLASSIFIED"},
	} {
		t.Run(name, func(t *testing.T) {
			newRig(t, MCPProxy, newMockProxy(t, c.server).URL, testKey, scratch(t)).pollGives("s " + c.want)
		})
	}
}

func TestOnlyChangesAreEmittedAlsoAcrossRestarts(t *testing.T) {
	missing := func(times int) object {
		return failing("b", "STDIO_SPAWN_ENOENT", fmt.Sprintf(exitedWith+"/bin/sh: 1: wikid: not found (repeated %d×)", times))
	}
	proxy, dir := newMockProxy(t, connected("a"), missing(1)), scratch(t)
	r := newRig(t, MCPProxy, proxy.URL, testKey, dir)
	r.pollGives("a ok", "b STDIO_SPAWN_ENOENT")
	proxy.set(connected("a"), missing(12))
	r.pollGives()

	proxy.set() // the proxy restarts: it lists nothing, then connects
	r.pollGives()
	proxy.set(connected("a", connecting), connected("b", connecting))
	r.pollGives()
	proxy.set(connected("a"), missing(1))
	r.pollGives()

	r = newRig(t, MCPProxy, proxy.URL+"/ui/?apikey="+testKey, "", dir)
	r.pollGives()
	proxy.set(connected("b"))
	r.pollGives("b ok")
	r.pollGives("a removed")
	r.pollGives()
}

func TestRunOutlastsAnOutageAndReportsALongOne(t *testing.T) {
	proxy := newMockProxy(t, connected("a"))
	proxy.down.Store(true)
	r := newRig(t, MCPProxy, proxy.URL, testKey, scratch(t))
	r.outageAfter = 0
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- r.Run(ctx) }()
	var news []string
	await := func(prefix string) {
		testrig.Eventually(t, prefix, func() bool {
			news = append(news, r.news()...)
			return slices.ContainsFunc(news, func(line string) bool { return strings.HasPrefix(line, prefix) })
		})
	}
	await(ProxyServer)
	proxy.down.Store(false)
	await("a ok")
	await(ProxyServer + " ok")
	cancel()
	testrig.Must(t, <-ended)
}

func TestAWrongKeyOrAddressEndsTheRun(t *testing.T) {
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	redirect := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirect.Close()
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))
	defer page.Close()
	empty := httptest.NewServer(http.NotFoundHandler())
	defer empty.Close()
	for _, open := range []func(Address) Proxy{MCPProxy, Connections} {
		for url, want := range map[string]string{newMockProxy(t).URL: "401", redirect.URL: "no redirect", page.URL: "check the URL", empty.URL: "check the URL"} {
			ctx, cancel := context.WithTimeout(t.Context(), testrig.Patience)
			err := newRig(t, open, url, "wrong-key", scratch(t)).Run(ctx)
			if cancel(); !errors.Is(err, errMisconfigured) || !strings.Contains(err.Error(), want) {
				t.Errorf("want %q, got %v", want, err)
			}
		}
	}
	if reached.Load() {
		t.Error("a redirect was followed")
	}
}

func TestMCPProxyRestart(t *testing.T) {
	const name = "team/wiki"
	proxy := newMockProxy(t, failing(name, "", "transport closed"), connected("held", object{"quarantined": true}), connected("off", object{"enabled": false}))
	r := newRig(t, MCPProxy, proxy.URL, testKey, scratch(t))
	r.fix(keyRestart, name, fixer.ModeDryRun, fixer.OutcomeSuccess, "restart")
	r.fix(keyRestart, "held", fixer.ModeExecute, fixer.OutcomeBlocked, "review")
	r.fix(keyRestart, "off", fixer.ModeExecute, fixer.OutcomeBlocked, "enable")
	r.fix(keyRestart, "../config", fixer.ModeExecute, fixer.OutcomeBlocked, "does not list")
	if posts := proxy.posted(); len(posts) > 0 {
		t.Fatalf("it acted: %q", posts)
	}

	proxy.answer(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"success":false,"error":"management operations are disabled"}`, http.StatusInternalServerError)
	})
	r.fix(keyRestart, name, fixer.ModeExecute, fixer.OutcomeBlocked, "disabled")
	proxy.answer(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"success":false,"error":"operation requires admin access"}`, http.StatusForbidden)
	})
	r.fix(keyRestart, name, fixer.ModeExecute, fixer.OutcomeBlocked, "admin access")

	proxy.answer(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"success":true}`) })
	r.patience = time.Second
	r.fix(keyRestart, name, fixer.ModeExecute, fixer.OutcomeFailed, "still fails")

	r.patience = testrig.Patience
	proxy.answer(func(http.ResponseWriter, *http.Request) { proxy.servers = []object{connected(name)} })
	r.fix(keyRestart, name, fixer.ModeExecute, fixer.OutcomeSuccess, "")
	if news := r.news(); !slices.Contains(news, name+" ok") || !slices.Contains(proxy.posted(), "restart "+name) {
		t.Errorf("news %q after posts %q", news, proxy.posted())
	}
}

func TestMCPProxyLoginIsNoSuccessUntilTheServerConnects(t *testing.T) {
	proxy := newMockProxy(t, failing("s", "OAUTH_LOGIN_REQUIRED", "sign in"))
	r := newRig(t, MCPProxy, proxy.URL, testKey, scratch(t))
	proxy.answer(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"success":true,"data":{"auth_url":"https://id.example.com/start"}}`)
	})
	r.fix(keyLogin, "s", fixer.ModeExecute, fixer.OutcomeBlocked, "open https://id.example.com/start")

	link := "https://id.example.com/start?state=" + "Zx8fK2mQ9vLp4RtY" + "7wNc3BhJ6sDg1AeU"
	proxy.answer(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"success":true,"data":{"auth_url":%q}}`, link)
	})
	r.fix(keyLogin, "s", fixer.ModeExecute, fixer.OutcomeBlocked, "open the link in "+r.Dir.Private())
	saved, _ := filepath.Glob(r.Dir.Private("sign-in-*"))
	if content, err := os.ReadFile(strings.Join(saved, "")); err != nil || string(content) != link+"\n" {
		t.Errorf("the saved link: %q, %v", content, err)
	}
	proxy.answer(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"success":false,"message":"No client id.","suggestion":"Set one."}`, http.StatusBadRequest)
	})
	r.fix(keyLogin, "s", fixer.ModeExecute, fixer.OutcomeFailed, "No client id. Set one.")
	proxy.answer(func(w http.ResponseWriter, _ *http.Request) {
		proxy.servers = []object{connected("s")}
		fmt.Fprint(w, `{"success":true}`)
	})
	r.fix(keyLogin, "s", fixer.ModeExecute, fixer.OutcomeSuccess, "")
}

func TestMCPProxyLogs(t *testing.T) {
	r := newRig(t, MCPProxy, newMockProxy(t, failing("team/wiki", "", "transport closed"), connected("new")).URL, testKey, scratch(t))
	r.fix(keyLogs, "team/wiki", fixer.ModeDryRun, fixer.OutcomeSuccess, "index is stale\ncalled with [REDACTED]")
	r.fix(keyLogs, "team/wiki", fixer.ModeExecute, fixer.OutcomeBlocked, "index is stale")
	r.fix(keyLogs, "new", fixer.ModeDryRun, fixer.OutcomeFailed, "no log file")
}

func TestTheLocalKeyGoesOnlyToWhereItsProxyListens(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	testrig.Must(t, os.Mkdir(filepath.Join(home, ".mcpproxy"), 0o700))
	for _, c := range []struct{ listen, url, given, want string }{
		{"", "http://localhost:8080/ui/", "", testKey},
		{":9000", "127.0.0.1:9000", "", testKey},
		{":9000", "127.0.0.1:9000", "given", "given"},
		{":9000", "127.0.0.1:8080", "", ""},
		{":9000", "proxy.example.com:9000", "", ""},
		{"192.0.2.1:9000", "127.0.0.1:9000", "", ""},
	} {
		testrig.Must(t, os.WriteFile(filepath.Join(home, ".mcpproxy", "mcp_config.json"), fmt.Appendf(nil, `{"listen":%q,"api_key":%q}`, c.listen, testKey), 0o600))
		address, err := ParseAddress(c.url, c.given)
		if got := WithLocalKey(address).key; err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
