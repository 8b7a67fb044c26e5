package api_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/api"
	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/secrets"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

const events = "/api/v1/events"

type receipt struct {
	Accepted int
	Rejected []struct {
		Index, Line int
		Reason      string
	}
}

func (r *rig) wantServers(want ...string) {
	r.t.Helper()
	r.settle()
	var got []string
	for _, server := range rows[view.Server](r, "/api/v1/servers") {
		got = append(got, server.Proxy+" "+server.Server)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		r.t.Errorf("servers %q, want %q", got, want)
	}
}

func zipped(t *testing.T, text string) io.Reader {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, text)
	testrig.Must(t, err)
	testrig.Must(t, writer.Close())
	return &packed
}

func TestEachFormOfBodyIsTaken(t *testing.T) {
	r := start(t)
	machine, err := r.Dir.Machine()
	testrig.Must(t, err)
	r.post(events, "{\n  \"server\": \"object\"\n}").want(http.StatusAccepted, `{"accepted":1,"rejected":[]}`)
	r.post(events+"?proxy=q", `[{"server":"first"},{"server":"second","proxy":"own"}]`).want(http.StatusAccepted, `"accepted":2`)
	r.post(events, "\ufeff"+failure("p", "line-1")+"\r\n\r\n"+failure("p", "line-2")).want(http.StatusAccepted, `"accepted":2`)
	r.send(http.MethodPost, events, zipped(t, failure("p", "zipped")), "Content-Encoding", "gzip").want(http.StatusAccepted)
	r.send(http.MethodPost, events, io.MultiReader(strings.NewReader(failure("a.b *>", "chunked")))).want(http.StatusAccepted)
	r.post(events, "[]").want(http.StatusAccepted, `"accepted":0`)
	r.wantServers(machine+" object", "q first", "own second", "p line-1", "p line-2", "p zipped", "a.b *> chunked")
}

func TestEventsAreStampedAndCountOnce(t *testing.T) {
	r := start(t)
	const own = `{"proxy":"p","server":"s","id":"mine","message":"spawn npx ENOENT"}`
	r.emit(slices.Concat([]string{own}, slices.Repeat([]string{failure("p", "s")}, 200))...)
	r.emit(own)
	stored := rows[schema.Event](r, events+"?limit=0")
	if len(stored) != 201 || stored[0].ID == "" || stored[0].Time.IsZero() || stored[0].Code != schema.STDIOSpawnENOENT {
		t.Errorf("%d events, the first %+v", len(stored), stored[0])
	}
}

func TestABadRecordSpoilsNoOther(t *testing.T) {
	r := start(t)
	got := decoded[receipt](r.post(events+"?proxy=p", strings.Join([]string{
		failure("p", "before"),
		"",
		"not json",
		`{"message":"whose?"}`,
		`{"server":"s","message":"` + strings.Repeat("x", schema.MaxEventBytes) + `"}`,
		failure("p", "after"),
	}, "\n")).want(http.StatusAccepted))
	if got.Accepted != 2 || len(got.Rejected) != 3 {
		t.Fatalf("receipt %+v", got)
	}
	for i, reason := range []string{"JSON", "no server", "too large"} {
		if one := got.Rejected[i]; one.Index != i+1 || one.Line != i+3 || !strings.Contains(one.Reason, reason) {
			t.Errorf("rejection %+v, want one for %q", one, reason)
		}
	}
	r.wantServers("p before", "p after")
	if logged := rows[schema.Rejected](r, "/api/v1/rejected?proxy=p"); len(logged) != 3 {
		t.Errorf("the log has %d rejections", len(logged))
	}
	r.post(events, "not json").want(http.StatusBadRequest, `"accepted":0`, `"reason"`)
}

func TestARefusedBodyLeavesNothing(t *testing.T) {
	r := start(t)
	good := failure("p", "s") + "\n"
	r.post(events, "").want(http.StatusBadRequest, "empty")
	r.post(events, good, "Content-Encoding", "br").want(http.StatusUnsupportedMediaType)
	r.post(events, good, "Content-Encoding", "gzip").want(http.StatusBadRequest)
	r.post(events, good+strings.Repeat("x\n", 1001)).want(http.StatusBadRequest, "line 2")
	r.send(http.MethodPost, events, zipped(t, strings.Repeat(`{"server":"s"}`+"\n", 100_001)), "Content-Encoding", "gzip").
		want(http.StatusRequestEntityTooLarge, "100000 events")
	r.send(http.MethodPost, events, zipped(t, good+strings.Repeat("x", 16<<20)), "Content-Encoding", "gzip").
		want(http.StatusRequestEntityTooLarge)
	announced := r.dial(r.head("POST", events) + "Content-Length: 20000000\r\nExpect: 100-continue\r\n\r\n")
	if text := untilClosed(t, announced); !strings.HasPrefix(text, "HTTP/1.1 413") {
		t.Errorf("a body announced as too large got %s", text)
	}
	if stored := len(testrig.Stored(t, r.Bus, bus.RawStream)) + len(testrig.Stored(t, r.Bus, bus.EventStream)); stored != 0 {
		t.Errorf("%d messages were stored", stored)
	}
}

func TestAProxySpeaksOnlyForItself(t *testing.T) {
	r := start(t)
	one, two := r.as("one", auth.Proxy, "edge-1"), r.as("two", auth.Proxy, "edge-2", "edge-3")
	one.post(events, `{"server":"own"}`+"\n"+failure("edge-2", "forged")).want(http.StatusAccepted, `"accepted":1`, "may not publish")
	one.post(events, failure("edge-2", "forged")).want(http.StatusForbidden, `"accepted":0`)
	one.post(events+"?proxy=edge-2", `{"server":"forged"}`).want(http.StatusForbidden)
	two.post(events, `{"server":"whose"}`).want(http.StatusBadRequest, "speaks for several")
	two.post(events+"?proxy=edge-3", `{"server":"named"}`).want(http.StatusAccepted)
	r.wantServers("edge-1 own", "edge-3 named")
	if logged := rows[schema.Rejected](r, "/api/v1/rejected?proxy=edge-1"); len(logged) != 2 {
		t.Errorf("the forgeries are not logged under their sender: %+v", logged)
	}
}

func TestSecretsDoNotReachTheLog(t *testing.T) {
	r := start(t)
	var lines []string
	for _, sample := range secrets.All() {
		text, _ := json.Marshal(sample.Text)
		lines = append(lines, `{"server":"s","stderr":`+string(text)+`}`, `{"stderr":`+string(text)+`}`)
	}
	written := r.post(events, strings.Join(lines, "\n")).want(http.StatusAccepted).body
	for _, message := range slices.Concat(testrig.Stored(t, r.Bus, bus.RawStream), testrig.Stored(t, r.Bus, bus.EventStream)) {
		written += string(message.Data)
	}
	if strings.Count(written, "[REDACTED]") < len(lines)/2 {
		t.Error("the samples are not in the log")
	}
	for _, sample := range secrets.All() {
		if strings.Contains(written, sample.Secret) {
			t.Errorf("%s was written", sample.Name)
		}
	}
}

func TestAFullLogIsToldToTheSender(t *testing.T) {
	r := start(t)
	full := testrig.Bus(t)
	config := r.config()
	config.Bus = full
	r = r.beside(api.New(config))
	testrig.Must(t, full.SetRefusing(t.Context(), true))
	if refused := r.post(events, failure("p", "s")).want(http.StatusServiceUnavailable, "full"); refused.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	r.get("/readyz").want(http.StatusServiceUnavailable)
	r.get("/healthz").want(http.StatusOK)

	testrig.Must(t, full.SetRefusing(t.Context(), false))
	r.post(events, failure("p", "s")).want(http.StatusAccepted)
	r.get("/readyz").want(http.StatusOK)
}
