package api

import (
	"context"
	"maps"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// The rows of a page: by default of what is now and of what has happened, and at most.
const (
	statePage   = 1000
	historyPage = 100
	largestPage = 10_000
)

// list answers with one page of rows, and links to the next if there is one.
func list[Row any](defaultLimit int, read func(context.Context, view.Filter) ([]Row, error)) func(*call) error {
	return func(c *call) error {
		f, err := c.filter()
		if err != nil {
			return err
		}
		if f.Offset, err = c.count("offset", 0); err != nil {
			return err
		}
		limit, err := c.count("limit", defaultLimit)
		if err != nil {
			return err
		}
		if limit == 0 || limit > largestPage {
			limit = largestPage
		}
		f.Limit = limit + 1
		rows, err := read(c.Context(), f)
		if err != nil {
			return err
		}
		if len(rows) > limit {
			rows = rows[:limit]
			next := maps.Clone(c.query)
			next.Set("offset", strconv.Itoa(f.Offset+limit))
			c.w.Header().Set("Link", "<"+c.URL.Path+"?"+next.Encode()+`>; rel="next"`)
		}
		return c.answer(http.StatusOK, rows)
	}
}

func one[Value any](read func(context.Context) (Value, error)) func(*call) error {
	return func(c *call) error {
		value, err := read(c.Context())
		if err != nil {
			return err
		}
		return c.answer(http.StatusOK, value)
	}
}

type connection struct {
	Proxy  string `json:"proxy"`
	Server string `json:"server"`
	schema.ConnectionDetail
	Status schema.Status `json:"status"`
	Code   schema.Code   `json:"code,omitempty"`
	Stale  bool          `json:"stale,omitempty"`
}

func (s *Server) connections(ctx context.Context, f view.Filter) ([]connection, error) {
	f.Connections = true
	servers, err := s.Reader.Servers(ctx, f)
	rows := make([]connection, len(servers))
	for i, server := range servers {
		rows[i] = connection{server.Proxy, server.Server, *server.Connection, server.Status, server.Code, server.Stale}
	}
	return rows, err
}

func (s *Server) proxies(ctx context.Context, f view.Filter) ([]view.Proxy, error) {
	all, err := s.Reader.Proxies(ctx)
	return all[min(f.Offset, len(all)):min(f.Offset+f.Limit, len(all))], err
}

func (s *Server) outages(c *call) error {
	members, err := c.count("members", math.MaxInt)
	if err != nil {
		return err
	}
	return list(statePage, func(ctx context.Context, f view.Filter) ([]view.Outage, error) {
		outages, err := s.Reader.Outages(ctx, f)
		for i, outage := range outages {
			outages[i].Servers = outage.Servers[:min(members, len(outage.Servers))]
		}
		return outages, err
	})(c)
}

const mostSteps = 2000

func (s *Server) trend(c *call) error {
	f, err := c.filter()
	if err != nil {
		return err
	}
	if f.Since.IsZero() {
		f.Since = time.Now().Add(-24 * time.Hour)
	}
	step := time.Hour
	if text := c.query.Get("step"); text != "" {
		if step, err = view.ParseDuration(text); err != nil || step < time.Minute {
			return badRequest("step takes a duration of a minute or more, such as 5m or 1h, not %.40q", text)
		}
	}
	if time.Since(f.Since)/step > mostSteps {
		return badRequest("that is more than %d steps; take a longer step, or a later since", mostSteps)
	}
	points, err := s.Reader.Trend(c.Context(), f, step)
	if err != nil {
		return err
	}
	return c.answer(http.StatusOK, points)
}

func catalog(c *call) error { return c.answer(http.StatusOK, schema.All()) }
