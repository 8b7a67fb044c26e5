package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/api"
	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestEachRoleOnEveryRoute(t *testing.T) {
	r := start(t)
	callers := map[string]*rig{
		"nobody":   r.with(""),
		"stranger": r.with("not-a-token"),
		"revoked":  r.as("gone", auth.Operator),
		"proxy":    r.as("edge", auth.Proxy, "edge"),
		"reader":   r.as("wall", auth.Reader),
		"operator": r.as("ops", auth.Operator),
		"owner":    r,
	}
	testrig.Must(t, auth.Revoke(r.Dir, "gone"))
	allowed := func(route string) string {
		switch route {
		case "GET /healthz", "GET /readyz":
			return "nobody stranger revoked proxy reader operator owner"
		case "POST /api/v1/events":
			return "proxy owner"
		case "POST /api/v1/diagnostics/fix", "POST /api/v1/mutes":
			return "operator owner"
		}
		return "reader operator owner"
	}
	for route := range api.New(r.config()).Routes() {
		method, path, _ := strings.Cut(strings.Replace(route, "{name}", "main.js", 1), " ")
		for name, caller := range callers {
			got := caller.send(method, path, nil).status
			want := []int{http.StatusForbidden}
			switch {
			case slices.Contains(strings.Fields(allowed(route)), name) && method == http.MethodPost && path != "/api/v1/session":
				want = []int{http.StatusBadRequest} // it came as far as its empty body
			case slices.Contains(strings.Fields(allowed(route)), name):
				want = []int{http.StatusOK, http.StatusNoContent}
			case name == "nobody" || name == "stranger" || name == "revoked":
				want = []int{http.StatusUnauthorized}
			}
			if !slices.Contains(want, got) {
				t.Errorf("%s as %s: status %d, want %v", route, name, got, want)
			}
		}
	}
}

func TestUnknownRoutesNeedATokenToo(t *testing.T) {
	r := start(t)
	for _, path := range []string{"/nothing", "/index.html", "/api/v1/diagnostics/fix", "/assets/", "/api/v1/servers?token=" + r.token} {
		r.with("").get(path).want(http.StatusUnauthorized, `"success":false`)
	}
	r.get("/nothing").want(http.StatusNotFound, "openapi.yaml")
	r.get("/assets/nothing.js").want(http.StatusNotFound)
	// Adding a connection would be running a command.
	refused := r.post("/api/v1/connections", `{"name":"x","command":"true"}`).want(http.StatusMethodNotAllowed)
	if allow := refused.header.Get("Allow"); allow != "GET" {
		t.Errorf("Allow: %s", allow)
	}
}

func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	r := start(t, "--allowed-hosts=mcpx.example.com")
	port := r.url[strings.LastIndex(r.url, ":"):]
	for _, host := range []string{"localhost" + port, "LOCALHOST.", "[::1]" + port, "mcpx.example.com", "mcpx.example.com:8443"} {
		r.get("/api/v1/servers", "Host", host).want(http.StatusOK)
	}
	for _, host := range []string{"other.example" + port, "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1" + port} {
		r.get("/api/v1/servers", "Host", host).want(http.StatusForbidden, "--allowed-hosts")
		r.get("/healthz", "Host", host).want(http.StatusForbidden)
	}
	for _, origin := range []string{r.url, "https://mcpx.example.com"} {
		r.get("/api/v1/servers", "Origin", origin).want(http.StatusOK)
	}
	for _, origin := range []string{"https://other.example", "null", "http://127.0.0.1:1", "https://mcpx.example.com:444", r.url + ".other.example"} {
		r.get("/api/v1/servers", "Origin", origin).want(http.StatusForbidden)
		r.post("/api/v1/events", failure("p", "s"), "Origin", origin).want(http.StatusForbidden)
	}
	for _, host := range []string{"https://mcpx.example.com", "*", ""} {
		if api.CheckHosts([]string{host}) == nil {
			t.Errorf("%q passed as an allowed host", host)
		}
	}
}

func cookieOf(a answer) *http.Cookie {
	a.t.Helper()
	cookie, err := http.ParseSetCookie(a.header.Get("Set-Cookie"))
	testrig.Must(a.t, err)
	return cookie
}

func TestSessionCookie(t *testing.T) {
	r := start(t)
	r.emit(failure("edge", "files"))
	browser := r.with("")
	form := browser.get("/").want(http.StatusUnauthorized, "Sign in")
	if strings.Contains(form.body, "assets/") || len(form.body) > 4<<10 {
		t.Errorf("the sign-in form is more than a form: %s", form.body)
	}

	cookie := cookieOf(r.as("ops", auth.Operator).post("/api/v1/session", "").want(http.StatusOK, `"name":"ops"`))
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("cookie: %v", cookie)
	}
	jar := cookie.Name + "=" + cookie.Value
	page := browser.get("/", "Cookie", jar).want(http.StatusOK, "assets/main.js")
	if policy := page.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("policy: %s", policy)
	}

	const mute = `{"server":"files"}`
	browser.post("/api/v1/mutes", mute, "Cookie", jar).want(http.StatusForbidden)
	browser.post("/api/v1/mutes", mute, "Cookie", jar, "Origin", "http://127.0.0.1:1").want(http.StatusForbidden)
	browser.post("/api/v1/mutes", mute, "Cookie", jar, "Origin", r.url).want(http.StatusAccepted)

	if gone := cookieOf(browser.send(http.MethodDelete, "/api/v1/session", nil, "Cookie", jar, "Origin", r.url)); gone.MaxAge >= 0 {
		t.Errorf("signing out set %v", gone)
	}
	testrig.Must(t, auth.Revoke(r.Dir, "ops"))
	browser.get("/api/v1/servers", "Cookie", jar).want(http.StatusUnauthorized)

	if other := cookieOf(start(t).post("/api/v1/session", "")); other.Name == cookie.Name {
		t.Errorf("two services share the cookie %s", cookie.Name)
	}
}

func TestATokenInTheAddressBecomesTheCookie(t *testing.T) {
	r := start(t)
	moved := r.with("").get("/?view=codes&token=" + r.token).want(http.StatusSeeOther)
	if to := moved.header.Get("Location"); to != "./?view=codes" || cookieOf(moved).Value != r.token {
		t.Errorf("moved to %s with %v", to, moved.header)
	}
	if refused := r.with("").get("/?token=wrong").want(http.StatusUnauthorized, "Sign in"); refused.header.Get("Set-Cookie") != "" {
		t.Error("a wrong token got a cookie")
	}
	r.with("").get("/?token=" + r.as("edge", auth.Proxy, "edge").token).want(http.StatusForbidden)
}
