package main

import (
	"fmt"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

var serversReport = report{use: "servers", short: "List the servers, the worst first", print: printServers}

func init() { register(serversReport) }

func printServers(r *request) error {
	r.filter.Brief = r.format == render.Table
	common := forFooter(r, r.reader.Outages, widestCauses)
	servers, cut, err := fetch(r, r.reader.Servers)
	if err != nil {
		return err
	}
	if r.format == render.JSON && len(servers) > 0 { // spares the cells; no limit is the default, so there is nothing to note
		return render.WriteJSON(r.out, servers)
	}
	l := r.serverListing(servers)
	l.cut = cut
	if err := r.print(l); err != nil || r.format != render.Table || len(servers) == 0 {
		return err
	}
	if err := r.printCommonCauses(common); err != nil {
		return err
	}
	// The worst come first, so on a terminal they may have scrolled out of sight.
	if worst := servers[0]; worst.Code != "" && r.onTerminal {
		r.note("")
		r.note("%s.", countByStatus(servers))
		r.note("For the evidence and what to do: mcpx-report show %s%s", quote(worst.Server), r.dataFlag)
	}
	return nil
}

func countByStatus(servers []view.Server) string {
	counts := map[schema.Status]int{}
	for _, s := range servers {
		counts[s.Status]++
	}
	var parts []string
	for _, status := range view.Statuses {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

func (r *request) serverListing(servers []view.Server) listing {
	l := listing{what: "servers", json: servers, table: []string{"proxy", "server", "status", "notes", "code", "cause", "since", "failures"}}
	l.Header = []string{"proxy", "server", "status", "notes", "code", "cause", "since", "failures", "last_success", "last_error"}
	l.Optional, l.Below = []string{"failures", "cause", "since"}, []string{"since", "cause"}
	l.Cells = render.CellsOf(servers, func(s *view.Server) []string {
		cells := []string{s.Proxy, s.Server, string(s.Status), serverNotes(s), string(s.Code), s.Cause, r.ago(s.Since), number(s.Failures), "", s.LastError}
		if r.format == render.CSV { // a table has no such column
			cells[8] = r.when(s.LastSuccess)
		}
		return cells
	})
	return l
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
