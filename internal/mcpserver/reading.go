package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

type listInput struct {
	Proxy  string `json:"proxy,omitempty" jsonschema:"only this proxy's servers"`
	Status string `json:"status,omitempty" jsonschema:"only healthy, failing, needs_user, degraded, unknown or removed"`
	Search string `json:"search,omitempty" jsonschema:"a part of a name, code or cause"`
	Limit  uint16 `json:"limit,omitempty" jsonschema:"the most servers to list: 50 by default, 200 at most"`
}

func (t *tools) listConnections(ctx context.Context, _ *mcp.CallToolRequest, in listInput) (*mcp.CallToolResult, serverList, error) {
	list := serverList{Notice: notice, Servers: []summary{}}
	status, err := view.ParseStatus(in.Status)
	if err != nil {
		return nil, list, err
	}
	filter := withLimit(view.Filter{Proxy: in.Proxy, Status: status, Search: in.Search}, cmp.Or(int(in.Limit), defaultLimit))
	rows, err := read(ctx, t, view.Reader.Servers, filter)
	rows, list.More = cut(rows, filter)
	for _, row := range rows {
		list.Servers = append(list.Servers, summaryOf(row))
	}
	if len(rows) == 0 {
		list.Hint = "No such server is on record. Call diagnose with no arguments to check this machine's."
	}
	return nil, list, err
}

type failuresInput struct {
	Server string `json:"server,omitempty" jsonschema:"only this server's"`
	Proxy  string `json:"proxy,omitempty" jsonschema:"only this proxy's"`
	Code   string `json:"code,omitempty" jsonschema:"a code, or a glob such as MCPX_OAUTH_*"`
	Since  string `json:"since,omitempty" jsonschema:"a length of time such as 90m or 7d, or a date"`
	Limit  uint16 `json:"limit,omitempty" jsonschema:"the most failures to list: 10 by default, 200 at most"`
}

type failureList struct {
	Notice   string    `json:"notice"`
	Failures []summary `json:"failures"`
	More     bool      `json:"more,omitempty" jsonschema:"true if there are older ones"`
}

func (t *tools) recentFailures(ctx context.Context, _ *mcp.CallToolRequest, in failuresInput) (*mcp.CallToolResult, failureList, error) {
	const defaultFailures, anyCode = 10, "*"
	list := failureList{Notice: notice, Failures: []summary{}}
	since, err := view.ParseSince(in.Since, time.Now())
	if err != nil {
		return nil, list, err
	}
	code, err := explain.Glob(cmp.Or(in.Code, anyCode))
	if err != nil {
		return nil, list, err
	}
	filter := withLimit(view.Filter{Proxy: in.Proxy, Server: in.Server, Code: code, Since: since}, cmp.Or(int(in.Limit), defaultFailures))
	events, err := read(ctx, t, eventsOfKnownServer, filter)
	events, list.More = cut(events, filter)
	for _, e := range events {
		failure := newSummary(e.Proxy, e.Server, e.Code, e.Time)
		failure.Stale = e.Stale
		failure.Untrusted = untrusted{Cause: brief(e.Cause), Evidence: brief(e.Evidence), Message: brief(e.Message), Stderr: brief(e.Stderr)}
		list.Failures = append(list.Failures, failure)
	}
	return nil, list, err
}

// eventsOfKnownServer keeps a mistyped name from passing for a server that has never failed.
func eventsOfKnownServer(r view.Reader, ctx context.Context, f view.Filter) ([]view.Event, error) { //nolint:revive // the shape of a Reader's method
	if f.Server != "" {
		if servers, err := view.Namesakes(ctx, r, f.Proxy, f.Server); err == nil && len(servers) == 0 {
			return nil, fmt.Errorf("no server named %q is on record; list_connections has the names", f.Server)
		}
	}
	return r.Events(ctx, f)
}

type explainInput struct {
	Code string `json:"code" jsonschema:"the code, such as MCPX_HTTP_401"`
}

func explainCode(_ context.Context, _ *mcp.CallToolRequest, in explainInput) (*mcp.CallToolResult, schema.CatalogEntry, error) {
	entry, err := explain.Find(in.Code)
	return nil, entry, err
}
