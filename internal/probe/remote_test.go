package probe_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

var (
	streamable = fakemcp.Server{}.Streamable("/mcp")
	legacy     = fakemcp.Server{}.SSE("/sse")
)

func replying(status int, media, body string, headers ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", media)
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// except serves path by one handler, and all else by another.
func except(path string, special, rest http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(path, special)
	mux.Handle("/", rest)
	return mux
}

// onMethod serves one JSON-RPC method by one handler, and all else by another.
func onMethod(method string, special, rest http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(method)) {
			special.ServeHTTP(w, r)
		} else {
			rest.ServeHTTP(w, r)
		}
	})
}

// greeting answers with text in place of HTTP, and hangs up.
func greeting(text string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(connection, text)
			_ = connection.Close()
		}
	})
}

func TestEventStreamsOfEveryLineEnd(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		wantHealthy(t, run(t, probe.Target{URL: site(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			reply := fakemcp.Server{}.Answer(body)
			if reply == nil {
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			for _, b := range []byte("\uFEFFdata: {" + end + "data: " + string(reply[1:]) + end + end) {
				_, _ = w.Write([]byte{b})
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		}))}))
	}
}

func TestHealthyRemoteServers(t *testing.T) {
	for name, target := range map[string]probe.Target{
		"Streamable HTTP":    {URL: site(t, streamable) + "/mcp"},
		"modern only":        {URL: site(t, fakemcp.Server{Modern: true}.Streamable("/mcp")) + "/mcp"},
		"legacy SSE":         {Transport: probe.SSE, URL: site(t, legacy) + "/sse"},
		"SSE as a fallback":  {URL: site(t, legacy) + "/sse", SSEFallback: true},
		"behind a 307":       {URL: site(t, except("/old", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect), streamable)) + "/old"},
		"with a known token": {URL: site(t, fakemcp.WithToken("sesame", streamable)) + "/mcp", Headers: map[string]string{"Authorization": "Bearer sesame"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantHealthy(t, run(t, target))
			ctx, cancel := context.WithCancel(t.Context())
			target.Timeout = testrig.Patience
			session, err := probe.Connect(ctx, target)
			cancel()
			testrig.Must(t, err)
			defer session.Close()
			testrig.Must(t, session.Ping(t.Context()))
			if got, err := session.CallTool(t.Context(), "echo", map[string]string{"text": "é"}); err != nil || got.Text != "é" {
				t.Errorf("echo = %+v, %v", got, err)
			}
		})
	}
}

func TestAReplyIsFetchedFromAResumedStream(t *testing.T) {
	var reply atomic.Value
	address := site(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		if r.Header.Get("Last-Event-ID") == "7" {
			fmt.Fprintf(w, ": comment\r\n\r\ndata: {\r\ndata: %s\r\n\r\n", reply.Load().([]byte)[1:])
			return
		}
		body, _ := io.ReadAll(r.Body)
		reply.Store(fakemcp.Server{}.Answer(body))
		fmt.Fprint(w, "id: 7\nretry: 1\ndata:\n\n")
	}))
	wantHealthy(t, run(t, probe.Target{URL: address}))
}

func TestTheProbeFindsWhereTheServerAnswers(t *testing.T) {
	page := replying(200, "text/html", "<title>Home</title>")
	at := func(transport, path string, change probe.Change) probe.Endpoint {
		return probe.Endpoint{Transport: transport, URL: path, Change: change}
	}
	for name, c := range map[string]struct {
		handler         http.Handler
		transport, path string
		code            string
		want            probe.Endpoint
	}{
		"no path":            {streamable, probe.HTTP, "/", "HTTP_404", at(probe.HTTP, "/mcp", probe.ChangePath)},
		"a query stays":      {streamable, probe.HTTP, "/v1?k=1", "HTTP_404", at(probe.HTTP, "/mcp?k=1", probe.ChangePath)},
		"the home page":      {except("/mcp", streamable, page), probe.HTTP, "/", "HTTP_NOT_MCP", at(probe.HTTP, "/mcp", probe.ChangePath)},
		"SSE has been ended": {streamable, probe.SSE, "/sse", "HTTP_404", at(probe.HTTP, "/mcp", probe.ChangePath)},
		"HTTP taken for SSE": {streamable, probe.SSE, "/mcp", "PROTOCOL_TRANSPORT_MISMATCH", at(probe.HTTP, "/mcp", probe.ChangeTransport)},
		"SSE taken for HTTP": {legacy, probe.HTTP, "/sse", "PROTOCOL_TRANSPORT_MISMATCH", at(probe.SSE, "/sse", probe.ChangeTransport)},
		"behind a 301":       {except("/old", http.RedirectHandler("/mcp", http.StatusMovedPermanently), streamable), probe.HTTP, "/old", "HTTP_REDIRECT", at(probe.HTTP, "/mcp", probe.ChangeRedirect)},
	} {
		t.Run(name, func(t *testing.T) {
			origin := site(t, c.handler)
			result := run(t, probe.Target{Transport: c.transport, URL: origin + c.path})
			wantFailure(t, result, c.code, origin)
			if c.want.URL = origin + c.want.URL; result.Hints.Answers == nil || *result.Hints.Answers != c.want {
				t.Errorf("answers = %#v, want %#v", result.Hints.Answers, c.want)
			}
		})
	}
}

func TestRemoteFaults(t *testing.T) {
	const resource, issuer = "/.well-known/oauth-protected-resource", "/.well-known/oauth-authorization-server"
	oauth, page := fakemcp.OAuth("/mcp"), replying(200, "text/html", "<html><title>Sign in</title></html>")
	document := func(body string) http.Handler { return replying(200, "application/json", body) }
	for name, c := range map[string]struct {
		handler    http.Handler
		code, text string
	}{
		"a page":             {page, "HTTP_NOT_MCP", "an HTML page (Sign in)"},
		"another API":        {document(`{"hello":1}`), "HTTP_NOT_MCP", "no MCP reply"},
		"broken JSON":        {document(`{"hello`), "HTTP_NOT_MCP", "not valid JSON"},
		"no body":            {replying(202, "application/json", ""), "HTTP_NOT_MCP", "empty (HTTP 202)"},
		"a picture":          {replying(200, "image/png", "\x89PNG\x00\x00\x00\x00"), "HTTP_NOT_MCP", "(binary data)"},
		"a wrong label":      {replying(200, "text/plain", `{"jsonrpc":"2.0","id":1,"result":{}}`), "HTTP_NOT_MCP", "labels its answer"},
		"other events":       {replying(200, "text/event-stream", "data: 21.5 C\n\n"), "HTTP_NOT_MCP", "not MCP: 21.5 C"},
		"another protocol":   {greeting("220 mail ready\r\n"), "HTTP_NOT_MCP", "does not speak HTTP"},
		"no answer":          {greeting(""), "HTTP_CONN_RESET", "closed the connection"},
		"a rate limit":       {replying(429, "", "", "Retry-After", "30"), "", "Retry-After: 30"},
		"a quoted query":     {replying(403, "text/plain", "denied: ?key=in-the-query"), "", "denied"},
		"a late sign-in":     {onMethod("tools/list", oauth, except("/mcp", streamable, oauth)), "OAUTH_LOGIN_REQUIRED", "sign-in"},
		"a login wall":       {except("/mcp", http.RedirectHandler("/login", http.StatusFound), page), "HTTP_NOT_MCP", "login wall"},
		"a circle":           {http.RedirectHandler("/mcp", http.StatusPermanentRedirect), "HTTP_REDIRECT", "circle"},
		"a gateway":          {replying(502, "text/plain", "upstream is down"), "", "HTTP 502 Bad Gateway from POST"},
		"nothing anywhere":   {http.NotFoundHandler(), "", "HTTP 404"},
		"a token":            {fakemcp.WithToken("sesame", streamable), "HTTP_401", "HTTP 401"},
		"a scope":            {replying(403, "", "", "WWW-Authenticate", `Bearer error="insufficient_scope", scope="files:read"`), "OAUTH_SCOPE", "files:read"},
		"a sign-in":          {oauth, "OAUTH_LOGIN_REQUIRED", "sign-in"},
		"an older sign-in":   {except(resource, http.NotFoundHandler(), oauth), "OAUTH_LOGIN_REQUIRED", "sign-in"},
		"no issuer metadata": {except(issuer, http.NotFoundHandler(), oauth), "OAUTH_DISCOVERY_FAILED", "HTTP 404"},
		"another issuer":     {except(issuer, document(`{"issuer":"x","authorization_endpoint":"a","token_endpoint":"t"}`), oauth), "OAUTH_DISCOVERY_FAILED", "another issuer"},
		"another resource":   {except(resource, document(`{"resource":"https://example.com","authorization_servers":["x"]}`), oauth), "OAUTH_RESOURCE_MISMATCH", "example.com"},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, probe.Target{URL: site(t, c.handler) + "/mcp?key=in-the-query"})
			wantFailure(t, result, c.code, c.text)
			if result.Hints.Answers != nil || strings.Contains(result.Event.Message, "in-the-query") {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestARefusedHeaderIsNoInvitationToSignIn(t *testing.T) {
	target := probe.Target{URL: site(t, fakemcp.OAuth("/mcp")) + "/mcp", Headers: map[string]string{"authorization": "Bearer stale"}}
	wantFailure(t, run(t, target), "HTTP_401", "configured Authorization header")
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	secret := "open-" + "sesame"
	var visits atomic.Int32
	elsewhere := site(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if visits.Add(1); strings.Contains(fmt.Sprint(r.Header), secret) {
			t.Errorf("%s got the secret", r.URL)
		}
		streamable.ServeHTTP(w, r)
	}))
	for name, handler := range map[string]http.Handler{
		"307":      http.RedirectHandler(elsewhere+"/mcp", http.StatusTemporaryRedirect),
		"302":      http.RedirectHandler(elsewhere+"/mcp", http.StatusFound),
		"metadata": replying(401, "text/plain", "refused "+secret, "WWW-Authenticate", `Bearer resource_metadata="`+elsewhere+`/m"`),
	} {
		visits.Store(0)
		result := run(t, probe.Target{URL: site(t, handler), Headers: map[string]string{"X-Api-Key": secret}})
		if visits.Load() == 0 || strings.Contains(result.Event.Message, secret) {
			t.Errorf("%s: %d visits, message %q", name, visits.Load(), result.Event.Message)
		}
	}
	stream := replying(200, "text/event-stream", "event: endpoint\ndata: "+elsewhere+"/mcp\n\n")
	wantFailure(t, run(t, probe.Target{Transport: probe.SSE, URL: site(t, stream)}), "PROTOCOL_ENDPOINT_ORIGIN_MISMATCH", elsewhere)
}

func TestACertificateNeedsItsCA(t *testing.T) {
	server := httptest.NewUnstartedServer(streamable)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	target := probe.Target{URL: server.URL + "/mcp", Env: []string{}}
	wantFailure(t, run(t, target), "", "certificate")
	plain := probe.Target{URL: strings.Replace(target.URL, "https", "http", 1)}
	wantFailure(t, runUntil(t, plain, says("speaks TLS")), "HTTP_TLS_FAILED", "must begin with https://")
	authority := filepath.Join(t.TempDir(), "ca.pem")
	testrig.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	target.Env = []string{"NODE_EXTRA_CA_CERTS=" + authority}
	wantHealthy(t, run(t, target))
}

func TestASilentStreamMayBeStreamableHTTP(t *testing.T) {
	silent := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	target := probe.Target{Transport: probe.SSE, URL: site(t, except("GET /mcp", silent, streamable)) + "/mcp"}
	wantFailure(t, runUntil(t, target, says("speaks")), "PROTOCOL_TRANSPORT_MISMATCH", "speaks Streamable HTTP")
}

func TestToolsThatClientsRefuse(t *testing.T) {
	tool := func(properties string) string {
		return `[{"name":"t","inputSchema":{"type":"object","$defs":{"d":{}},"properties":` + properties + `}}]`
	}
	for tools, want := range map[string]string{
		tool(`{"type":{"type":["string","null"]},"required":true,"d":{"$ref":"#/$defs/d"}}`):          "",
		tool(`{"a":{"$ref":"https://example.com/never-fetched"}}`):                                    "",
		tool(`{"a":{"type":"array","items":{"type":"int"}}}`):                                         "properties.a.items.type is int",
		tool(`{"a":{"type":"string","required":true}}`):                                               "required is not an array",
		tool(`{"a":{"$ref":"#/$defs/gone"}}`):                                                         "#/$defs/gone",
		tool(`{"a":"string"}`):                                                                        "properties.a is not an object",
		`[{"name":"two words","inputSchema":{"type":"object"}}]`:                                      `"two words" has a name`,
		`[{"name":"t","inputSchema":{"type":"object"},"outputSchema":{"type":"text"}}]`:               "outputSchema.type is text",
		`[{"name":"t","inputSchema":{"type":"object"},"outputSchema":null}]`:                          "",
		`[{"name":"t","inputSchema":null}]`:                                                           "no inputSchema",
		`[{"name":"t","inputSchema":{"type":"object"}},{"name":"t","inputSchema":{"type":"object"}}]`: "listed twice",
	} {
		result := run(t, probe.Target{URL: site(t, fakemcp.Server{Tools: tools}.Streamable("/mcp")) + "/mcp"})
		if !result.OK || result.Event.Survived != (want != "") || !says(want)(result) {
			t.Errorf("%s: got %+v, want %q", tools, result.Event, want)
		}
	}
}
