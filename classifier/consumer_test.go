package classifier_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

// classified runs the stage over all that the raw stream holds, and returns what it published.
func classified(t *testing.T, b *bus.Bus, raw ...bus.Outgoing) []bus.Message {
	t.Helper()
	testrig.Must(t, b.PublishAll(t.Context(), raw))
	ctx, cancel := context.WithCancel(t.Context())
	var stage sync.WaitGroup
	defer stage.Wait()
	defer cancel()
	stage.Go(func() { _ = classifier.Default().Consume(ctx, b) })
	testrig.Eventually(t, "the classifier", func() bool {
		progress, err := b.Progress(ctx, bus.RawStream, bus.ClassifierConsumer)
		return err == nil && progress.Done >= uint64(len(raw))
	})
	return testrig.Stored(t, b, bus.EventStream)
}

func TestBadInputIsRejectedAndStallsNothing(t *testing.T) {
	secret := "ghp_" + strings.Repeat("a1B2", 9)
	bad := []struct{ subject, body, reason string }{
		{"mcpx.raw.p.s", `{"message":"` + secret, "JSON"},
		{"mcpx.raw.p.s", "", ""},
		{"mcpx.raw.p.s", "{\"message\":\"\xff\"}", "UTF-8"},
		{"mcpx.raw.p.s", `{"message":"` + strings.Repeat("x", 3<<20) + `"}`, "MiB"},
		{"mcpx.raw.p.s", `{"v":2}`, "version 2"},
		{"mcpx.raw.p", `{"server":"s"}`, "takes 2 names"},
		{"mcpx.raw.p.s.t", `{}`, "takes 2 names"},
		{"mcpx.raw.p.100%", `{}`, "hex"},
		{"mcpx.raw.p." + strings.Repeat("s", 513), `{}`, "512"},
		{"mcpx.batch.p", `{"message":"whose?"}`, `no "server"`},
		{"mcpx.raw.p.s", `{"stream":"MCPX_RAW","seq":3}`, "reply"},
		{"mcpx.raw.p.s", `{"type":"io.nats.jetstream.api.v1.account_info_response"}`, "reply"},
	}
	var raw []bus.Outgoing
	for _, one := range bad {
		raw = append(raw, bus.Outgoing{Subject: one.subject, Data: []byte(one.body)})
	}
	got := classified(t, testrig.Bus(t), append(raw, bus.Outgoing{Subject: "mcpx.raw.p.s", Data: []byte(`{}`)})...)
	if len(got) != len(bad)+1 || !strings.Contains(got[len(bad)].Subject, string(schema.UnknownUnclassified)) {
		t.Fatalf("got %d messages; want a rejection for each, and then a verdict", len(got))
	}
	for i, one := range bad {
		var rejected schema.Rejected
		testrig.Must(t, json.Unmarshal(got[i].Data, &rejected))
		if got[i].Subject != "mcpx.rejected.p" || !strings.Contains(rejected.Reason, one.reason) || strings.Contains(rejected.Start, secret) {
			t.Errorf("%.40s %.40q: got %s %+v", one.subject, one.body, got[i].Subject, rejected)
		}
	}
}

func TestTheSubjectAndTheLogDecideWhatABodyCannot(t *testing.T) {
	secret := "ghp_" + strings.Repeat("a1B2", 9)
	got := classified(t, testrig.Bus(t),
		bus.Outgoing{Subject: "mcpx.raw.a%2Eb.s", Data: []byte(`{"proxy":"x","server":"y","time":"2200-01-01T00:00:00Z",
			"message":"spawn npx ENOENT","stderr":"` + secret + `","cause":"made up","revision":9}`)},
		bus.Outgoing{Subject: "mcpx.batch.p", Data: []byte("{\"server\":\"s\",\"kind\":\"ok\",\"proxy\":\"x\"}\n\nbroken\n{\"server\":\"s\",\"kind\":\"removed\"}")},
	)
	var subjects []string
	ids := map[string]bool{}
	for _, message := range got {
		event, err := schema.ParseEvent(message.Data)
		testrig.Must(t, err)
		if event.Time.After(time.Now()) || event.Cause == "made up" || event.Revision != 0 || event.Proxy == "x" || strings.Contains(event.Stderr, secret) {
			t.Errorf("got %+v", event)
		}
		subjects, ids[event.ID] = append(subjects, message.Subject), true
	}
	want := "mcpx.code.STDIO.MCPX_STDIO_SPAWN_ENOENT.a%2Eb.s mcpx.seen.p.s mcpx.rejected.p mcpx.seen.p.s"
	if strings.Join(subjects, " ") != want || len(ids) != 4 {
		t.Errorf("got %v with the ids %v", subjects, ids)
	}
}

func TestABatchOfVeryManyLinesIsPublishedInPartsAndInOrder(t *testing.T) {
	const lines = 20_000
	batch := bus.Outgoing{Subject: "mcpx.batch.p", Data: []byte(strings.Repeat(`{"server":"s","kind":"ok"}`+"\n", lines))}
	got, last := classified(t, testrig.Bus(t), batch), ""
	for _, message := range got {
		event, err := schema.ParseEvent(message.Data)
		if err != nil || event.ID <= last {
			t.Fatalf("%s came after %s: %v", message.Data, last, err)
		}
		last = event.ID
	}
	if len(got) != lines {
		t.Fatalf("got %d events of %d", len(got), lines)
	}
}
