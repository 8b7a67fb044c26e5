package api_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/api"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

type description struct {
	Paths      map[string]map[string]json.RawMessage
	Components struct{ Schemas map[string]*jsonschema.Schema }
}

type operation struct {
	Security   *[]any
	Parameters []struct {
		Ref      string `json:"$ref"`
		Name, In string
	}
	Responses map[string]struct {
		Content map[string]struct{ Schema *jsonschema.Schema }
	}
}

// describe reads the served file, with its references rewritten for a JSON Schema validator.
func (r *rig) describe() (d description, operations map[string]operation) {
	var tree any
	text := r.get("/api/v1/openapi.yaml").want(http.StatusOK).body
	testrig.Must(r.t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "#/components/schemas/", "#/$defs/")), &tree))
	asJSON, err := json.Marshal(tree)
	testrig.Must(r.t, err)
	testrig.Must(r.t, json.Unmarshal(asJSON, &d))
	operations = map[string]operation{}
	for path, methods := range d.Paths {
		delete(methods, "parameters")
		for method, text := range methods {
			var op operation
			testrig.Must(r.t, json.Unmarshal(text, &op))
			operations[strings.ToUpper(method)+" "+path] = op
		}
	}
	return d, operations
}

func TestOpenAPIHasEachRouteAndParameter(t *testing.T) {
	r := start(t)
	_, operations := r.describe()
	routes := api.New(r.config()).Routes()
	if described, served := slices.Sorted(maps.Keys(operations)), slices.Sorted(maps.Keys(routes)); !slices.Equal(described, served) {
		t.Fatalf("described %q\nserved    %q", described, served)
	}
	for route, op := range operations {
		var described []string
		for _, parameter := range op.Parameters {
			if parameter.Ref != "" {
				described = append(described, path.Base(parameter.Ref))
			} else if parameter.In == "query" {
				described = append(described, parameter.Name)
			}
		}
		if !slices.Equal(described, routes[route]) {
			t.Errorf("%s is described with %q, and takes %q", route, described, routes[route])
		}
		method, path, _ := strings.Cut(route, " ")
		if open := r.with("").send(method, path, nil).status == http.StatusOK; open != (op.Security != nil) {
			t.Errorf("%s: open is %t, and is described otherwise", route, open)
		}
	}
}

func TestOpenAPIHasEachField(t *testing.T) {
	d, _ := start(t).describe()
	for name, row := range map[string]any{
		"Server": view.Server{}, "Event": view.Event{}, "Incident": view.Incident{}, "Fix": view.Fix{}, "FixerRate": view.FixerRate{},
		"CodeCount": view.CodeCount{}, "Shape": view.Shape{}, "Outage": view.Outage{}, "Reliability": view.Reliability{},
		"TrendPoint": view.TrendPoint{}, "Proxy": view.Proxy{}, "Totals": view.Totals{}, "Health": view.Health{},
		"Rejected": schema.Rejected{}, "StateChange": schema.StateChange{}, "CatalogEntry": schema.CatalogEntry{},
		"FixStep": schema.FixStep{}, "Connection": api.ConnectionRow{}, "Mute": bus.Muted{}, "Healing": bus.HealingStep{},
	} {
		var fields []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(row)) {
			if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag != "" && tag != "-" {
				fields = append(fields, tag)
			}
		}
		slices.Sort(fields)
		if described := slices.Sorted(maps.Keys(d.Components.Schemas[name].Properties)); !slices.Equal(described, fields) {
			t.Errorf("openapi.yaml gives %s the fields\n%q, and it has\n%q", name, described, fields)
		}
	}
}

func TestAnswersMatchOpenAPI(t *testing.T) {
	r := start(t)
	r.host(func(fixer.FixRequest) {})
	_, err := r.Bus.Publish(t.Context(), bus.Heartbeat.Subject("edge"), bus.Beat{ID: "1", Proxy: "edge", IntervalMS: 60_000})
	testrig.Must(t, err)
	answers := []answer{r.post(events, strings.Join([]string{
		failure("edge", "files"), failure("edge", "git"), failure("edge", "notes"), "not json",
		`{"proxy":"edge","server":"odd","message":"the frobnicator is sulking"}`,
		`{"proxy":"edge","server":"search","kind":"ok","connection":{"name":"search","health":{"reachable":true}}}`,
	}, "\n")).want(http.StatusAccepted)}
	r.settle()
	answers = append(answers,
		r.post(fixPath, fixOf("files", `,"mode":"execute"`)).want(http.StatusOK),
		r.post("/api/v1/mutes", `{"server":"git","for":"1h"}`).want(http.StatusAccepted))
	r.settle()
	testrig.Eventually(t, "the heartbeat", func() bool { return len(rows[view.Proxy](r, "/api/v1/proxies")) > 0 })

	d, operations := r.describe()
	for route, op := range operations {
		if path, isGet := strings.CutPrefix(route, "GET "); isGet && op.Responses["200"].Content["application/json"].Schema != nil {
			answers = append(answers, r.get(path).want(http.StatusOK))
		}
	}
	for _, a := range answers {
		described := operations[a.what].Responses[strconv.Itoa(a.status)].Content["application/json"].Schema
		described.Defs = d.Components.Schemas
		resolved, err := described.Resolve(nil)
		testrig.Must(t, err)
		if err := resolved.Validate(decoded[any](a)); err != nil || strings.HasPrefix(a.body, "[]") {
			t.Errorf("%s has no rows, or others than described: %v", a.what, err)
		}
	}
}
