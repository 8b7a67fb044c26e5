package main

import (
	"cmp"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/view"
)

func init() {
	register(report{
		use: "fixes", short: "List attempts to repair: who asked, what changed, whether it held", limit: historyLimit, print: printFixes,
		variants: []variant{{"rates", "give only each fixer's rate of success", printRates}},
	})
}

func printFixes(r *request) error {
	footer := forFooter(r, r.reader.FixerRates, 0)
	fixes, cut, err := fetch(r, r.reader.Fixes)
	if err != nil {
		return err
	}
	l := listing{what: "fixes", json: fixes, cut: cut}
	l.Header = []string{"time", "id", "proxy", "server", "notes", "asker", "fixer_key", "mode", "outcome", "held", "detail", "code", "undo_of"}
	l.table = l.Header[:len(l.Header)-2]
	l.Optional, l.Below = []string{"detail", "proxy", "id", "asker", "time"}, []string{"detail"}
	for _, fix := range fixes {
		l.Add(r.when(fix.Time), fix.ID, fix.Proxy, fix.Server, notes(fix.Flags, wordIf(fix.UndoOf != "", "undo")), fix.Asker, fix.FixerKey, fix.Mode,
			outcomeOf(fix), held(fix), r.brief(detailOf(fix)), string(fix.Code), fix.UndoOf)
	}
	if err := r.print(l); err != nil {
		return err
	}
	rates, err := footer()
	if err != nil || len(rates) == 0 {
		return err
	}
	p := newPage(r)
	p.heading("Executions")
	p.table(r.rateListing(rates).Rows)
	return p.flush()
}

func outcomeOf(fix view.Fix) string { return cmp.Or(fix.Outcome, "pending") }

func detailOf(fix view.Fix) string { return cmp.Or(fix.FailureMsg, strings.Join(fix.Changed, "; ")) }

func held(fix view.Fix) string {
	if fix.Held == nil {
		return ""
	}
	return cmp.Or(wordIf(*fix.Held, "yes"), "no")
}

func printRates(r *request) error {
	rates, _, err := fetch(r, r.reader.FixerRates)
	if err != nil {
		return err
	}
	return r.print(r.rateListing(rates))
}

func (r *request) rateListing(rates []view.FixerRate) listing {
	l := listing{what: "executed fixes", json: rates}
	l.Header = []string{"fixer_key", "executed", "succeeded", "success_rate"}
	for _, rate := range rates {
		l.Add(rate.FixerKey, number(rate.Executed), number(rate.Succeeded), r.share(rate.SuccessRate))
	}
	return l
}
