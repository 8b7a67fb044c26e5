package projector

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig/tables"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() {
	// The same cases in every run. -rapid.seed and -rapid.checks override these.
	_ = flag.Set("rapid.seed", "7")
	_ = flag.Set("rapid.nofailfile", "true")
}

// model is the rules of state as the manual gives them: sort, then fold.
type model struct {
	status            schema.Status
	active, lastCause schema.Event
	since, lastOK     time.Time
	failures          int64
	incidents         []view.Incident
}

func modelOf(events []schema.Event) model {
	order := []schema.Kind{schema.KindNoise, schema.KindRegistered, schema.KindFailure, schema.KindOK, schema.KindRemoved}
	slices.SortFunc(events, func(a, b schema.Event) int {
		return cmp.Or(a.Time.Compare(b.Time), slices.Index(order, a.Kind)-slices.Index(order, b.Kind), cmp.Compare(a.ID, b.ID))
	})
	m := model{status: schema.StatusUnknown, since: events[0].Time}
	removed := false
	for _, e := range events {
		switch e.Kind {
		case schema.KindFailure:
			m.fail(e)
		case schema.KindOK:
			if m.lastOK = e.Time; m.status != schema.StatusHealthy {
				m.end(e, schema.StatusHealthy)
			}
		case schema.KindRemoved:
			m.end(e, schema.StatusRemoved)
			removed = true
		case schema.KindRegistered:
			if removed && (m.status == schema.StatusRemoved || m.status == schema.StatusUnknown) {
				m.status, m.since = schema.StatusUnknown, e.Time
			}
		}
	}
	return m
}

func (m *model) fail(e schema.Event) {
	if m.active.ID == "" {
		m.since, m.incidents = e.Time, append(m.incidents, view.Incident{Start: e.Time})
	}
	in := &m.incidents[len(m.incidents)-1]
	m.failures, in.Failures, in.Codes = m.failures+1, in.Failures+1, append(in.Codes, e.Code)
	entry, _ := schema.Get(e.Code)
	if m.active = e; !entry.Symptom && !e.Survived {
		m.lastCause = e
	} else if entry.Symptom && m.lastCause.ID != "" && e.Time.Sub(m.lastCause.Time) <= time.Minute {
		m.active = m.lastCause
	}
	entry, _ = schema.Get(m.active.Code)
	if m.status = entry.Status; m.active.Survived {
		m.status = schema.StatusDegraded
	}
}

func (m *model) end(e schema.Event, status schema.Status) {
	if m.active.ID != "" {
		m.incidents[len(m.incidents)-1].End = e.Time
	}
	m.status, m.since, m.active, m.lastCause = status, e.Time, schema.Event{}, schema.Event{}
}

func describe(in view.Incident) string {
	return fmt.Sprint(in.Start, in.End, in.Failures, slices.Compact(slices.Sorted(slices.Values(in.Codes))))
}

var modelServers = []string{"a", "b"}

// genEvents crowds events onto few times, so that ties and the symptom's minute both occur.
func genEvents(t *rapid.T) []schema.Event {
	events := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) schema.Event {
		server, second := rapid.SampledFrom(modelServers).Draw(t, "server"), 20*rapid.IntRange(0, 15).Draw(t, "time")
		if kind := rapid.SampledFrom([]schema.Kind{"", "ok", "", "", "ok", "", "", "removed", "registered", "noise"}).Draw(t, "kind"); kind != "" {
			return seen(server, second, kind)
		}
		e := failure(server, second, rapid.SampledFrom([]schema.Code{missing, exited, expired, unknown}).Draw(t, "code"))
		e.Survived = rapid.IntRange(0, 5).Draw(t, "survived") == 5
		return e
	}), 8, 40).Draw(t, "events")
	for i := range events {
		events[i].ID, events[i].Evidence = fmt.Sprint("e", i), fmt.Sprint("line ", i)
	}
	return events
}

// bench is a database that is fed by hand, with no NATS.
type bench struct {
	path   string
	writer *writer
	store  *Store
	log    []bus.Message
}

func newBench(path string) *bench {
	if err := removeDatabase(path); err != nil {
		panic(err)
	}
	b := &bench{path: path, store: must(OpenStore(path))}
	b.open()
	return b
}

func (b *bench) open() {
	b.writer = newWriter(must(openDatabase(b.path, "log", privateJournal)), slog.New(slog.DiscardHandler), 0)
}

func (b *bench) close() {
	b.writer.close()
	_ = b.store.Close()
}

func (b *bench) replay(messages []bus.Message) {
	b.writer.begin()
	b.writer.apply(decodeAll(messages))
	if err := b.writer.commit(); err != nil {
		panic(err)
	}
}

// feed logs and projects messages in batches of any size, with restarts between.
func (b *bench) feed(t *rapid.T, messages ...bus.Outgoing) {
	for len(messages) > 0 {
		count, from := rapid.IntRange(1, len(messages)).Draw(t, "batch"), len(b.log)
		for i, m := range messages[:count] {
			b.log = append(b.log, bus.Message{Subject: m.Subject, Data: m.Data, Seq: uint64(b.writer.position) + uint64(i) + 1, Time: at(1000)})
		}
		b.replay(b.log[from:])
		if messages = messages[count:]; rapid.IntRange(0, 4).Draw(t, "restart") == 4 {
			b.writer.close()
			b.open()
		}
	}
}

// shuffled has the events in any order, some of them twice.
func shuffled(t *rapid.T, events []schema.Event) []bus.Outgoing {
	repeats := rapid.SliceOfN(rapid.SampledFrom(events), 0, 8).Draw(t, "repeats")
	return each(rapid.Permutation(slices.Concat(events, repeats)).Draw(t, "order"), tables.Message)
}

// reviseSome gives events new verdicts, and returns the messages that say so, in any order.
func reviseSome(t *rapid.T, events []schema.Event) (messages []bus.Outgoing) {
	for range rapid.IntRange(0, 5).Draw(t, "revisions") {
		e := &events[rapid.IntRange(0, len(events)-1).Draw(t, "revised")]
		if e.Kind != schema.KindFailure && e.Kind != schema.KindNoise {
			continue
		}
		e.Revision++
		if e.Kind, e.Code = schema.KindFailure, rapid.SampledFrom([]schema.Code{"", missing, exited}).Draw(t, "verdict"); e.Code == "" {
			e.Kind = schema.KindNoise
		}
		messages = append(messages, bus.Outgoing{Subject: bus.Reclassified.Subject(e.Proxy, e.Server), Data: e.AppendJSON(nil)})
	}
	return rapid.Permutation(messages).Draw(t, "order of revisions")
}

func (b *bench) wantModel(t *rapid.T, events []schema.Event) {
	for _, name := range modelServers {
		own := slices.DeleteFunc(slices.Clone(events), func(e schema.Event) bool { return e.Server != name })
		if len(own) == 0 {
			continue
		}
		m, s := modelOf(own), must(b.store.Servers(t.Context(), Filter{Server: name}))[0]
		want(t, fmt.Sprint([]any{m.status, m.active.Code, m.active.Evidence, m.since, m.lastOK, m.failures}),
			[]any{s.Status, s.Code, s.Evidence, s.Since, s.LastSuccess, s.Failures})
		slices.Reverse(m.incidents)
		want(t, fmt.Sprint(each(m.incidents, describe)), each(must(b.store.Incidents(t.Context(), Filter{Server: name})), describe))
	}
}

// wantHours holds the counts by server and hour against the events themselves.
func (b *bench) wantHours(t *rapid.T) {
	must(read(t.Context(), b.store, func(r *reading) bool {
		for _, id := range r.numbers("SELECT id FROM servers") {
			sc, counted := scope{member: make([]byte, id)}, map[run]bool{}
			sc.member[id-1] = 1
			r.countServerHours(sc, 0, func(failures run) {
				if failures.count != 0 {
					counted[failures] = true
				}
			})
			var failures run
			for range r.query("SELECT class, count(*), time / ?1 * ?1 FROM events WHERE server = ?2 AND class > ?3 GROUP BY 1, 3", hour, id, classRemoved).
				each(&failures.class, &failures.count, &failures.time) {
				want(t, "true", counted[failures])
				delete(counted, failures)
			}
			want(t, "map[]", counted)
		}
		return true
	}))
}

// A field that is added to a connection or to a fix step must be packed too.
func TestTheListingKeepsAConnectionAndItsFixStepsWhole(t *testing.T) {
	twoBenches(t, func(t *rapid.T, b, _ *bench) {
		sent := failure("git", 1, missing)
		sent.Connection, sent.FixSteps = rapid.Make[*schema.ConnectionDetail]().Draw(t, "connection"), rapid.Make[[]schema.FixStep]().Draw(t, "steps")
		b.feed(t, tables.Message(sent))
		stored, listed := must(b.store.Events(t.Context(), Filter{}))[0], must(b.store.Servers(t.Context(), Filter{}))[0]
		want(t, string(must(json.Marshal([]any{stored.Connection, stored.FixSteps}))), string(must(json.Marshal([]any{listed.Connection, listed.FixSteps}))))
	})
}

func wantSameTables(t *rapid.T, a, b *bench) {
	a.wantHours(t)
	if diff := must(tables.Diff(t.Context(), a.store, b.store)); diff != "" {
		t.Fatal(diff)
	}
}

func twoBenches(t *testing.T, check func(t *rapid.T, first, second *bench)) {
	t.Parallel()
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		first, second := newBench(filepath.Join(dir, "first.db")), newBench(filepath.Join(dir, "second.db"))
		defer first.close()
		defer second.close()
		check(t, first, second)
	})
}

func TestOrderAndRepeatsDoNotChangeTheTables(t *testing.T) {
	twoBenches(t, func(t *rapid.T, first, second *bench) {
		events := genEvents(t)
		first.feed(t, shuffled(t, events)...)
		first.wantModel(t, events)
		again := shuffled(t, events)
		revisions := reviseSome(t, events)
		first.feed(t, revisions...)
		first.wantModel(t, events)
		second.feed(t, slices.Concat(again, revisions, revisions, again)...)
		wantSameTables(t, first, second)
	})
}

// lasting is what retention must never change.
func (b *bench) lasting(ctx context.Context) string {
	open := slices.DeleteFunc(must(b.store.Incidents(ctx, Filter{})), func(in view.Incident) bool { return !in.End.IsZero() })
	return string(must(json.Marshal([]any{must(b.store.Servers(ctx, Filter{})), must(b.store.Codes(ctx, Filter{})), each(open, describe)})))
}

// trim logs a checkpoint of one server, and purges the log as Trim does.
func (b *bench) trim(t *rapid.T) {
	name := view.Name{Proxy: "edge", Server: rapid.SampledFrom(modelServers).Draw(t, "trimmed")}
	through := rapid.Int64Range(1, b.writer.position).Draw(t, "through")
	var repeats []int64
	c := must(read(t.Context(), b.store, func(r *reading) *checkpoint {
		id := r.number("SELECT id FROM servers WHERE name = ?", name.Server)
		through = max(through, r.number("SELECT through FROM checkpoints WHERE server = ?", id))
		repeats = r.numbers("SELECT seq FROM repeats WHERE server = ? AND original <= ?", id, through)
		return r.makeCheckpoint(id, through)
	}))
	b.log = slices.DeleteFunc(b.log, func(m bus.Message) bool {
		owned := decodeAll([]bus.Message{m})[0].owner == name
		return owned && (int64(m.Seq) <= through || bus.Checkpoint.Holds(m.Subject)) || slices.Contains(repeats, int64(m.Seq))
	})
	b.feed(t, bus.Outgoing{Subject: checkpointSubject(name), Data: must(json.Marshal(c))})
}

func TestTrimmingKeepsTheStateAndEqualsARebuild(t *testing.T) {
	twoBenches(t, func(t *rapid.T, live, rebuilt *bench) {
		for part := range slices.Chunk(genEvents(t), rapid.IntRange(4, 40).Draw(t, "part")) {
			live.feed(t, shuffled(t, part)...)
			live.feed(t, reviseSome(t, part)...)
			before := live.lasting(t.Context())
			live.trim(t)
			want(t, before, live.lasting(t.Context()))
		}
		rebuilt.replay(live.log)
		wantSameTables(t, live, rebuilt)
	})
}
