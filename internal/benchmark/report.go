package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// report gathers the rows to print.
type report struct{ rows []string }

// note adds a figure that has no target.
func (r *report) note(what, figure string) { r.rows = append(r.rows, what+"\t"+figure+"\t\t") }

func (r *report) judge(what, figure, target string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	r.rows = append(r.rows, what+"\t"+figure+"\t"+target+"\t"+verdict)
}

// compare shows two rates, and holds the first to a multiple of the second.
func (r *report) compare(what string, ours rate, other string, theirs rate, least float64) {
	r.note(what, ours.String())
	r.note("  "+other, theirs.String())
	ratio := ours.perSecond() / theirs.perSecond()
	r.judge("  ratio", fmt.Sprintf("%.2f", ratio), fmt.Sprintf(">= %.1f", least), ratio >= least)
}

func (r *report) within(what string, took, limit time.Duration) {
	shown := time.Duration(1)
	for took/shown >= 1000 {
		shown *= 10
	}
	r.judge(what, took.Round(shown).String(), "<= "+limit.String(), took <= limit)
}

func (r *report) memory(what string, bytes uint64, limitMB float64) {
	megabytes := float64(bytes) / 1e6
	r.judge(what, fmt.Sprintf("%.0f MB", megabytes), fmt.Sprintf("<= %.0f MB", limitMB), megabytes <= limitMB)
}

func (r *report) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tFIGURE\tTARGET\tVERDICT")
	for _, row := range r.rows {
		fmt.Fprintln(table, row)
	}
	return table.Flush()
}

// rate is what a number of events took.
type rate struct {
	events int
	wall   time.Duration
	// server and sender are the CPU time of the two processes.
	server, sender time.Duration
}

func (r rate) perSecond() float64 { return float64(r.events) / r.wall.Seconds() }

func (r rate) String() string {
	each := func(cpu time.Duration) float64 { return cpu.Seconds() * 1e6 / float64(r.events) }
	return fmt.Sprintf("%.0f/s, CPU %.1f + %.1f us", r.perSecond(), each(r.server), each(r.sender))
}

func medianRate(rates []rate) rate {
	slices.SortFunc(rates, func(a, b rate) int { return cmp.Compare(a.perSecond(), b.perSecond()) })
	return rates[(len(rates)-1)/2]
}

func percentile(times []time.Duration, percent int) time.Duration {
	slices.Sort(times)
	return times[(len(times)*percent+99)/100-1]
}
