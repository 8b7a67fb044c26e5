package bridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/source/sessionfix"
	"github.com/mcpx-diag/mcpx/schema"
)

// The fixer keys that bridges serve.
const (
	keyRestart = sessionfix.Restart
	keyLogin   = "oauth_reauth"
	keyLogs    = sessionfix.ShowLogs
)

// remedy is a repair through a proxy's API.
type remedy struct {
	// preview says what act would do, and changes nothing.
	preview func(ctx context.Context, s server) (string, error)
	// act is nil for the remedy whose preview is the server's log. Its error may be a signIn.
	act func(ctx context.Context, s server) error
}

// blocked is an error that names what a person must do first.
type blocked string

func (b blocked) Error() string { return string(b) }

// Host serves the fix requests for the bridged proxy, once it is started.
func (b *Bridge) Host() *fixer.Host {
	fixers := map[string]fixer.FixerFunc{}
	for key, r := range b.proxy.remedies() {
		fixers[key] = func(ctx context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
			result, err := b.repair(ctx, r, req)
			if err != nil {
				result.Outcome, result.FailureMsg = outcomeOf(err), err.Error()
			}
			return result, nil
		}
	}
	return &fixer.Host{Proxy: b.Name, Fixers: fixers, Fallback: keyRestart, Serves: sessionfix.Serves}
}

func outcomeOf(err error) string {
	_, isBlocked := errors.AsType[blocked](err)
	status := statusOf(err)
	if isBlocked || status == http.StatusUnauthorized || status == http.StatusForbidden ||
		strings.Contains(err.Error(), "management operations are disabled") {
		return fixer.OutcomeBlocked
	}
	return fixer.OutcomeFailed
}

func (b *Bridge) repair(ctx context.Context, r remedy, req fixer.FixRequest) (result fixer.FixResult, err error) {
	servers, err := b.poll(ctx)
	if err != nil {
		return result, err
	}
	s, listed := servers[req.ServerID]
	if !listed {
		return result, blocked(fmt.Sprintf("the proxy does not list a server named %q", req.ServerID))
	}
	result.Outcome = fixer.OutcomeSuccess
	switch result.Preview, err = r.preview(ctx, s); {
	case err == nil && r.act == nil:
		return sessionfix.Logs(req, result.Preview, s.event.Kind == schema.KindOK), nil
	case err != nil || req.Mode != fixer.ModeExecute:
		return result, err
	}
	err = r.act(ctx, s)
	started, needsPerson := errors.AsType[signIn](err)
	if err != nil && !needsPerson {
		return result, fmt.Errorf("the proxy answered: %w", err)
	}
	result.Changed = result.Preview
	if needsPerson {
		return result, blocked(b.signInStep(req.ServerID, started.link) + "; the server turns healthy once it connects")
	}
	return result, b.awaitRecovery(ctx, req.ServerID)
}

// awaitRecovery judges an action by the list, since both proxies also call a failed one a success.
func (b *Bridge) awaitRecovery(ctx context.Context, name string) error {
	last := errors.New("the server is still connecting")
	for deadline := time.Now().Add(b.patience); time.Now().Before(deadline); {
		// The wait comes first: the proxy may act only after it has answered.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(b.Interval, 500*time.Millisecond)):
		}
		servers, err := b.poll(ctx)
		s, listed := servers[name]
		switch {
		case err != nil:
			last = err
		case !listed:
			last = errors.New("the server has left the proxy's list")
		case s.event.Kind == schema.KindOK || s.event.Survived:
			return nil
		case s.event.Kind == schema.KindFailure:
			verdict := classifier.Default().Stamp(s.event.Sanitized())
			last = fmt.Errorf("the server still fails with %s: %s", verdict.Code, causeOf(verdict))
			if entry, _ := schema.Get(verdict.Code); entry.Status == schema.StatusNeedsUser {
				last = blocked(last.Error())
			}
			// Only a new try that is under way is worth the whole wait.
			if settled := deadline.Add(-b.patience * 7 / 8); !s.connecting && time.Now().After(settled) {
				return last
			}
		}
	}
	return last
}
