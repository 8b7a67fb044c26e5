// Package tables fills projections for tests and benchmarks, and compares them.
package tables

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/internal/view"
)

// Diff describes the first difference between two projections of one log, or
// returns "". It leaves out what comes from the clock or from heartbeats.
func Diff(ctx context.Context, a, b view.Reader) (string, error) {
	left, leftErr := dump(ctx, a)
	right, rightErr := dump(ctx, b)
	if err := errors.Join(leftErr, rightErr); err != nil {
		return "", err
	}
	left, right = append(left, "the end"), append(right, "the end")
	for i := range min(len(left), len(right)) {
		if left[i] != right[i] {
			return fmt.Sprintf("the first has  %s\nthe second has %s", left[i], right[i]), nil
		}
	}
	return "", nil
}

// dumping gathers rows as lines of text.
type dumping struct {
	ctx   context.Context
	lines []string
	err   error
}

func dump(ctx context.Context, r view.Reader) ([]string, error) {
	d := &dumping{ctx: ctx}
	add(d, r.Servers, func(s *view.Server) { s.Stale, s.Flapping = false, false })
	add(d, r.Events, func(e *view.Event) { e.Stale = false })
	add(d, r.Incidents, func(in *view.Incident) { in.Stale, in.DurationSeconds = false, 0 })
	add(d, r.Codes, nil)
	add(d, r.UnknownShapes, nil)
	add(d, r.Fixes, func(fix *view.Fix) { fix.Stale = false })
	add(d, r.FixerRates, nil)
	add(d, r.Rejected, nil)
	for _, step := range []time.Duration{time.Minute, time.Hour} {
		add(d, func(ctx context.Context, f view.Filter) ([]view.TrendPoint, error) { return r.Trend(ctx, f, step) }, nil)
	}
	add(d, func(ctx context.Context, _ view.Filter) ([]view.Totals, error) {
		totals, err := r.Totals(ctx)
		totals.Position, totals.Stale = 0, 0
		return []view.Totals{totals}, err
	}, nil)
	return d.lines, d.err
}

func add[T any](d *dumping, query func(context.Context, view.Filter) ([]T, error), timeless func(*T)) {
	rows, err := query(d.ctx, view.Filter{})
	d.err = errors.Join(d.err, err)
	for _, row := range rows {
		if timeless != nil {
			timeless(&row)
		}
		encoded, err := json.Marshal(row)
		d.lines, d.err = append(d.lines, fmt.Sprintf("%T %s", row, encoded)), errors.Join(d.err, err)
	}
}
