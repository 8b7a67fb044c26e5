//go:build unix

package fleet

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// onNATS says who may do what, besides the service. The token "edge" speaks for the proxy "a".
var onNATS = map[string]string{
	"pub mcpx.raw.a.s":                     "edge owner",
	"pub mcpx.batch.a":                     "edge owner",
	"pub mcpx.heartbeat.a":                 "edge owner",
	"pub mcpx.fix.result.a.s":              "edge owner",
	"pub mcpx.fix.claim.a.1":               "edge owner",
	"pub mcpx.raw.b.s":                     "owner",
	"pub mcpx.batch.b":                     "owner",
	"pub mcpx.heartbeat.b":                 "owner",
	"pub mcpx.fix.result.b.s":              "owner",
	"pub mcpx.code.STDIO.MCPX_X.a.s":       "owner",
	"pub mcpx.state.healthy.a.s":           "owner",
	"pub mcpx.checkpoint.a.s":              "owner",
	"pub mcpx.mute.a.s":                    "op owner",
	"pub mcpx.fix.request.a.s.op":          "op owner",
	"pub mcpx.fix.request.a.s.edge":        "owner",
	"pub mcpx.fix.request.a.s.reader":      "owner",
	"pub mcpx.rejected.b":                  "owner",
	"pub mcpx.reclassified.a.s":            "owner",
	"pub _INBOX.edge.x.echo":               "edge owner",
	"pub _INBOX.admin.x":                   "owner",
	"pub _MCPX.reload":                     "owner",
	"pub $JS.API.STREAM.SNAPSHOT.MCPX_RAW": "owner",
	"pub $JS.API.STREAM.RESTORE.MCPX_RAW":  "",
	"pub $JS.API.STREAM.INFO.MCPX_EVENTS":  "reader op owner",
	"pub mcpxctl.lease.x":                  "",
	"pub $JS.API.STREAM.PURGE.MCPX_RAW":    "",
	"pub $JS.API.STREAM.DELETE.MCPX_RAW":   "",
	"pub $JS.API.STREAM.UPDATE.MCPX_RAW":   "",
	"pub $JS.API.STREAM.CREATE.OTHER":      "",
	"pub $JS.API.STREAM.MSG.GET.MCPX_RAW":  "owner",

	"pub $JS.API.STREAM.MSG.DELETE.MCPX_EVENTS":                                 "",
	"pub $JS.API.CONSUMER.CREATE.MCPX_RAW.mine":                                 "owner",
	"pub $JS.API.CONSUMER.CREATE.MCPX_EVENTS.mine.mcpx.code.x":                  "reader op owner",
	"pub $JS.API.CONSUMER.CREATE.MCPX_EVENTS.proxy-edge.mcpx.fix.request.a.>":   "edge reader op owner",
	"pub $JS.API.CONSUMER.CREATE.MCPX_EVENTS.proxy-edge.mcpx.fix.request.b.>":   "reader op owner",
	"pub $JS.API.CONSUMER.MSG.NEXT.MCPX_RAW." + bus.ClassifierConsumer:          "",
	"pub $JS.API.CONSUMER.DELETE.MCPX_RAW." + bus.ClassifierConsumer:            "",
	"pub $JS.ACK.MCPX_RAW." + bus.ClassifierConsumer + ".1.1.1.1700000000000.0": "",

	"sub mcpx.fix.request.a.>": "edge reader op owner",
	"sub mcpx.fix.request.b.>": "reader op owner",
	"sub mcpx.code.>":          "reader op owner",
	"sub mcpx.raw.>":           "owner",
	"sub mcpx.batch.a":         "owner",
	"sub _INBOX.edge.x":        "edge owner",
	"sub _INBOX.>":             "owner",
	"sub mcpxctl.>":            "",
	"sub >":                    "",
}

type call struct{ method, path, body string }

// onHTTP says the same of each kind of route.
var onHTTP = map[call]string{
	{"GET", "/healthz", ""}:         "nobody edge reader op owner",
	{"GET", "/readyz", ""}:          "nobody edge reader op owner",
	{"GET", "/", ""}:                "reader op owner",
	{"GET", "/metrics", ""}:         "reader op owner",
	{"GET", "/api/v1/servers", ""}:  "reader op owner",
	{"GET", "/api/v1/events", ""}:   "reader op owner",
	{"GET", "/api/v1/fixes", ""}:    "reader op owner",
	{"GET", "/api/v1/rejected", ""}: "reader op owner",
	{"GET", "/api/v1/status", ""}:   "reader op owner",
	{"GET", "/api/v1/stream", ""}:   "reader op owner",

	{"POST", "/api/v1/events", `{"proxy":"a","server":"s"}`}: "edge owner",
	{"POST", "/api/v1/events", `{"proxy":"b","server":"s"}`}: "owner",
	{"POST", "/api/v1/events?proxy=b", `{"server":"s"}`}:     "owner",
	{"POST", "/api/v1/mutes", `{"proxy":"a","server":"s"}`}:  "op owner",
	{"POST", "/api/v1/diagnostics/fix", `{}`}:                "op owner",
}

func everyRole(home *testrig.Home) []credential {
	return []credential{
		createToken(home, "edge", "proxy", "--proxy", "a"), createToken(home, "reader", "reader"),
		createToken(home, "op", "operator"), createToken(home, "admin", "service"),
	}
}

func TestEachRoleIsRefusedAllElseByTheService(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	service := home.Serve()
	credentials := append(everyRole(home), credential{"owner", service.Token}) // made while it runs
	checkRoles(t, service, bus.Hosts(service.NATSURL), credentials)
}

func TestEachRoleIsRefusedAllElseByAnOutsideServer(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	credentials := everyRole(home)
	server := outsideNATS(t, home, "")
	checkRoles(t, home.Serve("--nats-url", credentials[3].at(server.client)), server.client, credentials)

	edge := testrig.Dial(t, credentials[0].at(server.client))
	home.Run("token", "revoke", "edge").Want(0)
	printPermissions(home)
	server.reload()
	testrig.Eventually(t, "the open connection to end", func() bool { return !edge.Conn().IsConnected() })
	wantNoEntry(t, credentials[0].at(server.client))
}

func checkRoles(t *testing.T, service *testrig.Service, host string, credentials []credential) {
	wantNoEntry(t, host)
	wantNoEntry(t, credential{"op", credentials[0].Token}.at(host))
	for _, who := range append(credentials, credential{Name: "nobody"}) {
		may := func(allowed string) bool {
			return who.Name == "admin" || slices.Contains(strings.Fields(allowed), who.Name)
		}
		for c, allowed := range onHTTP {
			response := request(t, service, who, c)
			_ = response.Body.Close()
			if refused := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden; refused == may(allowed) {
				t.Errorf("%s: %v: %s", who.Name, c, response.Status)
			}
		}
		if who.Name == "nobody" || who.Name == "admin" { // the service would really delete the streams
			continue
		}
		for action, allowed := range onNATS {
			if refused := isRefused(t, who.at(host), action); refused == may(allowed) {
				t.Errorf("%s: %s: refused is %t", who.Name, action, refused)
			}
		}
	}
}

func isRefused(t *testing.T, url, action string) bool {
	client := testrig.Dial(t, url)
	defer client.Close()
	conn := client.Conn()
	if verb, subject, _ := strings.Cut(action, " "); verb == "pub" {
		testrig.Must(t, conn.Publish(subject, nil))
	} else {
		_, err := conn.SubscribeSync(subject)
		testrig.Must(t, err)
	}
	testrig.Must(t, conn.FlushTimeout(testrig.Patience)) // a refusal comes before the answer to this
	return errors.Is(conn.LastError(), nats.ErrPermissionViolation)
}

func wantNoEntry(t *testing.T, url string) {
	t.Helper()
	if _, err := bus.Dial(t.Context(), url); !errors.Is(err, nats.ErrAuthorization) || !strings.Contains(err.Error(), "mcpx token list") {
		t.Errorf("NATS must refuse the user %q: %v", bus.UserOf(url), err)
	}
}

func request(t *testing.T, service *testrig.Service, who credential, c call) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), c.method, service.HTTPURL+c.path, strings.NewReader(c.body))
	testrig.Must(t, err)
	if who.Token != "" {
		request.Header.Set("Authorization", "Bearer "+who.Token)
	}
	response, err := http.DefaultClient.Do(request)
	testrig.Must(t, err)
	return response
}

func TestRevokingEndsOpenConnectionsAndNoOthers(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	service := home.Serve()
	host, reader := bus.Hosts(service.NATSURL), createToken(home, "reader", "reader")
	revoked, bystander := testrig.Dial(t, reader.at(host)), testrig.Dial(t, createToken(home, "other", "reader").at(host))
	heard, err := revoked.Conn().SubscribeSync("mcpx.code.>")
	testrig.Must(t, err)
	stream := request(t, service, reader, call{"GET", "/api/v1/stream", ""})
	defer stream.Body.Close()

	home.Run("token", "revoke", "reader").Want(0)
	wantNoEntry(t, reader.at(host))
	again := request(t, service, reader, call{"GET", "/api/v1/servers", ""})
	if _ = again.Body.Close(); again.StatusCode != http.StatusUnauthorized {
		t.Errorf("HTTP answers %s", again.Status)
	}
	home.Pipe(`{"server":"afterwards","message":"spawn uvx ENOENT"}`, "emit").Want(0)
	frames, _ := io.ReadAll(stream.Body) // it ends
	testrig.Eventually(t, "the open connection to end", func() bool { return !revoked.Conn().IsConnected() })
	if count, _, _ := heard.Pending(); count > 0 || strings.Contains(string(frames), "afterwards") {
		t.Errorf("the revoked token still heard %d messages and: %s", count, frames)
	}
	if _, err := bystander.Info(t.Context(), bus.EventStream); err != nil || bystander.Conn().Stats().Reconnects > 0 {
		t.Errorf("another token was disturbed: %v", err)
	}
}

// NATS answers on any reply subject, whatever the asker may publish to.
func TestAProxyCannotSpeakThroughReplySubjects(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	service := home.Serve()
	edge := testrig.Dial(t, createToken(home, "a", "proxy").at(bus.Hosts(service.NATSURL)))
	owner := testrig.Dial(t, service.NATSURL)
	for _, reply := range []string{
		bus.Seen.Subject("b", "s"), schema.CodeSubject(schema.HTTPUnauth, "b", "s"), bus.Mute.Subject("b", "s"), bus.Checkpoint.Subject("b", "s"),
		bus.FixRequest.Subject("b", "s", "op"), bus.FixResult.Subject("b", "s"), bus.Heartbeat.Subject("b"), bus.Raw.Subject("b", "s"),
	} {
		testrig.Must(t, edge.Conn().PublishRequest(bus.Raw.Subject("a", "s"), reply, []byte(`{"kind":"ok"}`)))
	}
	testrig.Eventually(t, "the last reply", func() bool { return len(testrig.Stored(t, owner, bus.RawStream, bus.Raw.Under("b"))) > 0 })
	home.Pipe(`{"proxy":"a","server":"s","kind":"ok"}`, "emit").Want(0) // returns once all is projected
	for _, report := range []string{"servers", "events", "fixes"} {
		var rows []view.Name
		if home.Report(report, "--proxy", "b", "-o", "json").Want(0).JSON(&rows); len(rows) > 0 {
			t.Errorf("the other proxy has %s: %v", report, rows)
		}
	}
}

// The permissions keep other roles from the durable consumers that bus.StageConsumers names.
func TestTheStagesHaveNoUnguardedDurableConsumer(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	receiver, notified := webhookReceiver(t)
	service := home.Serve("--heal", "--webhook", receiver)
	home.Pipe(`{"server":"s","message":"connect ECONNREFUSED 127.0.0.1:9"}`, "emit").Want(0)
	testrig.Receive(t, "the webhook", notified)
	js, err := jetstream.New(testrig.Dial(t, service.NATSURL).Conn())
	testrig.Must(t, err)
	for _, name := range bus.Streams {
		stream, err := js.Stream(t.Context(), name)
		testrig.Must(t, err)
		var durables []string
		for consumer := range stream.ListConsumers(t.Context()).Info() {
			if consumer.Config.Durable != "" {
				durables = append(durables, consumer.Name)
			}
		}
		if slices.Sort(durables); !slices.Equal(durables, slices.Sorted(slices.Values(bus.StageConsumers[name]))) {
			t.Errorf("%s has the durable consumers %v", name, durables)
		}
	}
}

func webhookReceiver(t *testing.T) (url string, notified <-chan struct{}) {
	calls := make(chan struct{}, 100)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls <- struct{}{} }))
	t.Cleanup(server.Close)
	return server.URL, calls
}
