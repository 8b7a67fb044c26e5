package document_test

import (
	"encoding/json"
	"reflect"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

const strict = ^document.LostBackslash

func plain(n *document.Node) any {
	switch n.Kind {
	case document.Object:
		members := map[string]any{}
		for _, member := range n.Items {
			members[member.Key] = plain(member)
		}
		return members
	case document.Array:
		elements := []any{}
		for _, element := range n.Items {
			elements = append(elements, plain(element))
		}
		return elements
	case document.Number:
		number, _ := strconv.ParseFloat(n.Text, 64)
		return number
	case document.Bool:
		return n.Equals(true)
	case document.Null:
		return nil
	}
	return n.Text
}

func hasFlaw(t *testing.T, doc *document.Document) (found bool) {
	for _, flaw := range doc.Flaws {
		if flaw.Offset < 0 || flaw.Offset > len(doc.Text) {
			t.Fatalf("a flaw lies outside the text: %+v", flaw)
		}
		found = found || flaw.Kind&strict != 0
	}
	return found
}

// FuzzJSON holds the parser against encoding/json.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.5e3, true, null, "\u00e9\ud83d\ude00\n\/"], "b": {"c": {}}, "a": 1}`,
		"\uFEFF{\r\n  // c\r\n  “a”: 'b',\r\n  c: [1 2,],\r\n}}",
		"{\n  \"a\": {\n    \"b\": \"C:\\dir\\\",\n  \"c\": [\"x\"\n}",
		`"a": {...}, "b" = /* c`,
		`{"a": "b"} {"c": ["d"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		doc := document.Parse(content, document.JSON)
		flawed := hasFlaw(t, doc)
		if !flawed && !json.Valid(content) {
			t.Fatal("invalid JSON has no flaw")
		}
		if repaired, unsure := doc.Repair(strict); unsure == nil && !json.Valid(repaired) {
			t.Fatalf("repaired as %q", repaired)
		}
		var want map[string]any
		if len(content) > 400 || !utf8.Valid(content) || json.Unmarshal(content, &want) != nil || want == nil {
			return
		}
		if flawed || !reflect.DeepEqual(plain(doc.Root), any(want)) {
			t.Fatalf("read as %v with %+v, want %v", plain(doc.Root), doc.Flaws, want)
		}
		editor := document.Edit(content, document.JSON)
		editor.Delete(document.At(), "a")
		editor.Set(document.At(), "b", []string{"é\"\\"}, "")
		delete(want, "a")
		want["b"] = []any{"é\"\\"}
		var got map[string]any
		if edited, err := editor.Bytes(); err != nil || json.Unmarshal(edited, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("edited to %q, %v", edited, err)
		}
	})
}

// FuzzTOML holds the tree and its edits against the library's decoder.
func FuzzTOML(f *testing.F) {
	for _, seed := range []string{
		"[s]\nb = ['x', # c\n \"y\"]\ne = {f = 1, g.h = [true, {i = ''}]}\n[s.t]\n[[u]]\nv = 1979-05-27\n",
		"s.a = \"\"\"x\ny\"\"\"\r\n",
		"[s]\na = \"C:\\Work\"\rb = “c”\n[s]\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		doc := document.Parse(content, document.TOML)
		var decoded map[string]any
		if valid := toml.Unmarshal(content, &decoded) == nil; valid == hasFlaw(t, doc) {
			t.Fatalf("valid: %v, flaws: %+v", valid, doc.Flaws)
		}
		if repaired, unsure := doc.Repair(strict); unsure == nil && toml.Unmarshal(repaired, new(map[string]any)) != nil {
			t.Fatalf("repaired as %q", repaired)
		}
		editor := document.Edit(content, document.TOML)
		editor.Set(document.At("s"), "b", []string{"y", "z"}, "")
		if edited, err := editor.Bytes(); err == nil && !hasFlaw(t, doc) {
			var got map[string]any
			err := toml.Unmarshal(edited, &got)
			if table, _ := got["s"].(map[string]any); err != nil || !reflect.DeepEqual(table["b"], []any{"y", "z"}) {
				t.Fatalf("edited to %q, %v", edited, err)
			}
		}
	})
}
