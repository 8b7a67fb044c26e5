package projector

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestAMissingDatabaseIsEmptyAndStaysMissing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "mcpx.db")
	store := must(OpenStore(path))
	defer store.Close()
	servers := must(store.Servers(t.Context(), Filter{}))
	_, err := os.Stat(filepath.Dir(path))
	want(t, "true 0 true", servers != nil, len(servers), os.IsNotExist(err))
}

func TestFiltersOnServers(t *testing.T) {
	r := newRig(t)
	other, survived := ok("git", 1), failure("50%_off", 7, missing)
	other.Proxy, survived.Survived, other.Connection = "laptop", true, &schema.ConnectionDetail{Name: "git"}
	r.project(other, survived, failure("git", 2, missing), failure("mail", 3, expired), seen("new", 4, schema.KindRegistered), seen("gone", 5, schema.KindRemoved))
	for expected, f := range map[string]Filter{
		"[git mail 50%_off new git gone]": {},
		"[mail 50%_off]":                  {Limit: 2, Offset: 1},
		"[git git]":                       {Server: "git"},
		"[git]":                           {Connections: true},
		"[mail]":                          {Code: "mcpx_oauth_*"},
		"[git 50%_off]":                   {Search: "spawn_enoent"},
		"[50%_off]":                       {Search: "%"},
		"[new]":                           {Status: schema.StatusUnknown},
		"[50%_off gone]":                  {Since: at(5)},
		"[]":                              {Proxy: "edge' OR 1=1 --"},
	} {
		want(t, expected, each(must(r.store.Servers(t.Context(), f)), func(s view.Server) string { return s.Server }))
	}
	brief, mail := must(r.store.Servers(t.Context(), Filter{Server: "mail", Brief: true}))[0], r.server("mail")
	want(t, "true broke at 3 mail", brief.Cause == mail.Cause, mail.LastError, mail.Diagnostic.ServerID)
}

// Queries of history choose among indexes and rollups. All must give what a plain look at every event does.
func TestQueriesOfHistoryAgreeWithTheEvents(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "mcpx.db")
	fillWith(t, path, tables.Fleet{Servers: 3 * fewServers, Events: 12_000, Span: 4 * time.Hour})
	store := must(OpenStore(path))
	defer store.Close()
	statuses := map[string]schema.Status{}
	for _, s := range must(store.Servers(t.Context(), Filter{})) {
		statuses[s.Server] = s.Status
	}
	allEvents, allIncidents := must(store.Events(t.Context(), Filter{})), must(store.Incidents(t.Context(), Filter{}))
	want(t, "12000 true", len(allEvents), slices.IsSortedFunc(allEvents, func(a, b view.Event) int { return b.Time.Compare(a.Time) }))
	since := time.Now().Add(-150*time.Minute - 17*time.Second)
	for _, f := range []Filter{{}, {Since: since}, {Proxy: "edge-3", Since: since}, {Code: "MCPX_HTTP_*", Since: since}, {Status: schema.StatusFailing, Since: since}} {
		owns := func(proxy, server string) bool {
			return (f.Proxy == "" || proxy == f.Proxy) && (f.Status == "" || statuses[server] == f.Status)
		}
		events := slices.DeleteFunc(slices.Clone(allEvents), func(e view.Event) bool {
			return !owns(e.Proxy, e.Server) || !f.MatchesCode(e.Code) || e.Time.Before(f.Since)
		})
		incidents := slices.DeleteFunc(slices.Clone(allIncidents), func(in view.Incident) bool {
			return !owns(in.Proxy, in.Server) || !slices.ContainsFunc(in.Codes, f.MatchesCode) || !in.End.IsZero() && in.End.Before(f.Since)
		})
		wantCounts(t, store, f, events)
		f.Limit, f.Offset = 9, 4
		id := func(e view.Event) string { return e.ID }
		want(t, fmt.Sprint(each(events[4:13], id)), each(must(store.Events(t.Context(), f)), id))
		want(t, fmt.Sprint(each(incidents[4:13], describe)), each(must(store.Incidents(t.Context(), f)), describe))
	}
	for _, newest := range allIncidents[:10] {
		code := newest.Codes[0]
		incidents := slices.DeleteFunc(slices.Clone(allIncidents), func(in view.Incident) bool { return !slices.Contains(in.Codes, code) })
		want(t, fmt.Sprint(each(incidents, describe)), each(must(store.Incidents(t.Context(), Filter{Code: string(code)})), describe))
	}
}

func wantCounts(t *testing.T, store *Store, f Filter, events []view.Event) {
	t.Helper()
	failures := slices.DeleteFunc(slices.Clone(events), func(e view.Event) bool { return e.Code == "" })
	servers := map[schema.Code][]string{}
	for _, e := range failures {
		servers[e.Code] = append(servers[e.Code], e.Server)
	}
	codes := must(store.Codes(t.Context(), f))
	want(t, fmt.Sprint(len(servers)), len(codes))
	for _, c := range codes {
		want(t, fmt.Sprint(len(servers[c.Code]), len(slices.Compact(slices.Sorted(slices.Values(servers[c.Code]))))), c.Count, c.Servers)
	}
	for _, step := range []time.Duration{90 * time.Second, 5 * time.Minute, time.Hour} {
		expected, got := map[view.TrendPoint]int64{}, map[view.TrendPoint]int64{}
		for _, e := range failures {
			expected[view.TrendPoint{Time: e.Time.Truncate(step), Code: e.Code}]++
		}
		for _, point := range must(store.Trend(t.Context(), f, step)) {
			got[view.TrendPoint{Time: point.Time, Code: point.Code}] = point.Count
		}
		if !maps.Equal(expected, got) {
			t.Errorf("the trend of %+v in steps of %s differs", f, step)
		}
	}
}

func TestFixesEndIncidentsAndHoldOrNot(t *testing.T) {
	r := newRig(t)
	fix := func(server, id string, second int, edit func(*bus.FixEnded)) {
		ended := bus.FixEnded{ID: id, Time: at(second), Asker: "forged", FixerKey: "path", Code: missing, Mode: "execute", Outcome: "success", DurationMS: 1500}
		r.note(bus.FixRequest.Subject("edge", server, "ann"), bus.FixAsked{ID: id, Time: at(second - 2), Mode: "execute"})
		if edit(&ended); ended.Outcome != "" {
			r.note(bus.FixResult.Subject("edge", server), ended)
			r.note(bus.FixResult.Subject("edge", server), ended)
		}
	}
	harmless := failure("held", 30, missing)
	harmless.Survived = true
	r.project(failure("held", 1, missing), ok("held", 9), harmless, failure("back", 2, missing), ok("back", 19), failure("back", 40, missing),
		failure("undone", 3, missing), ok("undone", 29), failure("undone", 50, missing))
	fix("held", "1", 10, func(*bus.FixEnded) {})
	fix("back", "2", 20, func(*bus.FixEnded) {})
	fix("undone", "3", 30, func(*bus.FixEnded) {})
	fix("undone", "4", 45, func(f *bus.FixEnded) { f.UndoOf = "3" })
	fix("back", "5", 60, func(f *bus.FixEnded) { f.Outcome = "failed" })
	fix("back", "6", 70, func(f *bus.FixEnded) { f.Outcome = "blocked" })
	fix("back", "7", 80, func(f *bus.FixEnded) { f.Outcome = "" })

	want(t, "[7:ann::- 6:ann:blocked:- 5:ann:failed:- 4:ann:success:- 3:ann:success:false 2:ann:success:false 1:ann:success:true]",
		each(must(r.store.Fixes(t.Context(), Filter{})), func(f view.Fix) string {
			held := "-"
			if f.Held != nil {
				held = fmt.Sprint(*f.Held)
			}
			return f.ID + ":" + f.Asker + ":" + f.Outcome + ":" + held
		}))
	want(t, "[undone::false back::true held::false undone:3:false back:2:false held:1:false]",
		each(must(r.store.Incidents(t.Context(), Filter{})), func(in view.Incident) string { return fmt.Sprint(in.Server, ":", in.FixID, ":", in.Regression) }))
	want(t, "[{path 4 3 0.75}]", must(r.store.FixerRates(t.Context(), Filter{})))
	want(t, "[undone]", each(must(r.store.Fixes(t.Context(), Filter{ID: "3"})), func(f view.Fix) string { return f.Server }))
}

func TestReliabilityAndFlapping(t *testing.T) {
	r := newRig(t)
	const quarter = 900
	r.project(ok("git", 0), failure("git", quarter, missing), ok("git", 2*quarter), seen("git", 4*quarter, schema.KindRemoved))
	git := must(r.store.Reliability(t.Context(), Filter{Since: at(-4 * quarter)}))[0]
	// A part of the strip is up to 525 s long, by the time of day, so the incident may fill none wholly.
	want(t, "0.75 1 900 -1 true -1", math.Round(git.Availability*1e6)/1e6, git.Incidents, git.MeanRecoverySeconds, git.Strip[0], slices.Max(git.Strip) > 0.8, git.Strip[stripParts-1])

	now := int(time.Since(epoch).Seconds())
	for i := range flapCount {
		r.project(failure("flappy", now-10+2*i, missing), ok("flappy", now-9+2*i))
		want(t, fmt.Sprint(i == flapCount-1), r.server("flappy").Flapping)
	}
}

func TestOutagesGroupOneCause(t *testing.T) {
	r := newRig(t)
	because := func(server string, code schema.Code, cause string) schema.Event {
		e := failure(server, len(server), code)
		e.Cause = cause
		return e
	}
	r.project(because("a", schema.NetworkOffline, "no route to a"), because("bb", schema.NetworkOffline, "no route to b"), because("ccc", schema.NetworkOffline, "no route to c"),
		because("dddd", missing, "no npx"), because("e", missing, "no npx"), because("f", missing, "no uvx"), because("g", unknown, "?"), because("h", unknown, "?"))
	want(t, "[MCPX_NETWORK_OFFLINE [{edge a} {edge bb} {edge ccc}] true MCPX_STDIO_SPAWN_ENOENT [{edge dddd} {edge e}] true]",
		each(must(r.store.Outages(t.Context(), Filter{})), func(o view.Outage) string { return fmt.Sprint(o.Code, " ", o.Servers, " ", o.Since.Equal(at(1))) }))
}

func TestUnknownShapes(t *testing.T) {
	r := newRig(t)
	for i, message := range []string{
		"worker 12 lost /tmp/a.sock (job 'daily sync')", "worker 7 lost C:\\b.sock (job 'x')", "worker 9f3a lost /c (job 'y')",
		"quota=31 at https://a.example.com/x", "", "quota=5 at https://b.example.com",
	} {
		e := failure(fmt.Sprint("s", i%2), i, unknown)
		e.Message = message
		r.project(e)
	}
	shapes := must(r.store.UnknownShapes(t.Context(), Filter{}))
	want(t, "[3 2 worker <n> lost <path> (job <name>) 2 1 quota=<n> at <url> 1 1 (no text)]",
		each(shapes, func(s view.Shape) string { return fmt.Sprint(s.Count, " ", s.Servers, " ", s.Shape) }))
	want(t, "worker 9f3a lost /c (job 'y')", shapes[0].Example)
}
