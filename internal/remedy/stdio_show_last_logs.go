package remedy

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/source/clientlog"
	"github.com/mcpx-diag/mcpx/internal/source/sessionfix"
)

func init() { declare(Remedy{Key: sessionfix.ShowLogs, Answer: showLastLogs, Explicit: true}) }

func showLastLogs(req fixer.FixRequest, c Case) fixer.FixResult {
	logs := "Started just now:\n" + lastLines(c.output())
	if outcome, found := clientlog.Latest(c.Env, c.Entry); found {
		said := probe.Scrub(outcome.Message+"\n"+outcome.Stderr, c.Entry.Secrets)
		logs += fmt.Sprintf("\n\nAt %s, from %s:\n%s", outcome.Time.UTC().Format(time.RFC3339), outcome.Path, lastLines(said))
	}
	// Logs are no repair: who wanted one is told what to do instead.
	if !c.works() && (req.Mode == fixer.ModeExecute || req.Chosen) {
		return fixer.FixResult{Outcome: fixer.OutcomeBlocked, Preview: logs, FailureMsg: "mcpx can only show the server's output. " + c.manualStep()}
	}
	return fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: logs}
}

func lastLines(text string) string {
	return "  " + strings.ReplaceAll(sessionfix.LastLines(text), "\n", "\n  ")
}
