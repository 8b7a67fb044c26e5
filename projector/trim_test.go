package projector

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

// everything expires all that has arrived.
var everything = Retention{MaxAge: time.Nanosecond}

func (r *rig) trim(limits Retention) {
	r.t.Helper()
	testrig.Must(r.t, Trim(r.t.Context(), r.bus, r.store, limits))
}

func (r *rig) subjectsInLog() []string {
	return slices.Sorted(slices.Values(each(testrig.Stored(r.t, r.bus, bus.EventStream), func(m bus.Message) string { return m.Subject })))
}

func (r *rig) countEvents(server string) int {
	return len(must(r.store.Events(r.t.Context(), Filter{Server: server})))
}

func TestTrimByAgeLeavesOnlyCheckpoints(t *testing.T) {
	r := newRig(t)
	r.project(failure("git", 1, expired), ok("git", 2), failure("git", 3, expired), failure("git", 4, missing), failure("git", 5, exited), ok("a.b", 1))
	r.note(bus.Mute.Subject("edge", "git"), bus.Muted{ID: "m"})
	r.note(bus.Healing.Subject("edge", "git"), bus.HealingStep{ID: "h", Phase: "gave_up"})
	r.note(bus.FixRequest.Subject("edge", "git", "ann"), bus.FixAsked{ID: "f", Mode: "execute"})
	r.note(bus.FixResult.Subject("edge", "git"), bus.FixEnded{ID: "f", Mode: "execute", FixerKey: "k", Outcome: "failed"})
	r.note(bus.Rejected.Subject("edge"), schema.Rejected{ID: "r", Reason: "no JSON"})
	r.note(bus.Seen.Subject("edge", "git"), "unreadable")
	r.note(bus.Mute.Subject("edge", "a.b"), bus.Muted{ID: "m", Off: true})
	lasting := func() string {
		totals := must(r.store.Totals(t.Context()))
		totals.Position = 0
		open := must(r.store.Incidents(t.Context(), Filter{Limit: 1}))
		return string(must(json.Marshal([]any{must(r.store.Servers(t.Context(), Filter{})), totals, must(r.store.FixerRates(t.Context(), Filter{})), each(open, describe)})))
	}
	before := lasting()

	r.trim(Retention{MaxAge: time.Hour, MaxBytes: 1 << 30})
	want(t, "13", len(r.subjectsInLog()))

	r.trim(everything)
	want(t, before, lasting())
	want(t, "[mcpx.checkpoint.edge mcpx.checkpoint.edge.a%2Eb mcpx.checkpoint.edge.git]", r.subjectsInLog())
	want(t, "2 0 [] []", r.countEvents("git"), r.countEvents("a.b"), must(r.store.Fixes(t.Context(), Filter{})), must(r.store.Rejected(t.Context(), Filter{})))
	r.wantSameAsRebuild()

	r.project(ok("git", 9))
	want(t, fmt.Sprint(at(3), at(9), 3, []schema.Code{expired, exited, missing}), describe(must(r.store.Incidents(t.Context(), Filter{}))[0]))
	r.trim(everything)
	want(t, "3 0 4", len(r.subjectsInLog()), r.countEvents("git"), r.server("git").Failures)
	r.wantSameAsRebuild()
	r.stop()
	want(t, "6", len(r.changes()))
}

func TestACrashLoopCannotPushOutOthers(t *testing.T) {
	r := newRig(t)
	const limit = 1 << 20
	for second := range 20 {
		r.publish(failure("quiet", second, expired))
	}
	for round := range 6 {
		var loop []schema.Event
		for i := range 500 {
			e := failure("loud", round*500+i, missing)
			e.Stderr = strings.Repeat("a line of output\n", 40)
			loop = append(loop, e)
		}
		r.project(loop...)
		r.trim(Retention{MaxBytes: limit})
		used := must(read(t.Context(), r.store, (*reading).usage)).databaseBytes + int64(must(r.bus.Info(t.Context(), bus.EventStream)).Bytes)
		if used > limit*11/10 {
			t.Fatalf("round %d leaves %d bytes", round, used)
		}
	}
	want(t, "20 3000 true", r.countEvents("quiet"), r.server("loud").Failures, r.server("loud").Since.Equal(at(0)))
	if left := r.countEvents("loud"); left < 100 || left > 1500 {
		t.Errorf("%d of the loud server's events are left", left)
	}
	r.wantSameAsRebuild()
}

func TestAStormOnManyServersIsCutAtTheLogsStart(t *testing.T) {
	r := newRig(t)
	const limit, servers, rounds, eventsEach = 1 << 20, 2 * singledOut, 8, 8
	r.project(failure("silent", 0, expired))
	for round := range rounds {
		var storm []schema.Event
		for i := range servers * eventsEach {
			e := failure(fmt.Sprint("loud-", i%servers), round*1000+i, missing)
			e.Stderr = strings.Repeat("a line of output\n", 40)
			storm = append(storm, e)
		}
		r.project(storm...)
		r.trim(Retention{MaxBytes: limit})
	}
	log := must(r.bus.Info(t.Context(), bus.EventStream))
	if log.Bytes > limit*12/10 || log.Messages != log.LastSeq-log.FirstSeq+1 {
		t.Errorf("want a log of about %d bytes, with no gaps: %+v", limit, log)
	}
	want(t, fmt.Sprintf("%d 1 %s", rounds*eventsEach, expired), r.server("loud-0").Failures, r.server("silent").Failures, r.server("silent").Code)
	r.wantSameAsRebuild()
}

func TestTheLogIsPurgedOnlyBehindTheSlowestProjector(t *testing.T) {
	r := newRig(t)
	r.project(failure("git", 1, missing), ok("git", 2))
	slow := logMark{ID: must(r.bus.Info(t.Context(), bus.EventStream)).ID, Position: 1}
	testrig.Must(t, writeMark(t.Context(), r.bus, positionSubject("slow"), slow))
	r.trim(everything)
	want(t, "3", len(r.subjectsInLog()))
	r.wantSameAsRebuild()

	slow.Position = 2
	testrig.Must(t, writeMark(t.Context(), r.bus, positionSubject("slow"), slow))
	r.trim(everything)
	want(t, "[mcpx.checkpoint.edge.git]", r.subjectsInLog())
}

func TestARepeatDoesNotOutliveItsOriginal(t *testing.T) {
	r := newRig(t)
	original := failure("git", 1, missing)
	original.Stderr = strings.Repeat("x", 4000)
	r.project(original, ok("git", 2), original)
	use := must(read(t.Context(), r.store, (*reading).usage))
	use.shares[0].keep-- // takes just the first message
	trim := trimming{bus: r.bus, store: r.store, logID: use.logID}
	testrig.Must(t, trim.logCheckpoints(t.Context(), use, 0, use.position))
	r.trim(Retention{}) // finishes what the interrupted one began
	want(t, "[mcpx.checkpoint.edge.git mcpx.seen.edge.git]", r.subjectsInLog())
	r.wantSameAsRebuild()
}

func TestWhatMayStillBeRepeatedIsNotTrimmed(t *testing.T) {
	r := newRig(t)
	recent := failure("git", 3, missing)
	r.project(failure("git", 1, missing), ok("git", 2), recent, ok("git", 4))
	r.trim(Retention{MaxAge: everything.MaxAge, Through: 2})
	r.project(recent)
	want(t, "2 2", r.countEvents("git"), r.server("git").Failures)
	r.wantSameAsRebuild()
}
