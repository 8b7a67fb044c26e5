package monitor

import (
	"context"
	"fmt"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/source/sessionfix"
)

// Host serves requests to reconnect and to show the last output, once it is started.
func (m *Monitor) Host() *fixer.Host {
	return &fixer.Host{
		Proxy: m.proxy, Logger: m.log,
		Fixers:   map[string]fixer.FixerFunc{sessionfix.Restart: m.reconnect, sessionfix.ShowLogs: m.showLogs},
		Fallback: sessionfix.Restart,
		Serves:   func(req fixer.FixRequest) bool { return m.running() && sessionfix.Serves(req) },
	}
}

func (m *Monitor) running() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ctx != nil
}

var notMonitored = fixer.FixResult{Outcome: fixer.OutcomeBlocked, FailureMsg: "no connection of that name is monitored; 'mcpx connections list' shows them"}

func (m *Monitor) showLogs(_ context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
	w := m.watcher(req.ServerID)
	if w == nil {
		return notMonitored, nil
	}
	text, works := w.lastOutput()
	return sessionfix.Logs(req, text, works), nil
}

func (m *Monitor) reconnect(ctx context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
	w := m.watcher(req.ServerID)
	if w == nil {
		return notMonitored, nil
	}
	if drift := w.currentDrift(); drift != "" {
		return fixer.FixResult{Outcome: fixer.OutcomeBlocked, FailureMsg: drift}, nil
	}
	result := fixer.FixResult{
		Outcome: fixer.OutcomeSuccess,
		Preview: fmt.Sprintf("Close the monitor's %s session with %q, open a new one and list its tools.", w.connection.transport(), w.name),
	}
	if req.Mode != fixer.ModeExecute {
		return result, nil
	}
	if err := w.reconnect(ctx); err != nil {
		return result, err
	}
	result.Changed = "opened a new session"
	return result, nil
}
