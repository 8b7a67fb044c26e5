package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// okInterval is the least time between two reports that all is still well.
	okInterval = time.Minute
	// firstRetry comes after a failure, and doubles up to the connection's interval.
	firstRetry = time.Second
)

// watcher holds the session with one server.
type watcher struct {
	monitor    *Monitor
	name       string
	connection Connection
	cancel     context.CancelFunc
	reconnects chan chan<- error
	done       chan struct{}
	// session is nil while there is none. Only run touches it.
	session *probe.Session

	mu       sync.Mutex
	state    binding
	reported time.Time
	drift    string
	// output returns the last words of the latest process, or the last error.
	output func() string
	// silent keeps a check that ends late from reviving a removed connection.
	silent bool
}

func newWatcher(m *Monitor, name string, c Connection) *watcher {
	return &watcher{
		monitor: m, name: name, connection: c, reconnects: make(chan chan<- error), done: make(chan struct{}),
		output: func() string { return "" },
		state:  binding{Fingerprint: c.fingerprint(), Detail: unchecked(name, c)},
	}
}

func (w *watcher) run(ctx context.Context) {
	defer close(w.done)
	defer w.disconnect()
	defer w.forgetHealth()
	var asker chan<- error
	for retry := firstRetry; ctx.Err() == nil; {
		reused := w.session != nil
		tools, err := w.check(ctx)
		if ctx.Err() != nil {
			return // it says nothing about the server
		}
		err = w.record(tools, err, asker != nil)
		if asker != nil {
			asker <- err
		}
		wait := w.connection.interval()
		if err == nil {
			// A server that dies after each good handshake is still backed off from.
			if reused {
				retry = firstRetry
			}
		} else if retry < wait {
			wait, retry = retry, 2*retry
		}
		var died <-chan struct{}
		if w.session != nil {
			died = w.session.Ended()
		}
		asker = nil
		select {
		case asker = <-w.reconnects:
			w.disconnect()
		case <-time.After(wait):
		case <-died:
		case <-ctx.Done():
		}
	}
}

// check lists the tools, since a good handshake alone is not health.
func (w *watcher) check(ctx context.Context) (count int, err error) {
	if w.session != nil {
		count, err = w.countTools(ctx)
		// A remote server may expire a session; only a new one shows whether it works.
		if err == nil || w.connection.URL == "" {
			return count, err
		}
	}
	if w.session, err = probe.Connect(ctx, w.connection.target()); err != nil {
		return 0, err
	}
	return w.countTools(ctx)
}

func (w *watcher) countTools(ctx context.Context) (int, error) {
	tools, err := w.session.Tools(ctx)
	if err == nil && len(tools) == 0 {
		err = w.session.Ping(ctx) // a server without tools was not asked at all
	}
	if err != nil {
		w.disconnect()
	}
	return len(tools), err
}

func (w *watcher) disconnect() {
	if w.session != nil {
		w.session.Close()
		w.session = nil
	}
}

// record reports a check's outcome if it is news, and returns a failure as code and cause.
func (w *watcher) record(tools int, failure error, always bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	before, now := w.state, time.Now()
	health := schema.ConnectionHealth{Reachable: true, LastSuccessUnix: now.Unix()}
	event := schema.Event{Kind: schema.KindOK, Transport: w.connection.transport()}
	w.state.Code = ""
	if failure == nil {
		w.output = w.session.Stderr
	} else {
		event = probe.EventOf(failure).Sanitized()
		w.output = func() string { return event.Stderr + "\n" + event.Message }
		verdict := classifier.Default().Stamp(event)
		w.state.Code = cmp.Or(verdict.Code, schema.UnknownUnclassified)
		health = schema.ConnectionHealth{LastSuccessUnix: before.Detail.Health.LastSuccessUnix, LastError: cmp.Or(verdict.Cause, event.Message)}
		if entry, _ := schema.Get(w.state.Code); entry.Symptom {
			health.LastError = event.Message // the cause would only say that none is known
		}
		failure = fmt.Errorf("the server still fails with %s: %s", w.state.Code, health.LastError)
	}
	w.state.Detail.OperationCount, w.state.Detail.Health, w.state.Checked = tools, &health, now
	w.monitor.changed.Store(true)

	news := always || before.Checked.IsZero() || before.Code != w.state.Code || before.Detail.OperationCount != tools
	if news || failure == nil && w.drift == "" && now.Sub(w.reported) >= okInterval {
		w.report(event)
		w.reportDrift()
	}
	return failure
}

func (w *watcher) report(event schema.Event) {
	if !w.silent {
		event.Connection, w.reported = new(w.state.Detail), time.Now()
		w.monitor.report(w.name, event)
	}
}

// reportDrift leaves a failure's own cause in place, which matters more.
func (w *watcher) reportDrift() {
	if w.drift != "" && w.state.Detail.Health.Reachable {
		w.report(schema.Event{Phase: "config", Code: "MCPX_CONFIG_DRIFT", Survived: true, Message: w.drift})
	}
}

// setDrift takes the reason why what is stored cannot be bound, or nil.
func (w *watcher) setDrift(reason error) {
	drift := ""
	if reason != nil {
		drift = fmt.Sprintf("the connection runs with its old settings, because the stored ones cannot be used: %v", reason)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if drift == w.drift {
		return
	}
	if w.drift = drift; drift == "" && w.state.Detail.Health.Reachable {
		w.report(schema.Event{Kind: schema.KindOK, Transport: w.connection.transport()})
	}
	w.reportDrift()
}

func (w *watcher) currentDrift() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.drift
}

func (w *watcher) lastOutput() (text string, works bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return schema.Redact(w.output()), w.state.Detail.Health.Reachable
}

// forgetHealth keeps the last check of one run from passing for the first of the next.
func (w *watcher) forgetHealth() {
	w.mu.Lock()
	defer w.mu.Unlock()
	health := *w.state.Detail.Health
	health.Reachable = false
	w.state.Detail.Health, w.state.Checked = &health, time.Time{}
	w.monitor.changed.Store(true)
}

func (w *watcher) silence() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.silent = true
}

func (w *watcher) binding() binding {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := w.state
	state.Detail.Health = new(*state.Detail.Health)
	return state
}

// reconnect returns nil once a new session has answered.
func (w *watcher) reconnect(ctx context.Context) error {
	outcome := make(chan error, 1)
	for ask := w.reconnects; ; {
		select {
		case ask <- outcome:
			ask = nil
		case err := <-outcome:
			return err
		case <-w.done:
			return errors.New("the connection was removed or changed meanwhile")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
