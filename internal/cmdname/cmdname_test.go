package cmdname_test

import (
	"testing"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
)

func TestACommandIsKnownInAnySystemsSpelling(t *testing.T) {
	for command, want := range map[string]string{
		"/usr/bin/python3.12":             "python3.12",
		`C:\Program Files\nodejs\NPX.CMD`: "npx",
		"@scope/mcp-remote@latest":        "mcp-remote",
		"":                                "",
	} {
		if got := cmdname.Of(command); got != want {
			t.Errorf("Of(%q) = %q, want %q", command, got, want)
		}
	}
}
