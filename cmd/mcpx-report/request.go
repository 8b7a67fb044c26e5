package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/spool"
	"github.com/mcpx-diag/mcpx/internal/view"
)

// request is one printing of a report.
type request struct {
	ctx    context.Context
	reader view.Reader
	// dir is empty for a remote service.
	dir datadir.Dir
	// dataFlag is the --data, if any, that a suggested command must repeat.
	dataFlag   string
	filter     view.Filter
	limitGiven bool
	args       []string
	format     render.Format
	now        time.Time
	// today is the local date of now.
	today string
	// out takes the results, and notes all else.
	out, notes io.Writer
	// onTerminal is true if a person looks at out.
	onTerminal bool
}

func (r *request) note(format string, args ...any) {
	fmt.Fprintln(r.notes, render.Line(fmt.Sprintf(format, args...)))
}

// fetch runs a query with the request's filter. cut is true if the limit left rows out.
func fetch[T any](r *request, query func(context.Context, view.Filter) ([]T, error)) (rows []T, cut bool, err error) {
	f := r.filter
	if f.Limit > 0 && f.Limit < math.MaxInt {
		f.Limit++
	}
	rows, err = query(r.ctx, f)
	if cut = f.Limit > 0 && len(rows) == f.Limit; cut {
		rows = rows[:len(rows)-1]
	}
	return rows, cut, err
}

// forFooter starts the query for what ends a table, so that it runs beside the
// table's own. The other formats have no footer, and get no rows.
func forFooter[T any](r *request, query func(context.Context, view.Filter) ([]T, error), limit int) (wait func() ([]T, error)) {
	f, wanted := r.filter, r.format == render.Table
	f.Limit, f.Brief = limit, true
	wait = sync.OnceValues(func() ([]T, error) {
		if !wanted {
			return nil, nil
		}
		return query(r.ctx, f)
	})
	go func() { _, _ = wait() }()
	return wait
}

// listing is a report's rows in each format.
type listing struct {
	// what names the rows, in the plural.
	what string
	// Rows has every column, as CSV does.
	render.Rows
	// table names the columns of the table, if that has fewer.
	table []string
	json  any
	cut   bool
}

func (r *request) print(l listing) error {
	if r.format == render.Table {
		l.Rows = l.forTable()
	}
	if len(l.Cells) > 0 || r.format != render.Table {
		if err := render.Write(r.out, r.format, l.Rows, l.json); err != nil {
			return err
		}
	}
	if l.cut && !r.limitGiven {
		r.note("These are the first %d %s; --limit 0 shows all.", len(l.Cells), l.what)
	}
	if len(l.Cells) == 0 {
		r.explainEmpty(l.what)
	}
	return nil
}

// forTable moves the cells up in place. It also leaves out the columns in which no row has anything.
func (l listing) forTable() render.Rows {
	var shown []int
	rows := render.Rows{Optional: l.Optional, Below: l.Below, Cells: l.Cells}
	for i, name := range l.Header {
		if (l.table == nil || slices.Contains(l.table, name)) && slices.ContainsFunc(l.Cells, func(row []string) bool { return row[i] != "" }) {
			shown, rows.Header = append(shown, i), append(rows.Header, name)
		}
	}
	for r, row := range l.Cells {
		for c, i := range shown {
			row[c] = row[i]
		}
		rows.Cells[r] = row[:len(shown)]
	}
	return rows
}

// explainEmpty says why there is nothing to show, and what would change that.
func (r *request) explainEmpty(what string) {
	f := r.filter
	switch f.Limit, f.Brief = 0, false; {
	case r.isBlank():
		r.note("%s", r.nothingRecorded())
	case f.Server != "" && !r.knows(view.Filter{Proxy: f.Proxy, Server: f.Server}):
		r.note("Nothing to show: %v", view.UnknownServer(r.ctx, r.reader, f.Proxy, f.Server))
	case f.Proxy != "" && what != rejectedInputs && !r.knows(view.Filter{Proxy: f.Proxy}):
		r.note("Nothing to show: no proxy named %q is on record; 'mcpx-report' lists each server's", f.Proxy)
	case f != view.Filter{}:
		r.note("No %s match the filters.", what)
	default:
		r.note("No %s are on record.", what)
	}
}

func (r *request) isBlank() bool {
	if events, err := r.reader.Events(r.ctx, view.Filter{Limit: 1}); err != nil || len(events) > 0 {
		return false // spares the totals, which go through every server
	}
	totals, err := r.reader.Totals(r.ctx)
	return err == nil && totals.Position == 0
}

// noteSpool keeps a report from passing for up to date while events wait to be taken in.
func (r *request) noteSpool() {
	if r.dir != "" && (spool.Spool{Dir: r.dir.Spool()}).Size() > 0 && !r.dir.Serving() {
		r.note("Newer events wait in the spool; 'mcpx serve' or 'mcpx doctor' takes them in.")
	}
}

func (r *request) knows(f view.Filter) bool {
	f.Limit = 1
	servers, err := r.reader.Servers(r.ctx, f)
	return err != nil || len(servers) > 0
}

func (r *request) nothingRecorded() string {
	if r.dir == "" {
		return "The service has recorded nothing yet."
	}
	_, logErr := os.Stat(r.dir.Log())
	if _, err := os.Stat(r.dir.Database()); err != nil && logErr == nil {
		return fmt.Sprintf("The database in %s is missing; 'mcpx rebuild' makes it anew from the log.", r.dir)
	}
	return fmt.Sprintf("Nothing is recorded in %s yet; 'mcpx doctor' checks this machine's servers.", r.dir)
}

// notes joins the flags and the other remarks that apply.
func notes(f view.Flags, others ...string) string {
	all := append([]string{wordIf(f.Stale, "stale"), wordIf(f.Muted, "muted")}, others...)
	return strings.Join(slices.DeleteFunc(all, func(word string) bool { return word == "" }), ", ")
}

func wordIf(applies bool, word string) string {
	if applies {
		return word
	}
	return ""
}

// when writes a time for people in a table, and for programs in CSV.
func (r *request) when(t time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case r.format == render.CSV:
		return t.UTC().Format(time.RFC3339Nano)
	}
	// No other layout is formatted as fast, which counts for a whole fleet.
	date, clock, _ := strings.Cut(t.Local().Format(time.RFC3339), "T")
	if clock = clock[:len(time.TimeOnly)]; date == r.today {
		return clock
	}
	return date + " " + clock
}

func (r *request) ago(t time.Time) string {
	if t.IsZero() || r.format == render.CSV || !r.onTerminal {
		return r.when(t)
	}
	age := max(r.now.Sub(t), 0)
	if age >= time.Minute && age < time.Hour {
		return fmt.Sprintf("%dm ago", age/time.Minute)
	}
	return length(age.Truncate(time.Second)) + " ago"
}

func (r *request) seconds(seconds float64) string {
	if r.format == render.CSV {
		return strconv.FormatFloat(seconds, 'f', 3, 64)
	}
	return length(time.Duration(seconds * float64(time.Second)))
}

// length keeps the two largest units.
func length(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Second:
		return d.Truncate(time.Second).String()
	}
	return d.Truncate(time.Millisecond).String()
}

// share rounds down, so that 100% means all.
func (r *request) share(share float64) string {
	if r.format == render.CSV {
		return strconv.FormatFloat(share, 'f', -1, 64)
	}
	return strconv.FormatFloat(math.Floor(share*10_000)/100, 'f', -1, 64) + "%"
}

func number[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// brief keeps a text of many lines from drowning a table.
func (r *request) brief(text string) string {
	const columns = 200
	if r.format != render.Table {
		return text
	}
	return render.Truncate(render.Line(text), columns)
}
