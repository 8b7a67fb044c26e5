package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

// receiver is a webhook's other end. It answers with each of statuses in turn, and then with 200.
type receiver struct {
	t        *testing.T
	bus      *bus.Bus
	webhook  Webhook
	warnings chan error

	mu       sync.Mutex
	statuses []int
	taken    []notification
	tried    []string
}

func newReceiver(t *testing.T, statuses ...int) *receiver {
	r := &receiver{t: t, bus: testrig.Bus(t), statuses: statuses, warnings: make(chan error, 100)}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	var err error
	r.webhook, err = NewWebhook(server.URL+"/private-path", JSON, "shared key")
	testrig.Must(t, err)
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	mac := hmac.New(sha256.New, []byte("shared key"))
	mac.Write(body)
	var got notification
	if json.Unmarshal(body, &got) != nil || request.Header.Get("X-Mcpx-Signature") != "sha256="+hex.EncodeToString(mac.Sum(nil)) {
		r.t.Errorf("a bad request: %s %v %s", request.Method, request.Header, body)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tried = append(r.tried, got.ID); len(r.statuses) == 0 {
		r.taken = append(r.taken, got)
		return
	}
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(r.statuses[0])
	r.statuses = r.statuses[1:]
}

func (r *receiver) sender() *Sender {
	s := &Sender{Bus: r.bus, Webhook: r.webhook, groupWait: 10 * time.Millisecond, firstRetry: time.Millisecond}
	s.Warn = func(err error) { r.warnings <- err }
	testrig.Must(r.t, s.Start(r.t.Context()))
	return s
}

func (r *receiver) run(s *Sender) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

func (r *receiver) publish(changes ...schema.StateChange) {
	for _, change := range changes {
		change.ID = bus.NewID()
		_, err := r.bus.Publish(r.t.Context(), schema.StateSubject(change.Status, "edge", change.Server), change)
		testrig.Must(r.t, err)
	}
}

// await waits for a change of the server last, and returns the servers of all changes taken.
func (r *receiver) await(last string) string {
	var servers []string
	testrig.Eventually(r.t, "the change of "+last, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		servers = nil
		for _, taken := range r.taken {
			for _, change := range taken.Changes {
				servers = append(servers, change.Server)
			}
		}
		return slices.Contains(servers, last)
	})
	return strings.Join(servers, " ")
}

func broke(server string) schema.StateChange {
	return schema.StateChange{Server: server, Status: schema.StatusFailing, Previous: schema.StatusHealthy, Code: schema.DockerDaemonDown}
}

func TestOnlyNewsIsDelivered(t *testing.T) {
	r := newReceiver(t)
	r.publish(broke("before"))
	r.run(r.sender())
	r.publish(
		broke("broke"),
		schema.StateChange{Server: "first", Status: schema.StatusHealthy, Previous: schema.StatusUnknown},
		schema.StateChange{Server: "left", Status: schema.StatusRemoved, Previous: schema.StatusHealthy},
		schema.StateChange{Server: "muted", Status: schema.StatusFailing, Muted: true},
		schema.StateChange{Server: "old", Status: schema.StatusFailing, Backfill: true},
		schema.StateChange{Server: "recovered", Status: schema.StatusHealthy, Previous: schema.StatusNeedsUser},
	)
	if got := r.await("recovered"); got != "broke recovered" {
		t.Errorf("got %s", got)
	}
}

func TestAStormComesInGroups(t *testing.T) {
	r := newReceiver(t)
	s := r.sender()
	s.groupWait = time.Hour // only a full group leaves
	r.run(s)
	for i := range 2 * largestGroup {
		r.publish(broke(strconv.Itoa(i)))
	}
	if r.await(strconv.Itoa(2*largestGroup - 1)); len(r.taken) != 2 {
		t.Errorf("%d notifications", len(r.taken))
	}
}

func TestAFailedDeliveryIsRepeatedAsItWas(t *testing.T) {
	r := newReceiver(t, http.StatusBadGateway, http.StatusFound, http.StatusUnauthorized, http.StatusTooManyRequests)
	r.run(r.sender())
	r.publish(broke("a"))
	if r.await("a"); len(r.tried) != 5 || len(slices.Compact(r.tried)) != 1 || len(r.warnings) != 4 {
		t.Errorf("tried %v, with %d warnings", r.tried, len(r.warnings))
	}
}

func TestANotificationThatIsNeverAcceptedBlocksNoOther(t *testing.T) {
	r := newReceiver(t, slices.Repeat([]int{http.StatusBadRequest}, bodyTries)...)
	r.run(r.sender())
	r.publish(broke("a"))
	_ = testrig.Receive(t, "a refusal", r.warnings)
	r.publish(broke("b"))
	if got := r.await("b"); got != "b" {
		t.Errorf("got %s", got)
	}
}

func TestARestartLosesAndRepeatsNothing(t *testing.T) {
	r := newReceiver(t, http.StatusServiceUnavailable)
	s := r.sender()
	s.firstRetry = time.Hour
	stop := r.run(s)
	r.publish(broke("undelivered"))
	_ = testrig.Receive(t, "a refusal", r.warnings)
	stop()
	r.publish(broke("meanwhile"))

	s = r.sender()
	stop = r.run(s)
	testrig.Eventually(t, "the place to be noted", func() bool { return r.sender().place.Seq == 2 })
	stop()

	r.run(r.sender())
	r.run(r.sender())
	r.publish(broke("after"))
	if got := r.await("after"); got != "undelivered meanwhile after" {
		t.Errorf("got %s", got)
	}
}

func TestErrorsDoNotShowTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	webhook, _ := NewWebhook(server.URL+"/private-path", Slack, "")
	_, malformed := NewWebhook("example.com/private-path", Slack, "")
	for _, err := range []error{webhook.post(t.Context(), nil), malformed} {
		if err == nil || strings.Contains(err.Error()+webhook.String(), "private-path") {
			t.Errorf("%s: %v", webhook, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "7": 7 * time.Second, "86400": 10 * time.Minute, "Fri, 01 Jan 2100 00:00:00 GMT": 10 * time.Minute,
	} {
		if got := retryAfter(header); got != want {
			t.Errorf("%q: %s", header, got)
		}
	}
}
