package schema_test

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

func loadSchema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	data, err := os.ReadFile("json/" + name + ".schema.json")
	var loaded jsonschema.Schema
	if err == nil {
		err = json.Unmarshal(data, &loaded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &loaded
}

func TestJSONSchemasMatchTheGoTypes(t *testing.T) {
	for name, message := range map[string]any{
		"event": schema.Event{}, "classified-event": schema.Event{}, "state-change": schema.StateChange{},
		"rejected": schema.Rejected{}, "fix-request": bus.FixAsked{}, "fix-result": bus.FixEnded{},
	} {
		compareWithType(t, name, loadSchema(t, name), reflect.TypeOf(message))
	}
}

func compareWithType(t *testing.T, path string, described *jsonschema.Schema, goType reflect.Type) {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	want := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
		reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[goType.Kind()]
	if goType == reflect.TypeFor[time.Time]() {
		want = "string"
	}
	switch {
	case described.Type != want && !slices.Contains(described.Types, want):
		t.Errorf("%s has type %q, and in Go %s", path, described.Type, goType)
	case want == "array":
		compareWithType(t, path+"[]", described.Items, goType.Elem())
	case want == "object" && goType.Kind() == reflect.Struct:
		left := maps.Clone(described.Properties)
		for _, field := range reflect.VisibleFields(goType) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if inVerdict := len(field.Index) > 1; field.Anonymous || inVerdict && path == "event" {
				continue
			}
			if property := left[name]; property == nil {
				t.Errorf("%s lacks %s", path, name)
			} else {
				compareWithType(t, path+"."+name, property, field.Type)
			}
			delete(left, name)
		}
		for name := range left {
			t.Errorf("%s.%s is not in the Go type", path, name)
		}
	}
}

func TestJSONSchemasJudgeMessages(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		schema  string
		message any
		valid   bool
	}{
		{"event", raw, true},
		{"event", map[string]any{"server": "a", "time": 1893553445, "extra": 1}, true},
		{"event", schema.Event{Message: "no server"}, false},
		{"event", schema.Event{Server: "a", Kind: "warning"}, false},
		{"classified-event", classified, true},
		{"classified-event", schema.Event{ID: "1", Time: now, Proxy: "p", Server: "a", Kind: schema.KindNoise}, true},
		{"state-change", schema.StateChange{Status: schema.StatusNeedsUser, Previous: schema.StatusUnknown}, true},
		{"state-change", schema.StateChange{Status: "down", Previous: schema.StatusUnknown}, false},
		{"rejected", schema.Rejected{}, true},
		{"fix-request", bus.FixAsked{ID: "1"}, true},
		{"fix-result", bus.FixEnded{Mode: "execute", Outcome: "blocked"}, true},
	} {
		resolved, err := loadSchema(t, c.schema).Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := json.Marshal(c.message)
		var instance any
		_ = json.Unmarshal(data, &instance)
		if err := resolved.Validate(instance); (err == nil) != c.valid {
			t.Errorf("%s on %s: %v", c.schema, data, err)
		}
	}
}
