package phrase

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	const miss = "(no match)"
	for _, c := range []struct{ pattern, text, captured string }{
		{"connection refused", "ERR_CONNECTION_REFUSED", ""},
		{"connection refused", "a ConnectionRefusedError", ""},
		{"connection refused", "connection\n  refused", ""},
		{"ошибка сети", "ОШИБКА: Сети", ""},
		{"拒绝访问", "错误拒绝访问。", ""},
		{"404", "port 4040", miss},
		{"runc", "truncated", miss},
		{"bad schema", "bad schemas", ""},
		{"socks", "docker.sock", miss},
		{"(no|bad) [api] @key", "bad token", ""},
		{"(no|bad) [api] @key", "no API key", ""},
		{"a .. b", "a 1 2 /x/y/z b", ""},
		{"a .. b", "a 1 2 3 4 b", miss},
		{"a ... b", "a 1 2 3 4 b", ""},
		{"a ... b", "a 1\n2 b", miss},
		{"a ... b c", "a b x b c", ""},
		{"http * mcp", "http://example.com/mcp", ""},
		{"http * mcp", "http://example.com is mcp", miss},
		{"a & b c", "b c, then a", ""},
		{"a & b", "a\nb", miss},
		{"line @number", "line 12", ""},
		{"line @number", "line 12a", miss},
		{"set @variable first", "set NOTES_API_KEY first", ""},
		{"set @variable", "set ERR_BAD_THING", miss},
		{"@unexpanded", "open ~/notes", ""},
		{"@unexpanded", "in %APPDATA%", ""},
		{"@unexpanded", `C:\PROGRA~1\notes costs $5`, miss},
		{"memory error", `server "memory" error`, miss},
		{"color=red", "", ""},
		{"color=blue", "color=blue", miss},
		{"spawn {x} ENOENT", "spawn /opt/my tool ENOENT", "/opt/my tool"},
		{"named {x}", "named 'a b' here", "a b"},
		{"named {x}", "named: a.b.", "a.b"},
		{"{x} is unknown", `error: "a b" is unknown`, "a b"},
		{"sh .. {x} not found", "sh: 1: uvx: not found", "uvx"},
	} {
		ix := NewIndex([]string{"color"}, []string{"server "})
		if err := ix.Define("key", "key | token"); err != nil {
			t.Fatal(err)
		}
		pattern, err := ix.Compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		watched, _ := ix.Compile(c.pattern)
		ix.Watch(watched, 7, 0)
		ix.Finish()
		for range 2 { // the second scan reuses the first one's buffers
			scan := ix.Scan(c.text, []Fact{{"color", "RED"}})
			got := miss
			if matches := scan.Next(0); len(matches) > 0 && matches[0].Tag == 7 {
				got, _ = scan.Capture(&matches[0], "x")
			}
			if got != c.captured || scan.Has(pattern) != (got != miss) {
				t.Errorf("%q in %q: got %q, Has: %t; want %q", c.pattern, c.text, got, scan.Has(pattern), c.captured)
			}
			scan.Release()
		}
	}
}

func TestAroundKeepsTheMatchOfALongLine(t *testing.T) {
	ix := NewIndex(nil, nil)
	pattern, _ := ix.Compile("needle")
	ix.Watch(pattern, 0, 0)
	ix.Finish()
	scan := ix.Scan(strings.Repeat("é ", 500)+"needle"+strings.Repeat(" é", 500), nil)
	if got := scan.Around(&scan.Next(0)[0], 100); !strings.Contains(got, "needle") || len(got) > 110 || !strings.HasPrefix(got, "…") {
		t.Errorf("got %q", got)
	}
}

func TestASCIIIsSplitAsAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text []byte
		for range random.IntN(200) {
			const common = "aasSzAZ0099   \n"
			if text = append(text, common[random.IntN(len(common))]); random.IntN(8) == 0 {
				text = append(text, byte(random.IntN(128)))
			}
		}
		got, ascii := appendASCIIWords(nil, string(text))
		if want := appendWords(nil, string(text)); !ascii || !slices.Equal(got, want) {
			t.Fatalf("%q:\ngot  %v\nwant %v", text, got, want)
		}
	}
}
