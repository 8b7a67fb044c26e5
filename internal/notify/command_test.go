//go:build unix

package notify

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func runCommand(t *testing.T, line string, change schema.StateChange) (output string, warnings int, err error) {
	t.Chdir(t.TempDir())
	var out strings.Builder
	err = Command{Line: line, Stdout: &out, Warn: func(error) { warnings++ }, firstRetry: time.Millisecond}.Notify(t.Context(), change)
	return out.String(), warnings, err
}

func TestTheChangeComesOnStdinAlone(t *testing.T) {
	change := broke(`"; echo $(echo injected) '`)
	output, _, err := runCommand(t, `cat; printf %s "$*"`, change)
	testrig.Must(t, err)
	var got schema.StateChange
	if testrig.Must(t, json.Unmarshal([]byte(output), &got)); got != change {
		t.Errorf("got %s", output)
	}
}

func TestAFailingCommand(t *testing.T) {
	for _, c := range []struct {
		line, output string
		warnings     int
		owed         bool
	}{
		{line: "test -e tried || { : > tried; exit 1; }; echo done", output: "done\n", warnings: 1},
		{line: "echo try; exit 1", output: "try\ntry\ntry\n", warnings: 3},
		{line: "./missing", owed: true},
	} {
		if output, warnings, err := runCommand(t, c.line, broke("a")); output != c.output || warnings != c.warnings || (err != nil) != c.owed {
			t.Errorf("%s: %q, %d warnings, %v", c.line, output, warnings, err)
		}
	}
}
