package remedy

import (
	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/source/sessionfix"
)

// A restart is served by whoever holds a server's session: a wrapper, the
// monitor or a bridge. The remedy here is for a session that a client holds.
func init() { declare(Remedy{Key: sessionfix.Restart, Answer: tryAgain}) }

// tryAgain cannot reach the client's session, so it reports on the new one that the probe opened.
func tryAgain(req fixer.FixRequest, c Case) fixer.FixResult {
	result := fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: "open a new session, to see whether the fault has passed"}
	switch {
	case c.works():
		result.Next = "reconnect the server in " + clientconfig.Title(c.File.Client) + ", which holds its own session"
	case req.Mode == fixer.ModeExecute && req.Asker == AskerService:
		result.Outcome, result.FailureMsg = fixer.OutcomeFailed, "a new session fails too: "+c.Fault.Cause
	default:
		result.Outcome, result.FailureMsg = fixer.OutcomeBlocked, "a new session fails too. "+c.manualStep()
	}
	return result
}
