package api_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mcpx-diag/mcpx/internal/api"
	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// rig is a real service with its classifier, projector and API, and a client of it.
type rig struct {
	t testing.TB
	*service.Service
	url, token string
}

var client = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 16},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func start(t testing.TB, args ...string) *rig {
	t.Helper()
	return startIn(t, datadir.Dir(t.TempDir()), args...)
}

func startIn(t testing.TB, dir datadir.Dir, args ...string) *rig {
	t.Helper()
	var config service.Config
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.Flags(flags)
	testrig.Must(t, flags.Parse(append([]string{"--nats=127.0.0.1:0", "--http=127.0.0.1:0", "--stages=classifier,projector,api"}, args...)))
	testrig.Must(t, dir.Create())
	running, err := service.Start(t.Context(), dir, config, slog.New(slog.DiscardHandler))
	testrig.Must(t, err)
	t.Cleanup(running.Close)
	return &rig{t, running, running.Endpoint.HTTPURL, running.Endpoint.Token}
}

func (r *rig) config() api.Config {
	return api.Config{Bus: r.Bus, Reader: r.Store, Pipeline: r.Pipeline, Tokens: auth.NewChecker(r.Dir), Machine: "here", Log: r.Log}
}

// beside runs a second API on the same pipeline, and returns a client of that.
func (r *rig) beside(server *api.Server) *rig {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testrig.Must(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- server.Serve(ctx, listener) }()
	r.t.Cleanup(func() {
		cancel()
		testrig.Must(r.t, <-ended)
	})
	return &rig{r.t, r.Service, "http://" + listener.Addr().String(), r.token}
}

func (r *rig) with(token string) *rig { return &rig{r.t, r.Service, r.url, token} }

// as is a client with a new token.
func (r *rig) as(name string, role auth.Role, proxies ...string) *rig {
	r.t.Helper()
	token, err := auth.Create(r.Dir, auth.Identity{Name: name, Role: role, Proxies: proxies})
	testrig.Must(r.t, err)
	return r.with(token)
}

// open sends a request. headers are names and values in turn.
func (r *rig) open(method, path string, body io.Reader, headers ...string) *http.Response {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, body)
	testrig.Must(r.t, err)
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	testrig.Must(r.t, err)
	return response
}

type answer struct {
	t      testing.TB
	what   string
	status int
	header http.Header
	body   string
}

func (r *rig) send(method, path string, body io.Reader, headers ...string) answer {
	r.t.Helper()
	response := r.open(method, path, body, headers...)
	defer response.Body.Close()
	var text []byte
	if response.Header.Get("Content-Type") != "text/event-stream" {
		var err error
		text, err = io.ReadAll(response.Body)
		testrig.Must(r.t, err)
	}
	return answer{r.t, method + " " + path, response.StatusCode, response.Header, string(text)}
}

func (r *rig) get(path string, headers ...string) answer {
	r.t.Helper()
	return r.send(http.MethodGet, path, nil, headers...)
}

func (r *rig) post(path, body string, headers ...string) answer {
	r.t.Helper()
	return r.send(http.MethodPost, path, strings.NewReader(body), headers...)
}

// emit posts events and waits until they can be queried.
func (r *rig) emit(events ...string) {
	r.t.Helper()
	r.post("/api/v1/events", strings.Join(events, "\n")).want(http.StatusAccepted, `"rejected":[]`)
	r.settle()
}

func (r *rig) settle() {
	r.t.Helper()
	testrig.Must(r.t, r.Settle(r.t.Context()))
}

// want fails the test unless the answer has this status, and each of texts in its body.
func (a answer) want(status int, texts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d: %.600s", a.what, a.status, status, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Fatalf("%s: no %s in %.600s", a.what, text, a.body)
		}
	}
	return a
}

func decoded[T any](a answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		a.t.Fatalf("%s: %v in %.600s", a.what, err, a.body)
	}
	return value
}

func rows[Row any](r *rig, path string) []Row {
	r.t.Helper()
	return decoded[[]Row](r.get(path).want(http.StatusOK))
}

// failure is an event with the code MCPX_STDIO_SPAWN_ENOENT.
func failure(proxy, server string) string {
	event, _ := json.Marshal(map[string]string{"proxy": proxy, "server": server, "message": "spawn npx ENOENT"})
	return string(event)
}
