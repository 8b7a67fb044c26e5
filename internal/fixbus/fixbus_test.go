package fixbus

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

var request = bus.FixAsked{ID: "r1", Proxy: "edge", Server: "search", Asker: "test", FixerKey: "k", Mode: "execute"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func watch(t *testing.T, w *Watcher) {
	t.Helper()
	done := make(chan error)
	go func() { done <- w.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func awaitResult(t *testing.T, b *bus.Bus, asked bus.FixAsked) (ended bus.FixEnded) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended, _, err := findResult(ctx, b, asked, bus.From{})
	if err != nil {
		t.Fatal(err)
	}
	return ended
}

func TestParseRequest(t *testing.T) {
	asked, ok := ParseRequest("mcpx.fix.request.a%2Fb.s.me", []byte(`{"id":"1","proxy":"x","server":"y","asker":"z"}`))
	if !ok || asked.Proxy != "a/b" || asked.Server != "s" || asked.Asker != "me" {
		t.Errorf("the subject must say who speaks; got %+v", asked)
	}
	for _, c := range [][2]string{
		{"mcpx.fix.request.p.s.me", `{"stream":"MCPX_RAW","seq":3}`},
		{"mcpx.fix.request.p.s.me", `{"id":"1","v":99}`},
		{"mcpx.fix.request.p.s.me", `{"id":"` + strings.Repeat("x", 600) + `"}`},
		{"mcpx.fix.request.p.s.me", `{`},
		{"mcpx.fix.request.p.s", `{"id":"1"}`},
	} {
		if _, ok := ParseRequest(c[0], []byte(c[1])); ok {
			t.Errorf("took %.60q for a request", c)
		}
	}
}

func TestAnAskerEndsItsUnclaimedRequestForGood(t *testing.T) {
	t.Parallel()
	b := testrig.Bus(t)
	if ended := must(Ask(t.Context(), b, request)); ended.Outcome != blocked || !strings.Contains(ended.FailureMsg, "no host") {
		t.Errorf("got %+v", ended)
	}
	if must(TryClaim(t.Context(), b, request)) != nil {
		t.Error("a late host could claim it")
	}
}

func TestTheWatcherEndsARequestFromBeforeItsStart(t *testing.T) {
	t.Parallel()
	b := testrig.Bus(t)
	must(publishRequest(t.Context(), b, request))
	watch(t, &Watcher{Bus: b})
	if ended := awaitResult(t, b, request); ended.Outcome != blocked || ended.Asker != "test" {
		t.Errorf("got %+v", ended)
	}
}

func TestTheWatcherFillsInTheActiveCode(t *testing.T) {
	t.Parallel()
	b := testrig.Bus(t)
	watch(t, &Watcher{Bus: b, ActiveCode: func(_ context.Context, _, server string) (schema.Code, error) {
		return map[string]schema.Code{"broken": schema.HTTPNotFound}[server], nil
	}})
	for _, server := range []string{"broken", "sound"} {
		must(b.Publish(t.Context(), bus.FixRequest.Subject("edge", server, "bare"), map[string]string{"id": server}))
	}

	if ended := awaitResult(t, b, bus.FixAsked{ID: "sound", Proxy: "edge", Server: "sound"}); ended.Outcome != blocked {
		t.Errorf("got %+v", ended)
	}
	testrig.Eventually(t, "the request to be repeated with its code", func() bool {
		last, _, _ := b.Last(t.Context(), bus.EventStream, bus.FixRequest.Subject("edge", "broken", "bare"))
		asked, _ := ParseRequest(last.Subject, last.Data)
		return asked.ID == "broken" && asked.Code == schema.HTTPNotFound
	})
}

func TestAClaimedRequestEndsOnlyOnceItsHostFallsSilent(t *testing.T) {
	t.Parallel()
	ctx, b := t.Context(), testrig.Bus(t)
	claim := must(ClaimAndPublish(ctx, b, request))
	open := &pending{FixAsked: request}
	now := time.Now()
	must(open.mind(ctx, b, now))
	testrig.Eventually(t, "a renewal", func() bool {
		last, _, _ := b.Last(ctx, bus.ControlStream, claimSubject(request))
		return last.Seq > open.claimSeq
	})
	claim.stopRenewing()

	if must(open.mind(ctx, b, now.Add(time.Hour))) {
		t.Fatal("ended a request whose claim had been renewed")
	}
	open.claimSeq = 0 // a renewal may have been under way
	testrig.Eventually(t, "the claim to go stale", func() bool {
		now = now.Add(staleAfter)
		return must(open.mind(ctx, b, now))
	})
	if ended := must(Result(ctx, b, request)); ended.Outcome != failed {
		t.Errorf("got %+v", ended)
	}
}

func TestARepeatOfAnEndedRequestGetsNoSecondResult(t *testing.T) {
	t.Parallel()
	ctx, b := t.Context(), testrig.Bus(t)
	if err := Answer(ctx, b, Ending(request, "success", "")); err != nil {
		t.Fatal(err)
	}
	repeat := &pending{FixAsked: request, seq: must(publishRequest(ctx, b, request))}
	if !must(repeat.mind(ctx, b, time.Now())) || must(b.Info(ctx, bus.EventStream)).LastSeq != repeat.seq {
		t.Error("the repeat was not dropped in silence")
	}
}

func TestARequestWithoutAnIDIsToldSo(t *testing.T) {
	t.Parallel()
	b := testrig.Bus(t)
	watch(t, &Watcher{Bus: b})
	seq := must(b.Publish(t.Context(), bus.FixRequest.Subject("edge", "search", "me"), map[string]string{"mode": "execute"}))
	ended := awaitResult(t, b, bus.FixAsked{ID: fmt.Sprint("no-id-", seq), Proxy: "edge", Server: "search"})
	if ended.Outcome != blocked || !strings.Contains(ended.FailureMsg, `no "id"`) {
		t.Errorf("got %+v", ended)
	}
}
