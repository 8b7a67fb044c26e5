package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
)

var serversReport = report{use: "servers", short: "List the servers, the worst first", print: printServers}

func init() { register(serversReport) }

var (
	serverColumns = []string{"proxy", "server", "status", "notes", "code", "cause", "since", "failures"}
	// csvServerColumns follow those of the table.
	csvServerColumns = []string{"last_success", "last_error"}
)

func printServers(r *request) error {
	r.filter.Brief = r.format == render.Table
	note, common := r.commonCauses()
	servers, err := r.reader.ServerList(r.ctx, r.filter)
	if err != nil {
		return err
	}
	if r.format == render.JSON && servers.Len > 0 {
		return render.WriteJSONList(r.out, servers.Len, servers.Each, encodeServer)
	}
	l, err := r.serverListing(servers, note)
	if err != nil {
		return err
	}
	if r.format != render.Table || servers.Len == 0 {
		return r.print(l)
	}
	closing := r.closingNotes(l.Cells)
	if err := r.print(l); err != nil {
		return err
	}
	if err := r.printCommonCauses(common); err != nil {
		return err
	}
	for _, line := range closing {
		r.note("%s", line)
	}
	return nil
}

// commonCauses prepares a table's footer. A table of all servers has them all to
// note, on any goroutine; one that is cut short needs a query of its own.
func (r *request) commonCauses() (note func(*view.Server), wait func() ([]view.Outage, error)) {
	if r.filter.Limit > 0 || r.format != render.Table {
		return func(*view.Server) {}, forFooter(r, r.reader.Outages, widestCauses)
	}
	var counting sync.Mutex
	var counter view.OutageCounter
	note = func(s *view.Server) {
		counting.Lock()
		defer counting.Unlock()
		counter.Add(s)
	}
	return note, func() ([]view.Outage, error) {
		outages := counter.Outages()
		return outages[:min(len(outages), widestCauses)], nil
	}
}

// closingNotes are for a terminal, on which the worst, being first, may have scrolled out of sight.
func (r *request) closingNotes(rows [][]string) []string {
	name, status, code := slices.Index(serverColumns, "server"), slices.Index(serverColumns, "status"), slices.Index(serverColumns, "code")
	worst := rows[0]
	if worst[code] == "" || !r.onTerminal {
		return nil
	}
	counts := map[string]int{}
	for _, row := range rows {
		counts[row[status]]++
	}
	var parts []string
	for _, status := range view.Statuses {
		if count := counts[string(status)]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, status))
		}
	}
	return []string{"", strings.Join(parts, ", ") + ".", "For the evidence and what to do: mcpx-report show " + quote(worst[name]) + r.dataFlag}
}

func (r *request) serverListing(servers view.List[view.Server], note func(*view.Server)) (l listing, err error) {
	l = listing{what: "servers", json: []view.Server{}}
	l.Header, l.Optional, l.Below = serverColumns, []string{"failures", "cause", "since"}, []string{"since", "cause"}
	if r.format == render.CSV {
		l.Header = slices.Concat(serverColumns, csvServerColumns)
	}
	l.Cells, err = render.CellsOf(servers.Len, servers.Each, func(s *view.Server) []string {
		note(s)
		cells := append(make([]string, 0, len(l.Header)), s.Proxy, s.Server, string(s.Status), serverNotes(s), string(s.Code), s.Cause, r.ago(s.Since), number(s.Failures))
		if r.format == render.CSV {
			cells = append(cells, r.when(s.LastSuccess), s.LastError)
		}
		return cells
	})
	return l, err
}

func serverNotes(s *view.Server) string {
	healing := ""
	if s.Healing != nil && s.Code != "" && !s.Healing.Time.Before(s.Since) {
		healing = "healing " + strings.ReplaceAll(s.Healing.Phase, "_", " ")
	}
	return notes(view.Flags{Stale: s.Stale, Muted: s.Mute != nil}, wordIf(s.Flapping, "flapping"), healing)
}

// widestCauses is the number of outages that end a table.
const widestCauses = 5

func (r *request) printCommonCauses(wait func() ([]view.Outage, error)) error {
	outages, err := wait()
	if err != nil || len(outages) == 0 {
		return err
	}
	p := newPage(r)
	p.heading("One cause on several servers")
	for _, outage := range outages {
		stale := wordIf(outage.Stale > 0, " ("+staleNote(outage)+")")
		p.paragraph(fmt.Sprintf("  %d × ", outage.Count), fmt.Sprintf("%s since %s%s: %s", outage.Code, r.when(outage.Since), stale, outage.Cause))
	}
	return p.flush()
}
