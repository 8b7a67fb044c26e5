package wrapline

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

func TestParseReadsWhatWordsWrote(t *testing.T) {
	want := Line{Binary: "/opt/tool", Data: "/data", Server: "wrap", Proxy: "box/cursor", Command: "npx", Args: []string{"--", "--server", "x"}}
	if got, ok := Parse(want.Words()); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, ok)
	}
}

func TestParse(t *testing.T) {
	for text, wrapped := range map[string]bool{
		"mcpx --data=/d wrap --server=a -- node":            true,
		`C:\bin\MCPX.exe wrap --start-timeout 5s -- node a`: true,
		"mcpx wrap --server a --":                           false,
		"mcpx mcp":                                          false,
		"other wrap -- node":                                false,
		"npx tool wrap --server a -- node":                  false,
	} {
		words := strings.Fields(text)
		if line, ok := Parse(words[0], words[1:]); ok != wrapped || ok && line.Command != "node" {
			t.Errorf("%s: got %+v, %v", text, line, ok)
		}
	}
}

func TestABinaryOfGoRunIsCopiedOnInstallOnly(t *testing.T) {
	for _, folder := range []string{"go-build81/b001/exe", "cache/ab/" + strings.Repeat("ab", 32) + "-d"} {
		dir, running := datadir.Dir(t.TempDir()), filepath.Join(t.TempDir(), folder, "mcpx")
		if err := os.MkdirAll(filepath.Dir(running), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(running, []byte("program"), 0o700); err != nil {
			t.Fatal(err)
		}
		binary := lasting(running, dir)
		if _, err := os.Stat(binary.Path); err == nil || binary.Path != dir.Path("bin", "mcpx") {
			t.Fatalf("before Install: %+v, %v", binary, err)
		}
		if err := binary.Install(); err != nil {
			t.Fatal(err)
		}
		if content, _ := os.ReadFile(binary.Path); string(content) != "program" {
			t.Errorf("the copy holds %q", content)
		}
	}
}

func TestAnInstalledBinaryStaysWhereItIs(t *testing.T) {
	if got := lasting("/opt/tools/mcpx", "/var/lib/mcpx"); got != (Binary{Path: "/opt/tools/mcpx"}) {
		t.Errorf("got %+v", got)
	}
}

func TestDataFlagNamesAFolderThatAClientWouldNotFind(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("MCPX_DATA", "")
	t.Setenv("XDG_STATE_HOME", "")
	usual, _ := datadir.Resolve("")
	if got := DataFlag(usual); got != "" {
		t.Errorf("the default folder gave %q", got)
	}
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	if moved, _ := datadir.Resolve(""); DataFlag(moved) != string(moved) {
		t.Error("a folder chosen by XDG_STATE_HOME was left out")
	}
}
