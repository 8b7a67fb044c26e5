package watch_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/watch"
	"github.com/mcpx-diag/mcpx/schema"
)

var errEnough = errors.New("enough")

func TestFailuresAreFilteredAndComeOnce(t *testing.T) {
	b := testrig.Bus(t)
	publish := func(id, server string, code schema.Code) {
		_, err := b.Publish(t.Context(), schema.CodeSubject(code, "host/client", server), schema.Event{ID: id, Server: "forged"})
		testrig.Must(t, err)
	}
	publish("old", "a.b/c", schema.HTTPUnauth)
	ready := func() {
		publish("new", "a.b/c", schema.HTTPUnauth)
		publish("new", "a.b/c", schema.HTTPUnauth)
		publish("docker", "a.b/c", schema.DockerDaemonDown)
		publish("other", "z[1]", schema.HTTPNotFound)
		publish("end", "a.b/c", schema.HTTPUnauth)
		publish("end2", "z[1]", schema.HTTPNotFound)
	}
	for _, c := range []struct {
		watch watch.Watch
		want  string
	}{
		{watch.Watch{Filter: watch.Filter{Code: "http_*", Server: "a*", Proxy: "host*"}}, "new end"},
		{watch.Watch{Filter: watch.Filter{Code: "401"}, Since: time.Now().Add(-time.Hour)}, "old new end"},
		{watch.Watch{Filter: watch.Filter{Server: "z[1]"}}, "other end2"},
	} {
		w, err := c.watch.Checked()
		testrig.Must(t, err)
		w.Ready = ready
		var ids []string
		err = w.Failures(t.Context(), b, func(event schema.Event) error {
			if ids = append(ids, event.ID); strings.HasPrefix(event.ID, "end") || event.Server == "forged" {
				return errEnough
			}
			return nil
		})
		if got := strings.Join(ids, " "); got != c.want || !errors.Is(err, errEnough) {
			t.Errorf("%+v: got %s, %v", c.watch.Filter, got, err)
		}
	}
}

func TestARecoveryFollowsTheTroubleThatMatched(t *testing.T) {
	b := testrig.Bus(t)
	publish := func(server string, code schema.Code) {
		change := schema.StateChange{ID: bus.NewID(), Status: schema.StatusFailing, Previous: schema.StatusFailing, Code: code}
		if code == "" {
			change.Status = schema.StatusHealthy
		}
		_, err := b.Publish(t.Context(), schema.StateSubject(change.Status, "p", server), change)
		testrig.Must(t, err)
	}
	w := watch.Watch{Filter: watch.Filter{Code: "MCPX_HTTP_*"}, Ready: func() {
		publish("web", schema.HTTPUnauth)
		publish("web", schema.NetworkOffline)
		publish("box", schema.DockerDaemonDown)
		publish("box", "")
		publish("web", "")
		publish("unseen", "")
	}}
	var got []string
	_ = w.Changes(t.Context(), b, func(change schema.StateChange) error {
		if got = append(got, change.Server+":"+string(change.Status)); change.Server == "unseen" {
			return errEnough
		}
		return nil
	})
	if want := "web:failing web:healthy unseen:healthy"; strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

func TestWhatCanNeverWorkIsRefused(t *testing.T) {
	for _, w := range []watch.Watch{{Durable: "a.b"}, {Filter: watch.Filter{Code: "NOPE_*"}}, {Filter: watch.Filter{Code: "HTTP_418"}}} {
		if _, err := w.Checked(); err == nil {
			t.Errorf("%+v is accepted", w)
		}
	}
}
