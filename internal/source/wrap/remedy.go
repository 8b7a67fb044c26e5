package wrap

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/source/sessionfix"
)

// host serves the session remedies of this one server. The entry may be nil.
func (s *session) host(entry *origin) *fixer.Host {
	return &fixer.Host{
		Proxy: s.report.common.Proxy, Server: s.name,
		Fixers:   map[string]fixer.FixerFunc{sessionfix.Restart: restarter{s, entry}.fix, sessionfix.ShowLogs: s.showLogs},
		Fallback: sessionfix.Restart,
		Serves: func(req fixer.FixRequest) bool {
			if !sessionfix.Serves(req) {
				return false
			}
			// Each window of a client wraps its own copy. One that is ill gets to claim first.
			if s.report.isWell() {
				time.Sleep(200 * time.Millisecond)
			}
			return true
		},
	}
}

func (s *session) showLogs(_ context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
	return sessionfix.Logs(req, s.report.redact(s.log.since(time.Time{})), s.report.isWell()), nil
}

type restarter struct {
	session *session
	entry   *origin
}

func (r restarter) fix(ctx context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
	var opened bool
	if r.session.locked(func() { opened = r.session.established && len(r.session.script) > 0 }); !opened {
		return blocked("the client never completed a handshake with this server, so there is no session to restore; reconnect the server in the client"), nil
	}
	result := fixer.FixResult{
		Outcome: fixer.OutcomeSuccess,
		Preview: fmt.Sprintf("Restart the wrapped server %q and replay the client's handshake. Calls that are running end with an error, and are not repeated.", req.ServerID),
	}
	edited, obstacle := r.editedEntry()
	if obstacle != "" {
		return blocked(obstacle), nil
	}
	if edited != nil {
		result.Preview += fmt.Sprintf("\nIt starts from the entry as it is now in %s (%.8s).", edited.Path, edited.Fingerprint())
	}
	if req.Mode != fixer.ModeExecute {
		return result, nil
	}
	var target *probe.Target
	if edited != nil {
		target = new(r.entry.launch(*edited))
		r.session.report.rebind(append(probe.SecretsIn(target.Env, target.Args), edited.Secrets...))
	}
	if err := r.session.restart(ctx, target); err != nil {
		return result, fmt.Errorf("the server does not answer after the restart: %w", err)
	}
	result.Changed = "restarted the server process"
	return result, nil
}

// editedEntry returns the entry if it has drifted, or else why it may not be started from here.
func (r restarter) editedEntry() (edited *clientconfig.Entry, obstacle string) {
	if r.entry == nil {
		return nil, ""
	}
	entry, drift, err := r.entry.stored()
	if err != nil || drift == "" {
		return nil, "" // the command that the client gave is still good
	}
	const step = "; restart the server in its client"
	finding, broken := entry.Fatal()
	switch {
	case entry.Name == "" || entry.Disabled != "" || entry.Transport != probe.Stdio:
		return nil, "the entry has been removed, switched off or made a remote one" + step
	case broken:
		return nil, "the edited entry cannot be started from here: " + finding.Text + step
	case r.entry.lacksValues(entry):
		return nil, "the edited entry needs values that only the client has" + step
	case entry.NeedsApproval:
		// A project's file changes with every pull, and only the client can ask the user about it.
		return nil, "the edited entry is in a project's file, and has not been approved" + step
	}
	return &entry, ""
}

func blocked(step string) fixer.FixResult {
	return fixer.FixResult{Outcome: fixer.OutcomeBlocked, FailureMsg: step}
}
