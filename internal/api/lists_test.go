package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/api"
	"github.com/mcpx-diag/mcpx/internal/api/remote"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/internal/view"
)

func TestFilters(t *testing.T) {
	r := start(t)
	const odd = `a&b=c/%' OR "é"`
	r.emit(failure("edge-1", "files"), failure("edge-2", odd),
		`{"proxy":"edge-1","server":"tickets","http_status":401,"time":"2001-01-01T00:00:00Z"}`,
		`{"proxy":"edge-2","server":"search","kind":"ok","connection":{"name":"search","operation_count":3}}`)
	for query, want := range map[string][]string{
		"proxy=edge-1":                   {"files", "tickets"},
		"server=" + url.QueryEscape(odd): {odd},
		"code=MCPX_STDIO_*":              {odd, "files"},
		"code=http_401":                  {"tickets"},
		"status=healthy":                 {"search"},
		"search=TICK":                    {"tickets"},
		"since=1h&proxy=edge-1":          {"files"},
		"proxy=none":                     nil,
	} {
		var got []string
		for _, server := range rows[view.Server](r, "/api/v1/servers?"+query) {
			got = append(got, server.Server)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
	r.get("/api/v1/incidents?proxy=none").want(http.StatusOK, "[]")
	if got := rows[api.ConnectionRow](r, "/api/v1/connections"); len(got) != 1 || got[0].Proxy != "edge-2" || got[0].OperationCount != 3 {
		t.Errorf("connections: %+v", got)
	}
}

func TestBadParametersNameTheirCause(t *testing.T) {
	r := start(t)
	for query, cause := range map[string]string{
		"servers?limit=-1":                  "limit takes a whole number",
		"servers?limit=many":                "limit takes a whole number",
		"events?offset=9999999999999999999": "offset takes a whole number",
		"servers?status=broken":             "unknown status",
		"incidents?since=lately":            "since: cannot read",
		"servers?code=%5B":                  "glob",
		"servers?sever=files":               "there is no parameter",
		"servers?proxy=a&proxy=b":           "2 times",
		"servers?server=%ff":                "UTF-8",
		"servers?server=%zz":                "cannot read the query",
		"trend?step=1s":                     "a minute or more",
		"trend?step=1m&since=30d":           "steps",
		"stream?events=raw":                 "state, code",
		"stream?last_event_id=nonsense":     "Last-Event-ID",
	} {
		r.get("/api/v1/"+query).want(http.StatusBadRequest, cause)
	}
}

func TestPagesLinkToTheNext(t *testing.T) {
	r := start(t)
	for i := range 6 {
		r.emit(failure("a b", fmt.Sprint("s", i)), failure("other", "s"))
	}
	var paged []view.Server
	pages := 0
	for path := "/api/v1/servers?proxy=a+b&limit=2"; path != ""; pages++ {
		page := r.get(path).want(http.StatusOK)
		paged = append(paged, decoded[[]view.Server](page)...)
		path = strings.TrimSuffix(strings.TrimPrefix(page.header.Get("Link"), "<"), `>; rel="next"`)
	}
	all := rows[view.Server](r, "/api/v1/servers?proxy=a+b&limit=0")
	if pages != 3 || !slices.EqualFunc(paged, all, func(a, b view.Server) bool { return a.Server == b.Server }) {
		t.Errorf("%d pages with %d of %d servers", pages, len(paged), len(all))
	}
	r.get("/api/v1/proxies?offset=5").want(http.StatusOK, "[]")
	if outages := rows[view.Outage](r, "/api/v1/outages?members=2"); len(outages) != 1 || outages[0].Count != 7 || len(outages[0].Servers) != 2 {
		t.Errorf("outages: %+v", outages)
	}
}

func TestARemoteReaderSeesWhatTheDatabaseHolds(t *testing.T) {
	r := start(t)
	// More events than the largest page holds.
	testrig.Must(t, tables.Seed(t.Context(), r.Bus, tables.Fleet{Servers: 60, Events: 10_050, Span: time.Hour}))
	r.settle()
	reader, err := remote.New(r.url+"/#token="+r.token, "", "")
	testrig.Must(t, err)
	difference, err := tables.Diff(t.Context(), r.Store, reader)
	if testrig.Must(t, err); difference != "" {
		t.Error(difference)
	}

	f := view.Filter{Proxy: "edge-0", Code: "MCPX_HTTP_*", Since: time.Now().Add(-30 * time.Minute), Limit: 7, Offset: 2}
	sameRows(t, f, r.Store.Events, reader.Events)
	sameRows(t, view.Filter{Status: "failing", Search: "server-1"}, r.Store.Servers, reader.Servers)
	trend := func(from view.Reader) func(context.Context, view.Filter) ([]view.TrendPoint, error) {
		return func(ctx context.Context, f view.Filter) ([]view.TrendPoint, error) {
			return from.Trend(ctx, f, 5*time.Minute)
		}
	}
	sameRows(t, view.Filter{Since: f.Since}, trend(r.Store), trend(reader))

	stranger, err := remote.New(r.url, "wrong", "")
	testrig.Must(t, err)
	if _, err := stranger.Totals(t.Context()); err == nil || !strings.Contains(err.Error(), "revoked") {
		t.Errorf("a wrong token gave %v", err)
	}
	for address, token := range map[string]string{"localhost:8722": "t", r.url: ""} {
		if _, err := remote.New(address, token, ""); err == nil {
			t.Errorf("%q with the token %q was taken", address, token)
		}
	}
}

func sameRows[Row any](t *testing.T, f view.Filter, local, distant func(context.Context, view.Filter) ([]Row, error)) {
	t.Helper()
	var texts []string
	for _, read := range []func(context.Context, view.Filter) ([]Row, error){local, distant} {
		rows, err := read(t.Context(), f)
		testrig.Must(t, err)
		text, err := json.Marshal(rows)
		testrig.Must(t, err)
		texts = append(texts, string(text))
	}
	if texts[0] != texts[1] || texts[0] == "[]" {
		t.Errorf("%+v:\nlocal  %.400s\nremote %.400s", f, texts[0], texts[1])
	}
}
