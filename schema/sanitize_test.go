package schema_test

import (
	"bytes"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/schema"
)

func TestSanitizedReachesEveryTextFieldAndLeavesItsInputAlone(t *testing.T) {
	const text = "password=" + "q7w8e9r0"
	drawn := events(rapid.Just(text))
	for seed := range 200 {
		event := drawn.Example(seed)
		before := event.AppendJSON(nil)
		clean := event.Sanitized()
		if clean.ID != event.ID || clean.Proxy != event.Proxy || clean.Server != event.Server {
			t.Fatalf("a name changed: %+v", clean)
		}
		clean.ID, clean.Proxy, clean.Server = "", "", ""
		if got := clean.AppendJSON(nil); bytes.Contains(got, []byte(text)) {
			t.Fatalf("a secret is left: %s", got)
		}
		if !bytes.Equal(event.AppendJSON(nil), before) {
			t.Fatalf("the caller's event changed: %+v", event)
		}
	}
}

func TestSanitizedRedactsBeforeItCuts(t *testing.T) {
	// The cut falls between the name and the end of its value.
	secret := strings.Repeat("s3", schema.MaxFieldBytes/4+100)
	message := "head\xff " + strings.Repeat("é ", schema.MaxFieldBytes) + "token=" + secret + " tail"
	got := schema.Event{Message: message}.Sanitized().Message
	if len(got) > schema.MaxFieldBytes || !utf8.ValidString(got) || !strings.Contains(got, "bytes truncated") ||
		!strings.HasPrefix(got, "head\ufffd ") || !strings.HasSuffix(got, "token=[REDACTED] tail") {
		t.Errorf("%d bytes: %.20q … %q", len(got), got, got[len(got)-30:])
	}
}

func TestSanitizedMasksLabelsByTheirKey(t *testing.T) {
	got := schema.Event{Labels: map[string]string{
		"apiKey": "abc", "db.password": "abc", "TOKEN": "not set", "region": "abc", "token_url": "abc",
	}}.Sanitized().Labels
	want := map[string]string{
		"apiKey": "[REDACTED]", "db.password": "[REDACTED]", "TOKEN": "not set", "region": "abc", "token_url": "abc",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestTheLargestSanitizedEventFits(t *testing.T) {
	long, name := strings.Repeat("\x00", 2*schema.MaxFieldBytes), strings.Repeat("\x00", schema.MaxNameBytes)
	event := schema.Event{
		ID: name, Proxy: name, Server: name, Transport: long, Phase: long, Message: long, Stderr: long, Signal: long,
		Errno: long, Code: schema.Code(long), Client: long, Labels: map[string]string{},
		Connection: &schema.ConnectionDetail{Name: long, Description: long, CatalogID: long, Health: &schema.ConnectionHealth{LastError: long}},
		Verdict:    schema.Verdict{Cause: long, Evidence: long, Rule: long},
	}
	for i := range 2000 {
		event.Labels[strconv.Itoa(i)] = name
		event.FixSteps = append(event.FixSteps, schema.FixStep{Label: name, Command: name})
	}
	clean := event.Sanitized()
	if _, err := schema.ParseEvent(clean.AppendJSON(nil)); err != nil {
		t.Error(err)
	}
	if dropped := clean.Labels["mcpx_labels_dropped"]; dropped != strconv.Itoa(2001-len(clean.Labels)) {
		t.Errorf("%d labels are left, and %q are said to be dropped", len(clean.Labels), dropped)
	}
	if !reflect.DeepEqual(clean.Sanitized(), clean) {
		t.Error("a second call changed the event")
	}
}

func TestSanitizedIsIdempotent(t *testing.T) {
	long := rapid.Map(trickyText(), func(s string) string { return strings.Repeat(s+" ", 20) })
	drawn := events(rapid.OneOf(trickyText(), long))
	for seed := range 500 {
		once := drawn.Example(seed).Sanitized()
		if twice := once.Sanitized(); !reflect.DeepEqual(once, twice) {
			t.Fatalf(" once: %+v\ntwice: %+v", once, twice)
		}
	}
}
