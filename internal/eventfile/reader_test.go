package eventfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mcpx-diag/mcpx/internal/eventfile"
	"github.com/mcpx-diag/mcpx/internal/textfile"
	"github.com/mcpx-diag/mcpx/schema"
)

// outline gives each record as line:server, with ! for a bad one.
func outline(t testing.TB, source io.Reader) string {
	t.Helper()
	var records []string
	for r := eventfile.NewReader(source); ; {
		record, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			return strings.Join(records, " ")
		case err != nil || len(record.Data) == 0 || len(record.Data) > schema.MaxEventBytes+1:
			t.Fatalf("%d bytes, %v", len(record.Data), err)
		case record.Err != nil:
			record.Event.Server = "!"
		}
		records = append(records, fmt.Sprintf("%d:%s", record.Line, record.Event.Server))
	}
}

const a, b = `{"server":"a"}`, `{"server":"b","message":"} ] \" \\"}`

func lines(each ...string) string { return strings.Join(each, "\n") }

var layouts = []struct{ name, input, want string }{
	{"nothing", "\n \n", ""},
	{"lines", lines(a, "", "  "+b+" ", ""), "1:a 3:b"},
	{"no line breaks", a + b + a, "1:a 1:b 1:a"},
	{"lines with commas", lines(a+",", b), "1:a 2:b"},
	{"joined files", lines(a, "\ufeff"+b), "1:a 2:b"},
	{"pretty", lines("{", `  "server": "a",`, `  "labels": {`, `  }`, "}", "{", `"x": [`, "{", "}", "],", `"server":`, `"b"`, "}"), "1:a 6:b"},
	{"folded", lines(`{"x": 1,`, ` "server": "a"}`, b), "1:a 3:b"},
	{"array", "[" + a + ", " + b + "]", "1:a 1:b"},
	{"pretty array", lines("[", "  {", `    "server": "a"`, "  },", "  "+b, "]", ""), "2:a 5:b"},
	{"empty array", "[ ]\n", ""},
	{"bad elements", `[7, ` + a + `, "x,]", {"server":1}, [1,2], null, ` + b + "]", "1:! 1:a 1:! 1:! 1:! 1:! 1:b"},
	{"broken element", lines("[", `  {"server": "x,`, `  {"server":`, "  "+b, "]"), "2:! 3:! 4:b"},
	{"array cut between elements", lines("[", a+","), "2:a 1:!"},
	{"array cut in an element", "[" + a + `,{"ser`, "1:a 1:!"},
	{"bad lines", lines("[INFO] ready", "not json", "[1,2]", `"text"`, "[]", "}", "]", a), "1:! 2:! 3:! 4:! 5:! 6:! 7:! 8:a"},
	{"cut in a string", lines(`{"server":"x`, `"text"`, a), "1:! 2:! 3:a"},
	{"cut after a colon", lines(`{"labels":`, a, `{"x":[`, "oops", b), "1:! 2:a 3:! 4:! 5:b"},
	{"cut after the brace", lines("{", a), "1:! 2:a"},
	{"pretty and broken", lines("{", `  "server": "x,`, `  "message": "y"`, "}", "{", `  "server": "x",`, a), "1:! 5:! 7:a"},
	{"text after an event", lines(a+" oops", b), "1:a 1:! 2:b"},
	{"too deep", lines(strings.Repeat(`{"x":`, 100)+"1"+strings.Repeat("}", 100), a), "1:! 2:a"},
}

func TestLayoutsInEveryEncodingAndLineEnding(t *testing.T) {
	for _, layout := range layouts {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			for _, encoding := range []textfile.Encoding{{}, {BOM: true}, {UTF16: true}, {UTF16: true, BOM: true}, {UTF16: true, BigEndian: true}} {
				input := encoding.Encode([]byte(strings.ReplaceAll(layout.input, "\n", newline)))
				for _, source := range []io.Reader{bytes.NewReader(input), iotest.OneByteReader(bytes.NewReader(input))} {
					if got := outline(t, source); got != layout.want {
						t.Fatalf("%s, %q, %+v: got %s, want %s", layout.name, newline, encoding, got, layout.want)
					}
				}
			}
		}
	}
}

func TestAnOversizedRecordSpoilsNoOther(t *testing.T) {
	sized := func(size int) string { return `{"server":"x","m":"` + strings.Repeat("y", size-21) + `"}` }
	over := sized(schema.MaxEventBytes + 1)
	for input, want := range map[string]string{
		lines(sized(schema.MaxEventBytes), over, "\xff", a): "1:x 2:! 3:! 4:a",
		"[" + over + "," + a + "]":                          "1:! 1:a",
		lines(strings.Repeat("z", 2<<20), a):                "1:! 2:a",
	} {
		if got := outline(t, strings.NewReader(input)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if record, _ := eventfile.NewReader(strings.NewReader(over)).Next(); !errors.Is(record.Err, schema.ErrTooLarge) {
		t.Errorf("the reason is %v", record.Err)
	}
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func TestARecordComesWithoutWaitingForMore(t *testing.T) {
	for _, input := range []string{a, a + "\n", a + "\r", "[" + a, "{\n}", "oops\n", `{"server":"x` + "\n"} {
		wouldBlock := readFunc(func([]byte) (int, error) {
			t.Errorf("%q: it waits for more", input)
			return 0, io.EOF
		})
		if _, err := eventfile.NewReader(io.MultiReader(strings.NewReader(input), wouldBlock)).Next(); err != nil {
			t.Error(err)
		}
	}
}

func TestAFailingSourceIsNoBadRecord(t *testing.T) {
	r := eventfile.NewReader(io.MultiReader(strings.NewReader(a+"\n"+`{"ser`), iotest.ErrReader(io.ErrClosedPipe)))
	first, _ := r.Next()
	if _, err := r.Next(); first.Event.Server != "a" || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("%+v, then %v", first, err)
	}
}

// The way that the input arrives must not change what is read.
func FuzzReader(f *testing.F) {
	for _, layout := range layouts {
		f.Add([]byte(layout.input))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		whole, piecemeal := outline(t, bytes.NewReader(input)), outline(t, iotest.OneByteReader(bytes.NewReader(input)))
		if whole != piecemeal {
			t.Fatalf("at once: %s\nbyte by byte: %s", whole, piecemeal)
		}
	})
}

func BenchmarkReader(b *testing.B) {
	event := string(schema.Event{ID: "1", Server: "weather", Stderr: strings.Repeat("at run (/srv/weather/index.js:10:5)\n", 15)}.AppendJSON(nil))
	for name, input := range map[string]string{
		"64 lines": strings.Repeat(event+"\n", 64), "array of 64": "[" + strings.Repeat(event+",", 63) + event + "]",
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				r := eventfile.NewReader(strings.NewReader(input))
				for range 64 {
					if _, err := r.Next(); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
