package main

import (
	"strings"

	"github.com/mcpx-diag/mcpx/internal/view"
)

func init() {
	register(report{
		use: "incidents", short: "List the spans from a first failure to the next ok", limit: historyLimit, print: printIncidents,
		variants: []variant{
			{"availability", "give each server's availability and mean time to recover", printAvailability},
			{"groups", "list the causes that several servers have in common now", printOutages},
		},
	})
}

func printIncidents(r *request) error {
	common := forFooter(r, r.reader.Outages, widestCauses)
	incidents, cut, err := fetch(r, r.reader.Incidents)
	if err != nil {
		return err
	}
	l := listing{what: "incidents", json: incidents, cut: cut}
	l.Header = []string{"start", "end", "duration", "proxy", "server", "notes", "failures", "codes", "fixed_by", "fix_id"}
	l.table, l.Optional = l.Header[:len(l.Header)-1], []string{"failures", "end", "fixed_by", "proxy"}
	for _, in := range incidents {
		var codes []string
		for _, code := range in.Codes {
			codes = append(codes, string(code))
		}
		remarks := notes(in.Flags, wordIf(in.End.IsZero(), "open"), wordIf(in.Regression, "regression"))
		l.Add(r.when(in.Start), r.when(in.End), r.seconds(in.DurationSeconds), in.Proxy, in.Server, remarks,
			number(in.Failures), strings.Join(codes, " "), in.FixerKey, in.FixID)
	}
	if err := r.print(l); err != nil {
		return err
	}
	return r.printCommonCauses(common)
}

func printAvailability(r *request) error {
	servers, cut, err := fetch(r, r.reader.Reliability)
	if err != nil {
		return err
	}
	l := listing{what: "servers", json: servers, cut: cut}
	l.Header, l.Optional = []string{"proxy", "server", "notes", "availability", "incidents", "mean_recovery"}, []string{"incidents"}
	for _, s := range servers {
		l.Add(s.Proxy, s.Server, notes(s.Flags), r.share(s.Availability), number(s.Incidents), wordIf(s.MeanRecoverySeconds > 0, r.seconds(s.MeanRecoverySeconds)))
	}
	return r.print(l)
}

func printOutages(r *request) error {
	outages, cut, err := fetch(r, r.reader.Outages)
	if err != nil {
		return err
	}
	l := listing{what: "common causes", json: outages, cut: cut}
	l.Header = []string{"count", "notes", "code", "since", "cause", "servers"}
	l.Optional, l.Below = []string{"cause", "since"}, []string{"since", "cause"}
	for _, outage := range outages {
		var names []string
		for _, name := range outage.Servers {
			names = append(names, name.Server+" ("+name.Proxy+")")
		}
		l.Add(number(outage.Count), staleNote(outage), string(outage.Code), r.ago(outage.Since), outage.Cause, r.brief(strings.Join(names, ", ")))
	}
	return r.print(l)
}

func staleNote(outage view.Outage) string {
	return wordIf(outage.Stale > 0, number(outage.Stale)+" stale")
}
