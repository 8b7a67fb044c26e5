package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
)

type terminal struct {
	bytes.Buffer
	screen Screen
}

func (t *terminal) Screen() Screen { return t.screen }

func sample(count int) Rows {
	rows := Rows{Header: []string{"server", "status", "last_seen", "cause"}, Optional: []string{"last_seen"}}
	for range count {
		rows.Add("天気", "failing", "2031-04-05T06:07:08Z", "Python cannot import the module `httpx`,\nwhich the server needs to start")
		rows.Add("notes", "healthy", "", "")
	}
	return rows
}

func table(t *testing.T, screen Screen, rows Rows) string {
	t.Helper()
	out := &terminal{screen: screen}
	if err := Write(out, Table, rows, nil); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTableInAPipeKeepsEachRowWholeOnOneLine(t *testing.T) {
	const want = `SERVER  STATUS   LAST SEEN             CAUSE
天気    failing  2031-04-05T06:07:08Z  Python cannot import the module ` + "`httpx`" + `, which the server needs to start
notes   healthy
`
	if got := table(t, Screen{}, sample(1)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := table(t, Screen{}, sample(longTable)); !strings.HasPrefix(got, want) {
		t.Errorf("a long table looks different:\n%s", got[:len(want)])
	}
}

func TestTableFitsTheTerminal(t *testing.T) {
	for _, count := range []int{1, longTable} {
		for _, columns := range []int{24, 45, 80, 200} {
			got := table(t, Screen{Width: columns}, sample(count))
			for line := range strings.SplitSeq(got, "\n") {
				if width(line) > columns {
					t.Fatalf("%q is wider than %d", line, columns)
				}
			}
			if shown := strings.Contains(got, "LAST SEEN"); shown != (columns >= 80) {
				t.Errorf("in %d columns the optional one is shown: %v", columns, shown)
			}
		}
	}
}

func TestASentenceThatDoesNotFitStandsUnderItsRow(t *testing.T) {
	for _, count := range []int{2, longTable} {
		rows := sample(count)
		rows.Optional, rows.Below = []string{"cause"}, []string{"cause"}
		rows.Cells[0][0] = "a name that is long enough to wrap in its column"
		lines := strings.Split(table(t, Screen{Width: 60}, rows), "\n")
		first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "  Python cannot") })
		if first < 2 || strings.Contains(lines[0], "CAUSE") || count == 2 && !strings.Contains(lines[first-1], "column") {
			t.Errorf("the cause is not under its row:\n%s", strings.Join(lines[:6], "\n"))
		}
		if wide := table(t, Screen{Width: 160}, rows); !strings.Contains(wide, "CAUSE") || strings.Contains(wide, "\n  Python") {
			t.Errorf("the cause is not beside its row:\n%s", wide)
		}
	}
}

func TestOnlyVerdictsAreColoured(t *testing.T) {
	rows := Rows{Header: []string{"server", "status"}, Cells: [][]string{{"healthy", "failing"}}}
	if got := table(t, Screen{Width: 80, Color: true}, rows); !strings.Contains(got, "healthy  \x1b[31mfailing\x1b[0m\n") {
		t.Errorf("got %q", got)
	}
}

func TestNoFormatLetsTextSteerTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\u009b1m\u202eb\x7f\rc"
	for _, format := range []Format{Table, JSON, CSV} {
		var whole, streamed bytes.Buffer
		if err := Write(&whole, format, Rows{Header: []string{"name"}, Cells: [][]string{{hostile}}}, hostile); err != nil {
			t.Fatal(err)
		}
		if err := NewStream(&streamed, format, "name").Write(hostile, hostile); err != nil {
			t.Fatal(err)
		}
		if whole.String() != streamed.String() || strings.ContainsAny(whole.String(), "\x1b\u009b\u202e\x7f\r") {
			t.Errorf("%s: %q, streamed %q", format, &whole, &streamed)
		}
		var back string
		if format == JSON && (json.Unmarshal(whole.Bytes(), &back) != nil || back != hostile) {
			t.Errorf("JSON reads back as %q", back)
		}
	}
}

func TestALongListIsTheSameJSONWithOneRowALine(t *testing.T) {
	var rows []string
	for i := range 12*longTable + 1 { // several rounds, of which the last is short
		rows = append(rows, fmt.Sprint(i, "<a>\u009b\n"))
	}
	var out bytes.Buffer
	var read []string
	if err := errors.Join(WriteJSON(&out, rows), json.Unmarshal(out.Bytes(), &read)); err != nil || !slices.Equal(read, rows) {
		t.Fatalf("%v: %s", err, &out)
	}
	if lines := strings.Count(out.String(), "\n"); lines != len(rows)+2 || strings.Contains(out.String(), "\u009b") {
		t.Errorf("%d lines: %q", lines, &out)
	}
}

func TestJSONEscapesEveryCharacterThatSteersATerminal(t *testing.T) {
	for r := range unicode.MaxRune {
		if r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && string(escapeControls([]byte(string(r)))) == string(r) {
			t.Errorf("%U is left as it is", r)
		}
	}
}

func TestCSVDefusesFormulas(t *testing.T) {
	cells := []string{"=1+1", " @SUM(A1)", "+x", "-2+3", "\tx", "-9", "a=b", "two\nlines"}
	want := []string{"'=1+1", "' @SUM(A1)", "'+x", "'-2+3", "'\tx", "-9", "a=b", "two\nlines"}
	var out bytes.Buffer
	if err := Write(&out, CSV, Rows{Header: cells}, nil); err != nil {
		t.Fatal(err)
	}
	if got, err := csv.NewReader(&out).Read(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStreamPrintsItsHeaderOnce(t *testing.T) {
	var out bytes.Buffer
	stream := NewStream(&out, Table, "server", "code")
	for _, name := range []string{"calendar", "git"} {
		if err := stream.Write(nil, name, "X"); err != nil {
			t.Fatal(err)
		}
	}
	if want := "SERVER    CODE\ncalendar  X\ngit       X\n"; out.String() != want {
		t.Errorf("got %q", &out)
	}
}

func TestWrap(t *testing.T) {
	got := Wrap("see /a/very/long/path now", 10)
	if want := []string{"see", "/a/very/lo", "ng/path", "now"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
