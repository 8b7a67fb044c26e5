package remote

import (
	"context"
	"net/url"
	"time"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// parameters writes all of a filter but its paging.
func parameters(f view.Filter) url.Values {
	query := url.Values{}
	for name, value := range map[string]string{
		"proxy": f.Proxy, "server": f.Server, "code": f.Code, "status": string(f.Status), "search": f.Search, "id": f.ID,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if !f.Since.IsZero() {
		query.Set("since", f.Since.UTC().Format(time.RFC3339Nano))
	}
	return query
}

// Servers implements view.Reader.
func (r *Reader) Servers(ctx context.Context, f view.Filter) ([]view.Server, error) {
	return list[view.Server](ctx, r, "servers", f, parameters(f))
}

// ServerList implements view.Reader.
func (r *Reader) ServerList(ctx context.Context, f view.Filter) (view.List[view.Server], error) {
	servers, err := r.Servers(ctx, f)
	return view.ListOf(servers), err
}

// Events implements view.Reader.
func (r *Reader) Events(ctx context.Context, f view.Filter) ([]view.Event, error) {
	return list[view.Event](ctx, r, "events", f, parameters(f))
}

// Incidents implements view.Reader.
func (r *Reader) Incidents(ctx context.Context, f view.Filter) ([]view.Incident, error) {
	return list[view.Incident](ctx, r, "incidents", f, parameters(f))
}

// Fixes implements view.Reader.
func (r *Reader) Fixes(ctx context.Context, f view.Filter) ([]view.Fix, error) {
	return list[view.Fix](ctx, r, "fixes", f, parameters(f))
}

// Rejected implements view.Reader.
func (r *Reader) Rejected(ctx context.Context, f view.Filter) ([]schema.Rejected, error) {
	return list[schema.Rejected](ctx, r, "rejected", f, parameters(f))
}

// Codes implements view.Reader.
func (r *Reader) Codes(ctx context.Context, f view.Filter) ([]view.CodeCount, error) {
	return list[view.CodeCount](ctx, r, "codes", f, parameters(f))
}

// UnknownShapes implements view.Reader.
func (r *Reader) UnknownShapes(ctx context.Context, f view.Filter) ([]view.Shape, error) {
	return list[view.Shape](ctx, r, "shapes", f, parameters(f))
}

// Outages implements view.Reader.
func (r *Reader) Outages(ctx context.Context, f view.Filter) ([]view.Outage, error) {
	return list[view.Outage](ctx, r, "outages", f, parameters(f))
}

// FixerRates implements view.Reader.
func (r *Reader) FixerRates(ctx context.Context, f view.Filter) ([]view.FixerRate, error) {
	return list[view.FixerRate](ctx, r, "fixers", f, parameters(f))
}

// Reliability implements view.Reader.
func (r *Reader) Reliability(ctx context.Context, f view.Filter) ([]view.Reliability, error) {
	return list[view.Reliability](ctx, r, "reliability", f, parameters(f))
}

// Trend implements view.Reader.
func (r *Reader) Trend(ctx context.Context, f view.Filter, step time.Duration) ([]view.TrendPoint, error) {
	query := parameters(f)
	query.Set("step", step.String())
	var points []view.TrendPoint
	_, err := r.get(ctx, "trend", query, &points)
	return points, err
}

// Proxies implements view.Reader.
func (r *Reader) Proxies(ctx context.Context) ([]view.Proxy, error) {
	return list[view.Proxy](ctx, r, "proxies", view.Filter{}, url.Values{})
}

// Totals implements view.Reader.
func (r *Reader) Totals(ctx context.Context) (view.Totals, error) {
	var totals view.Totals
	_, err := r.get(ctx, "totals", nil, &totals)
	return totals, err
}
