package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() {
	register(report{
		use: "show SERVER", short: "Show one server: the cause, the evidence, what to do, and a timeline",
		args: cli.Args("SERVER"), limit: historyLimit, print: printShow,
	})
}

// detail is one server with its history, each list the newest first.
type detail struct {
	view.Server
	Availability        float64         `json:"availability"`
	MeanRecoverySeconds float64         `json:"mean_recovery_seconds"`
	Events              []view.Event    `json:"events"`
	Incidents           []view.Incident `json:"incidents"`
	Fixes               []view.Fix      `json:"fixes"`
}

// printShow shows the server of that name on every proxy that has one.
func printShow(r *request) error {
	name := r.args[0]
	if err := schema.CheckName(name); err != nil {
		return fmt.Errorf("bad SERVER: %w", err)
	}
	servers, err := r.reader.Servers(r.ctx, view.Filter{Proxy: r.filter.Proxy, Server: name})
	if err != nil {
		return err
	}
	if len(servers) == 0 {
		return view.UnknownServer(r.ctx, r.reader, r.filter.Proxy, name)
	}
	if r.format == render.CSV {
		l, err := r.serverListing(view.ListOf(servers), func(*view.Server) {})
		if err != nil {
			return err
		}
		return r.print(l)
	}
	details := make([]detail, len(servers))
	for i, server := range servers {
		if details[i], err = r.detailOf(server); err != nil {
			return err
		}
	}
	if r.format == render.JSON {
		return render.WriteJSON(r.out, details)
	}
	p := newPage(r)
	for i, d := range details {
		if i > 0 {
			p.WriteString("\n")
		}
		r.writeState(p, d)
		r.writeSteps(p, d.Server)
		r.writeTimeline(p, d)
	}
	return p.flush()
}

func (r *request) detailOf(server view.Server) (d detail, err error) {
	d.Server = server
	f := view.Filter{Proxy: server.Proxy, Server: server.Server, Since: r.filter.Since}
	measured, err := r.reader.Reliability(r.ctx, f)
	if err != nil {
		return d, err
	}
	for _, m := range measured {
		d.Availability, d.MeanRecoverySeconds = m.Availability, m.MeanRecoverySeconds
	}
	f.Code, f.Limit = r.filter.Code, r.filter.Limit
	if d.Events, err = r.reader.Events(r.ctx, f); err != nil {
		return d, err
	}
	if d.Incidents, err = r.reader.Incidents(r.ctx, f); err != nil {
		return d, err
	}
	d.Fixes, err = r.reader.Fixes(r.ctx, f)
	return d, err
}

func (r *request) writeState(p *page, d detail) {
	s := d.Server
	status := p.screen.Paint(render.ToneOf(string(s.Status)), render.Line(string(s.Status)))
	fmt.Fprintf(p, "%s on %s: %s\n\n", p.screen.Paint(render.Bold, render.Line(s.Server)), render.Line(s.Proxy), status)
	field := func(name, value string) { p.paragraph(fmt.Sprintf("  %-14s", name), value) }
	field("Code", string(s.Code)+wordIf(s.Confidence == schema.ConfidenceLow, " (low confidence)"))
	field("Cause", s.Cause)
	field("Evidence", wordIf(s.Evidence != s.Cause, s.Evidence))
	field("Last error", wordIf(s.LastError != s.Evidence, r.brief(s.LastError)))
	field("Since", r.when(s.Since))
	if len(d.Incidents) > 0 && d.Incidents[0].End.IsZero() && d.Incidents[0].Regression {
		field("Regression", "an earlier fix had repaired this")
	}
	field("Last success", cmp.Or(r.when(s.LastSuccess), "never"))
	field("Failures", number(s.Failures)+wordIf(s.Flapping, ", flapping"))
	if s.Status != schema.StatusUnknown {
		field("Availability", r.share(d.Availability)+wordIf(d.MeanRecoverySeconds > 0, ", recovers in "+r.seconds(d.MeanRecoverySeconds)+" on average"))
	}
	field("Transport", s.Transport)
	field("Client", s.Client)
	field("Stale", wordIf(s.Stale, "its proxy's heartbeats have stopped, so this may be out of date"))
	if s.Mute != nil {
		field("Muted", view.MuteTerm(*s.Mute))
	}
	if h := s.Healing; h != nil {
		field("Healing", fmt.Sprintf("%s at %s, attempt %d", strings.ReplaceAll(h.Phase, "_", " "), r.when(h.Time), h.Attempts)+
			wordIf(h.SafeProfile, ", with the safe profile")+wordIf(h.LastError != "", ": "+h.LastError))
	}
}

func (r *request) writeSteps(p *page, s view.Server) {
	if len(s.FixSteps) == 0 {
		return
	}
	p.heading("What to do")
	for i, step := range s.FixSteps {
		p.paragraph(fmt.Sprintf("  %d. ", i+1), step.Label)
		action := step.Command + step.URL
		if step.FixerKey != "" {
			action = fmt.Sprintf("mcpx fix %s --proxy %s --key %s%s", quote(s.Server), quote(s.Proxy), quote(step.FixerKey), r.dataFlag)
		}
		if action != "" { // unwrapped, so that it can be pasted
			p.WriteString("       " + render.Line(action) + "\n")
		}
	}
}

// moment is one line of a timeline.
type moment struct {
	time               time.Time
	kind, what, detail string
	count              int
}

// timeline has events and fixes, the newest first. A run of like events is one line.
func (r *request) timeline(d detail) (moments []moment) {
	for _, e := range d.Events {
		moments = append(moments, moment{e.Time, string(e.Kind), string(e.Code), r.brief(cmp.Or(e.Cause, e.Message)), 1})
	}
	for _, fix := range d.Fixes {
		if cut := r.filter.Limit > 0 && len(d.Events) == r.filter.Limit; cut && fix.Time.Before(d.Events[len(d.Events)-1].Time) {
			break
		}
		kind := cmp.Or(wordIf(fix.Mode != "execute", "preview"), wordIf(fix.UndoOf != "", "undo"), "fix")
		moments = append(moments, moment{fix.Time, kind, fix.FixerKey,
			r.brief(fmt.Sprintf("%s, asked by %s", outcomeOf(fix), cmp.Or(fix.Asker, "nobody known")) + wordIf(detailOf(fix) != "", ": "+detailOf(fix))), 1})
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return b.time.Compare(a.time) })
	var lines []moment
	for _, m := range moments {
		if last := len(lines) - 1; last >= 0 && lines[last].kind == m.kind && lines[last].what == m.what && lines[last].detail == m.detail {
			lines[last].count++
		} else {
			lines = append(lines, m)
		}
	}
	return lines
}

func (r *request) writeTimeline(p *page, d detail) {
	var l listing
	l.Header, l.Optional, l.Below = []string{"time", "kind", "what", "detail"}, []string{"detail"}, []string{"detail"}
	for _, m := range r.timeline(d) {
		l.Add(r.when(m.time), m.kind+wordIf(m.count > 1, " ×"+number(m.count)), m.what, m.detail)
	}
	if len(l.Cells) > 0 {
		p.heading("Timeline")
		p.table(l.forTable())
	}
}
