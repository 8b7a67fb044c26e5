package main

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
)

// fill sets most of what v holds, so that a field added later is covered too.
func fill(t *testing.T, random *rand.Rand, v reflect.Value) {
	texts := []string{"plain", "a longer text with <&> in it", `it said "no"`, `C:\Program Files`, "two\nlines\x1b[2J", "del\x7fete", "\u202e\u2028é", "cut \xff\xc2"}
	switch {
	case random.IntN(4) == 0:
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(0, random.Int64()).UTC()))
	case v.Kind() == reflect.String:
		v.SetString(texts[random.IntN(len(texts))])
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(random.Int64N(1000))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, random, v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), random.IntN(3), 2))
		for i := range v.Len() {
			fill(t, random, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(t, random, v.Field(i))
		}
	default:
		t.Fatalf("cannot fill a %s", v.Type())
	}
}

func TestServerFieldsFollowTheTags(t *testing.T) {
	random, servers := rand.New(rand.NewPCG(1, 2)), make([]view.Server, 600)
	for i := range servers {
		fill(t, random, reflect.ValueOf(&servers[i]).Elem())
	}
	var got, want strings.Builder
	if err := render.WriteJSONList(&got, servers, serverFields); err != nil {
		t.Fatal(err)
	}
	if err := render.WriteJSON(&want, servers); err != nil {
		t.Fatal(err)
	}
	gotLines := strings.Split(got.String(), "\n")
	for i, line := range strings.Split(want.String(), "\n") {
		if gotLines[i] != line {
			t.Fatalf("line %d:\n got %s\nwant %s", i, gotLines[i], line)
		}
	}
}
