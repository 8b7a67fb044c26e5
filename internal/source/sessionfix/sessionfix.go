// Package sessionfix holds what is common to the remedies of those who hold a
// server's session: the wrapper, the monitor and the bridges.
package sessionfix

import (
	"cmp"
	"strings"

	"github.com/mcpx-diag/mcpx/fixer"
)

// The fixer keys that all of them serve.
const (
	Restart  = "session_restart"
	ShowLogs = "stdio_show_last_logs"
)

const shownLines = 50

// Serves is for fixer.Host. It shows logs only to those who ask for them by
// key, since a restart does more for one who asks for the best fix.
func Serves(req fixer.FixRequest) bool { return req.FixerKey != ShowLogs || !req.Chosen }

// Logs is the result that shows the end of a redacted log. Executing it repairs
// nothing, so that is a success only if the server works.
func Logs(req fixer.FixRequest, log string, works bool) fixer.FixResult {
	result := fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: LastLines(log)}
	if req.Mode == fixer.ModeExecute && !works {
		result.Outcome = fixer.OutcomeBlocked
		result.FailureMsg = "this only shows the server's output; mend the cause, then use --key " + Restart
	}
	return result
}

// LastLines is as much of a log's end as a result shows.
func LastLines(log string) string {
	lines := strings.Split(cmp.Or(strings.TrimSpace(log), "(no output)"), "\n")
	return strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
}
