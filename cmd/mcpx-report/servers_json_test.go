package main

import (
	"encoding/json"
	"errors"
	"flag"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() {
	_ = flag.Set("rapid.seed", "7") // the same cases in every run
	_ = flag.Set("rapid.nofailfile", "true")
}

// The rows are drawn by reflection, so a field that encodeServer lacks is noticed.
func TestEncodeServerAgreesWithEncodingJSON(t *testing.T) {
	times := rapid.Map(rapid.Int64Range(1, 1<<62), func(n int64) any { return time.Unix(0, n).UTC() })
	config := rapid.MakeConfig{
		Types:  map[reflect.Type]*rapid.Generator[any]{reflect.TypeFor[time.Time](): rapid.OneOf(times, rapid.Just[any](time.Time{}))},
		Fields: map[reflect.Type]map[string]*rapid.Generator[any]{reflect.TypeFor[schema.DiagnosticError](): {"DetectedAt": times}},
	}
	rapid.Check(t, func(t *rapid.T) {
		server := rapid.MakeCustom[view.Server](config).Draw(t, "server")
		decoded := func(encoded []byte, err error) (value any) {
			if err := errors.Join(err, json.Unmarshal(encoded, &value)); err != nil {
				t.Fatal(err)
			}
			return value
		}
		var o render.Object
		encodeServer(&o, &server)
		if got, want := decoded(o.JSON, o.Err), decoded(json.Marshal(server)); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %v\nwant %v", got, want)
		}
	})
}
