package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/view"
)

// FixAll asks for the best automatic fixer of each broken server that the filter matches.
func (r *Repairer) FixAll(ctx context.Context, filter view.Filter, key, mode string) ([]bus.FixEnded, error) {
	if err := r.pipeline.Settle(ctx); err != nil {
		return nil, err
	}
	rows, err := r.pipeline.Store.Servers(ctx, filter)
	if err != nil {
		return nil, err
	}
	if err := r.checkBulk(ctx, filter.Proxy, key); err != nil {
		return nil, err
	}
	// A server that works is left alone, unless the request is for its very code or fixer.
	rows = slices.DeleteFunc(rows, func(row view.Server) bool {
		return row.Code == "" || !broken(row) && filter.Code == "" && key == "" || key != "" && !slices.Contains(fixer.KeysFor(row.Code), key)
	})
	results := make([]bus.FixEnded, len(rows))
	var group errgroup.Group
	group.SetLimit(sideBySide())
	for i, row := range rows {
		group.Go(func() (err error) {
			results[i], err = r.fixInBulk(ctx, row, key, mode)
			return err
		})
	}
	return results, group.Wait()
}

func (r *Repairer) fixInBulk(ctx context.Context, row view.Server, key, mode string) (bus.FixEnded, error) {
	asked := bus.FixAsked{ID: bus.NewID(), Proxy: row.Proxy, Server: row.Server, Asker: remedy.AskerBulk, FixerKey: key, Code: row.Code, Mode: mode}
	automatic := remedy.Automatic(row.Code)
	if len(fixer.KeysFor(row.Code)) == 0 {
		return r.answer(ctx, byHand(asked, row, "no fixer can repair "+string(row.Code)))
	}
	if len(automatic) == 0 || key != "" && !slices.Contains(automatic, key) {
		return r.answer(ctx, byHand(asked, row, "no fixer repairs "+string(row.Code)+" in bulk"))
	}
	asked.ID, asked.FixerKey = "", cmp.Or(key, remedy.FirstToAsk(row.Code))
	return r.FixPatiently(ctx, asked)
}

// checkBulk keeps a mistyped name from passing for "nothing to fix".
func (r *Repairer) checkBulk(ctx context.Context, proxy, key string) error {
	if key != "" && !slices.Contains(fixer.FixerKeys(), key) {
		return fmt.Errorf("no code has the fixer %q; 'mcpx doctor list-codes' lists them", key)
	}
	if proxy == "" {
		return nil
	}
	rows, err := r.pipeline.Store.Servers(ctx, view.Filter{Proxy: proxy, Limit: 1})
	if err == nil && len(rows) == 0 {
		err = fmt.Errorf("no server of the proxy %q is on record; 'mcpx-report' lists them", proxy)
	}
	return err
}
