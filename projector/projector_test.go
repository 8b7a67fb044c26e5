package projector

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func outline(c schema.StateChange) string { return fmt.Sprint(c.Previous, ">", c.Status, ":", c.Code) }

func TestEveryChangeOfStateIsPublishedByTheEndOfARun(t *testing.T) {
	r := newRig(t)
	old := failure("git", 4, expired)
	old.Backfill = true
	r.project(seen("git", 0, schema.KindRegistered), failure("git", 1, missing), failure("git", 2, exited), ok("git", 3), old, seen("git", 5, schema.KindNoise))
	r.stop()
	changes := r.changes()
	want(t, "[unknown>failing:MCPX_STDIO_SPAWN_ENOENT failing>healthy: healthy>needs_user:MCPX_OAUTH_REFRESH_EXPIRED]", each(changes, outline))
	want(t, "[false false true]", each(changes, func(c schema.StateChange) bool { return c.Backfill }))
	want(t, "because of MCPX_STDIO_SPAWN_ENOENT true", changes[0].Cause, changes[0].Time.Equal(at(1)))
}

// fill sets every field that value reaches.
func fill(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		value.SetString("é " + value.Type().Name())
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(401)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0))
	case reflect.Map:
		value.Set(reflect.ValueOf(map[string]string{"team": "search", "empty": ""}))
	case reflect.Struct:
		for _, field := range value.Fields() {
			if field.CanSet() {
				fill(field)
			}
		}
	}
}

func TestEveryFieldOfAnEventComesBack(t *testing.T) {
	r := newRig(t)
	var e schema.Event
	fill(reflect.ValueOf(&e).Elem())
	e.V, e.Time, e.Kind, e.Code, e.Server, e.ExitCode = 1, at(0).Add(7), schema.KindFailure, missing, "a.b c/*>é", new(-9)
	e.Stderr = strings.Repeat("long output\n", 1000)
	r.project(e)
	if got := must(r.store.Events(t.Context(), Filter{})); !reflect.DeepEqual(got, []view.Event{{Event: e}}) {
		t.Errorf("got %+v", got)
	}
}

func TestAnIDIsUniqueWithinItsProxyAndTheFirstWins(t *testing.T) {
	r := newRig(t)
	first, repeat, elsewhere := failure("git", 1, missing), ok("other", 2), ok("git", 3)
	repeat.ID, elsewhere.ID, elsewhere.Proxy = first.ID, first.ID, "laptop"
	r.project(first, repeat, elsewhere)
	want(t, "[edge git failing laptop git healthy]", each(must(r.store.Servers(t.Context(), Filter{})), func(s view.Server) string {
		return fmt.Sprint(s.Proxy, " ", s.Server, " ", s.Status)
	}))
}

func TestBadMessagesStallNothingAndTheSubjectSaysWhose(t *testing.T) {
	r := newRig(t)
	var messages []bus.Outgoing
	for _, subject := range []string{"code.A.B.edge.x", "seen.edge.x", "rejected.edge", "reclassified.edge.x", "fix.request.edge.x.ann", "fix.result.edge.x", "mute.edge.x", "healing.edge.x", "checkpoint.edge.x"} {
		for _, body := range []string{"", "{", "\xff", `{"stream":"MCPX_RAW","seq":3}`, `{"v":99,"id":"1"}`} {
			messages = append(messages, bus.Outgoing{Subject: "mcpx." + subject, Data: []byte(body)})
		}
		messages = append(messages, bus.Outgoing{Subject: "mcpx." + subject + ".extra", Data: []byte(`{"id":"2","kind":"ok"}`)})
	}
	messages = append(messages,
		bus.Outgoing{Subject: "mcpx.checkpoint.edge.git", Data: []byte(`{"id":"3","through":99999}`)},
		bus.Outgoing{Subject: "mcpx.seen.edge.git", Data: []byte(`{"id":"4","kind":"ok","proxy":"forged","server":"forged","time":"2200-01-01T00:00:00Z"}`)})
	testrig.Must(t, r.bus.PublishAll(t.Context(), messages))
	r.settle()
	totals, git := must(r.store.Totals(t.Context())), r.server("git")
	want(t, "map[healthy:1] 0 [] edge true", totals.Servers, totals.Rejected, must(r.store.Fixes(t.Context(), Filter{})), git.Proxy, git.LastSuccess.Year() < 2200)
}

func TestTextFromOutsideIsRedactedAndBounded(t *testing.T) {
	r := newRig(t)
	secret := "hunter" + "2hunter2"
	text := "API_TOKEN=" + secret + " " + strings.Repeat("word ", 20_000)
	r.project(ok("git", 0))
	r.note(bus.FixResult.Subject("edge", "git"), bus.FixEnded{ID: "1", Outcome: "failed", Preview: text, FailureMsg: text, Changed: []string{text}, FixerKey: text})
	r.note(bus.Healing.Subject("edge", "git"), bus.HealingStep{ID: "1", Phase: "gave_up", LastError: text})
	fixes := must(r.store.Fixes(t.Context(), Filter{}))
	shown := must(json.Marshal([]any{fixes, r.server("git")}))
	want(t, "1 gave_up false true", len(fixes), r.server("git").Healing.Phase, bytes.Contains(shown, []byte(secret)), len(shown) < len(text))
}

func TestMutes(t *testing.T) {
	r := newRig(t)
	mute := func(server string, m bus.Muted) {
		m.ID = bus.NewID()
		r.note(bus.Mute.Subject("edge", server), m)
	}
	mute("forever", bus.Muted{Time: at(1)})
	mute("lapsed", bus.Muted{Time: at(1), Until: at(2)})
	mute("lifted", bus.Muted{Time: at(2), Off: true})
	mute("lifted", bus.Muted{Time: at(1)})
	mute("mended", bus.Muted{Time: at(1), UntilRecovered: true})
	want(t, "[]", must(r.store.Servers(t.Context(), Filter{})))
	r.project(failure("forever", 3, missing), failure("lapsed", 3, missing), failure("lifted", 3, missing), failure("mended", 3, missing), ok("mended", 4))
	want(t, "[true false false true false]", each(r.awaitChanges(5), func(c schema.StateChange) bool { return c.Muted }))
	want(t, "[true false false false]", each(must(r.store.Servers(t.Context(), Filter{})), func(s view.Server) bool { return s.Mute != nil }))
}

func TestAProxyIsStaleWhenItsHeartbeatsStop(t *testing.T) {
	r := newRig(t)
	for proxy, interval := range map[string]int64{"alive": time.Hour.Milliseconds(), "ended": 0, "silent": 1} {
		e := failure("git", 0, missing)
		e.Proxy = proxy
		r.project(e)
		r.note(bus.Heartbeat.Subject(proxy), bus.Beat{ID: "1", IntervalMS: interval})
	}
	testrig.Eventually(t, "the heartbeats", func() bool {
		return slices.Equal(each(must(r.store.Proxies(t.Context())), func(p view.Proxy) string { return p.State }), []string{"connected", "ended", "stale"})
	})
	want(t, "[false false true]", each(must(r.store.Servers(t.Context(), Filter{})), func(s view.Server) bool { return s.Stale }))
	want(t, "[false false true]", each(must(r.store.Incidents(t.Context(), Filter{})), func(in view.Incident) bool { return in.Stale }))
	want(t, "[false false true]", each(must(r.store.Reliability(t.Context(), Filter{})), func(m view.Reliability) bool { return m.Stale }))
	for _, e := range must(r.store.Events(t.Context(), Filter{})) {
		want(t, fmt.Sprint(e.Proxy == "silent"), e.Stale)
	}
	want(t, "1 1", must(r.store.Outages(t.Context(), Filter{}))[0].Stale, must(r.store.Totals(t.Context())).Stale)
}

func TestASecondProjectorTakesOverPublishing(t *testing.T) {
	first := newRig(t)
	first.project(failure("git", 1, missing))
	first.awaitChanges(1)
	second := rigOn(t, first.bus).start()
	second.settle()
	first.stop()
	second.project(ok("git", 2), failure("git", 3, missing))
	want(t, "[unknown>failing:MCPX_STDIO_SPAWN_ENOENT failing>healthy: healthy>failing:MCPX_STDIO_SPAWN_ENOENT]", each(second.awaitChanges(3), outline))
}

func TestALostDatabaseComesBackAndPublishesNothing(t *testing.T) {
	damage := func(from int64) func(*rig) {
		return func(r *rig) {
			file := must(os.OpenFile(r.path, os.O_WRONLY, 0))
			defer file.Close()
			must(file.WriteAt(bytes.Repeat([]byte("junk"), 8<<10), from))
		}
	}
	for name, c := range map[string]struct {
		lose  func(*rig)
		aside string
	}{
		"deleted":        {func(r *rig) { testrig.Must(r.t, os.Remove(r.path)) }, ""},
		"damaged header": {damage(0), ".corrupt"},
		"damaged pages":  {damage(16 << 10), ".corrupt"},
		"another log":    {func(r *rig) { r.tamper("UPDATE meta SET log = 'other'") }, ".old"},
		"ahead":          {func(r *rig) { r.tamper("UPDATE meta SET position = 1000") }, ".old"},
		"forked":         {func(r *rig) { r.tamper("UPDATE meta SET arrived = 1") }, ".old"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.project(failure("git", 1, missing), ok("git", 2), failure("git", 3, expired))
			r.stop()
			testrig.Must(t, r.store.Close())
			c.lose(r)
			// The stream drops a repeated id for a while, so listen to what is sent.
			sent := must(r.bus.Conn().SubscribeSync(bus.State.Under()))
			r.start().project(ok("news", 4))
			want(t, "mcpx.state.healthy.edge.news", must(sent.NextMsg(testrig.Patience)).Subject)
			want(t, "needs_user 2", r.server("git").Status, r.server("git").Failures)
			if file := must(os.Stat(r.path + c.aside)); runtime.GOOS != "windows" {
				want(t, "-rw-------", file.Mode())
			}
		})
	}
}

func (r *rig) tamper(statement string) {
	pool := must(openFile(r.path, "mode=rw&_busy_timeout=60000"))
	defer pool.Close()
	must(pool.Exec(statement))
}

func TestDamageFoundWhileRunningIsMended(t *testing.T) {
	r := newRig(t)
	r.project(failure("git", 1, missing), ok("git", 5))
	r.tamper("UPDATE incidents SET runs = x'7f'")
	r.project(failure("git", 2, missing))
	want(t, "[2]", each(must(r.store.Incidents(t.Context(), Filter{})), func(in view.Incident) int64 { return in.Failures }))
	must(os.Stat(r.path + ".corrupt"))
}

func TestAFailingWriteIsTriedUntilItWorks(t *testing.T) {
	r := newRig(t)
	r.project(ok("git", 1))
	r.tamper("CREATE TRIGGER no_room BEFORE INSERT ON states BEGIN SELECT raise(ROLLBACK, 'no room'); END")
	r.publish(failure("git", 2, missing))
	testrig.Eventually(t, "the problem to show", func() bool { return r.projector.Problem() != nil })
	want(t, "healthy", r.server("git").Status)
	r.tamper("DROP TRIGGER no_room")
	r.settle()
	want(t, "failing 1", r.server("git").Status, r.server("git").Failures)
	testrig.Eventually(t, "the problem to pass", func() bool { return r.projector.Problem() == nil })
}

func TestANewerDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	r := newRig(t)
	r.stop()
	r.tamper("PRAGMA user_version = 3")
	_, openErr := Open(t.Context(), r.path, r.bus, Options{})
	_, storeErr := OpenStore(r.path)
	for _, err := range []error{openErr, Rebuild(t.Context(), r.path, r.bus, Options{}), storeErr} {
		if err == nil || !strings.Contains(err.Error(), "upgrade mcpx") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRebuildBesideARunningProjector(t *testing.T) {
	r := newRig(t)
	for i := range 300 {
		r.publish(failure(fmt.Sprint("s", i%10), i, missing), ok(fmt.Sprint("s", i%10), i))
	}
	r.settle()
	r.tamper("DELETE FROM incidents")
	rebuilt, read := make(chan error), uint64(0)
	go func() {
		rebuilt <- Rebuild(t.Context(), r.path, r.bus, Options{Progress: func(done, _ uint64) { read = done }})
	}()
	late := 0
	for running := true; running; late++ {
		select {
		case err := <-rebuilt:
			testrig.Must(t, err)
			running = false
		default:
		}
		r.project(ok("late", late))
		want(t, "300", must(r.store.Totals(t.Context())).Failures[missing])
	}
	want(t, fmt.Sprint(300, late, true), len(must(r.store.Incidents(t.Context(), Filter{}))), len(must(r.store.Events(t.Context(), Filter{Server: "late"}))), read >= 600)
	r.stop()
	want(t, "601", len(r.changes()))
}
