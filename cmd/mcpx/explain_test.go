package main

import (
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestExplain(t *testing.T) {
	home := testrig.NewHome(t)
	want, _ := schema.Get(schema.STDIOSpawnEACCES)

	text := home.Run("explain", "stdio_spawn_eacces").Want(0).Stdout
	for _, part := range []string{want.UserMessage, "mcpx fix SERVER --key stdio_make_executable", want.DocsURL} {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	var got schema.CatalogEntry
	if home.Run("explain", string(want.Code), "-o", "json").Want(0).JSON(&got); got.Code != want.Code || len(got.FixSteps) != len(want.FixSteps) {
		t.Errorf("got %+v", got)
	}
	if unknown := home.Run("explain", "MCPX_NO\nSUCH").Want(2); unknown.Stdout != "" || strings.Count(unknown.Stderr, "\n") != 1 {
		t.Errorf("got %+v", unknown)
	}
}
