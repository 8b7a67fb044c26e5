package fileedit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, []byte(content), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReplaceRefusesAChangedFile(t *testing.T) {
	path := write(t, "theirs")
	if err := replace(path, []byte("previewed"), []byte("ours")); !errors.Is(err, ErrChanged) {
		t.Errorf("err = %v", err)
	}
	content, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); string(content) != "theirs" || len(left) != 1 {
		t.Errorf("the folder holds %v, and the file %q", left, content)
	}
}

func TestUpdateClearsAwayTheDraftOfAKilledEdit(t *testing.T) {
	path := write(t, "old")
	var drafts []string
	for _, of := range []string{path, path + ".other"} {
		_ = atomicfile.Write(of, nil, 0o600, func(draft *os.File) error {
			drafts = append(drafts, draft.Name())
			return errors.New("killed")
		})
	}
	for _, draft := range drafts {
		if err := os.WriteFile(draft, []byte("half"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	err := Update(t.Context(), datadir.Dir(t.TempDir()), path, func(content []byte) ([]byte, error) { return content, nil })
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(path), ".*")); err != nil || len(left) != 1 || left[0] != drafts[1] {
		t.Errorf("of %q, there are left %q; %v", drafts, left, err)
	}
}

func TestUpdatesSideBySideAllHold(t *testing.T) {
	path, dir := write(t, ""), datadir.Dir(t.TempDir())
	var edits sync.WaitGroup
	for range 12 {
		edits.Go(func() {
			if err := Update(t.Context(), dir, path, func(old []byte) ([]byte, error) { return append(slices.Clip(old), 'x'), nil }); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if content, _ := os.ReadFile(path); len(content) != 12 {
		t.Errorf("content = %q", content)
	}
}

func TestMergeTakesAnEditBack(t *testing.T) {
	const before, after = `{"a":{"command":"x"},"b":{"command":"y"}}`, `{"a":{"command":"/opt/x"},"b":{"command":"y"}}`
	for name, c := range map[string]struct{ current, want string }{
		"untouched":         {after, before},
		"neighbour changed": {`{"a":{"command":"/opt/x"},"b":{"command":"z"}}`, `{"a":{"command":"x"},"b":{"command":"z"}}`},
		"twin added ahead":  {`{"n":{"command":"/opt/x"},` + after[1:], `{"n":{"command":"/opt/x"},` + before[1:]},
		"undone by hand":    {before + "\n", before + "\n"},
		"same value edited": {`{"a":{"command":"/opt/x2"},"b":{"command":"y"}}`, ""},
		"entry removed":     {`{"b":{"command":"y"}}`, ""},
	} {
		got, err := Merge([]byte(after), []byte(before), []byte(c.current))
		if string(got) != c.want || errors.Is(err, ErrOverlap) != (c.want == "") {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestEditsOfDifferentEntriesRevertInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		forms := []string{`"command": "a b"`, `"command": "a", "args": ["b"]`, `"command": "/a", "env": {"K": "1"}`, "\"command\": \"a b\",\n\"env\": {\"K\": \"1\"}"}
		state := make([]int, rapid.IntRange(1, 8).Draw(t, "entries"))
		separator := rapid.SampledFrom([]string{",", ",\r\n  "}).Draw(t, "separator")
		file := func() []byte {
			var entries []string
			for i, form := range state {
				entries = append(entries, fmt.Sprintf(`"s%d": {%s}`, i, forms[form]))
			}
			return []byte("{" + strings.Join(entries, separator) + "}\xff")
		}
		versions, order := [][]byte{file()}, []int{}
		for i := range state {
			state[i] = rapid.IntRange(1, len(forms)-1).Draw(t, "form")
			versions, order = append(versions, file()), append(order, i)
		}
		for _, i := range rapid.Permutation(order).Draw(t, "order") {
			got, err := Merge(versions[i+1], versions[i], file())
			if state[i] = 0; err != nil || string(got) != string(file()) {
				t.Fatalf("reverting %d gave %q, %v; want %q", i, got, err, file())
			}
		}
	})
}

func TestDiff(t *testing.T) {
	before := "a\nb\nc\nd\ne\nf\ng\nh\ni\nj"
	want := "--- f\n+++ f\n@@ -1,4 +1,5 @@\n a\n-b\n+B\n+B2\n c\n d\n@@ -8,3 +9,3 @@\n h\n i\n-j\n+J\n"
	if got := Diff("f", []byte(before), []byte(strings.NewReplacer("b", "B\nB2", "j", "J").Replace(before)), nil); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestDiffMasksValuesByWhereTheyStand(t *testing.T) {
	for name, config := range map[string]string{
		"JSON":           `{"env": {"A": "hush"}, "command": "shown"}`,
		"JSON on lines":  "{\"headers\": {\n\"X\":\n\"hush\"},\n\"command\": \"shown\"}",
		"broken JSON":    "{env: {A: 'hush' \"B\": \"hush\",}, command: \"shown\"",
		"commented out":  "{\"env\": {\n// \"OLD\": \"hush\"\n}, \"command\": \"shown\"}",
		"flag's value":   "{\"args\": [\"--api-key\",\n\"hush\", \"shown\"]}",
		"docker's -e":    `{"args": ["-e", "DB=hush", "shown"]}`,
		"in a command":   `{"command": "env A=hush B='a hush' C=\"hush hush\" shown"}`,
		"TOML table":     "[mcp_servers.a.env]\nA = \"hush\"\nB = '''\nhush'''\n[mcp_servers.b]\ncommand = \"shown\"\n",
		"TOML inline":    "http_headers = { X = \"hush\" }\nargs = [\"shown\"]\n",
		"TOML dotted":    "env.A = \"hush\"\ncommand = \"shown\"\n",
		"known, in args": `{"args": ["--db=hush-hush", "shown"]}`,
	} {
		diff := Diff("f", nil, []byte(config), []string{"hush-hush"})
		if strings.Contains(diff, "hush") || !strings.Contains(diff, "shown") {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
