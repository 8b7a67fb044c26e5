package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/cli"
)

func runClassify(input string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	root := newRoot()
	root.SetIn(strings.NewReader(input))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(append([]string{"classify"}, args...))
	err := root.Execute()
	return stdout.String(), err
}

func TestClassifyExplainsPastedText(t *testing.T) {
	secret := "ghp_" + strings.Repeat("a1B2", 9)
	chatter := strings.Repeat("indexing one more note\n", 2000)
	out, err := runClassify(chatter + "\x07No module named 'httpx' for " + secret + "\n" + chatter)
	for _, want := range []string{"MCPX_RUNTIME_MODULE_MISSING", "Python cannot import `httpx`", "No module named", "pip install httpx"} {
		if err != nil || !strings.Contains(out, want) {
			t.Errorf("got %v, and no %q in:\n%s", err, want, out)
		}
	}
	if strings.Contains(out, secret) || strings.Contains(out, "\x07") {
		t.Errorf("the output is not safe: %q", out)
	}
}

func TestClassifyGivesOneLineForEachEvent(t *testing.T) {
	out, err := runClassify(`{"message":"connection refused"}`+"\n{broken\n"+`{"stderr":"npm notice hello"}`, "-o", "json", "--transport", "stdio")
	lines := strings.Split(strings.TrimSpace(out), "\n")
	if !errors.Is(err, cli.ErrFound) || len(lines) != 3 {
		t.Fatalf("got %v and:\n%s", err, out)
	}
	for i, want := range []struct {
		key   string
		value any
	}{{"code", "MCPX_RUNTIME_BACKEND_UNREACHABLE"}, {"line", 2.0}, {"code", ""}} {
		var got map[string]any
		if err := json.Unmarshal([]byte(lines[i]), &got); err != nil || got[want.key] != want.value {
			t.Errorf("got %s, want %s = %v", lines[i], want.key, want.value)
		}
	}
}

func TestClassifyUsesTeamRules(t *testing.T) {
	path := filepath.Join(t.TempDir(), "team.rules")
	if err := os.WriteFile(path, []byte("version: 1\nrule: flux\ncode: MCPX_HTTP_429\nmatch: green flux\nexample: green flux\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := runClassify("a green flux", "--rules", path, "-o", "csv"); err != nil || !strings.Contains(out, "MCPX_HTTP_429") {
		t.Errorf("got %v and:\n%s", err, out)
	}
}
