package wrap

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// maxRestarts in a row that serve no request make a crash loop.
const maxRestarts = 6

// ending says why a process's turn is over.
type ending int

const (
	stillRunning ending = iota
	died
	// unfit is a process that refused the replayed handshake, or never answered it.
	unfit
	replaced
	clientLeft
	interrupted
)

// supervise runs one process after another for as long as the client stays.
func (s *session) supervise(ctx context.Context) error {
	guard := startWatchdog()
	defer guard.stop()
	for failures := 0; ; {
		how := died
		p, failure := s.start(guard)
		if failure == nil {
			how = s.watch(ctx, p)
			s.retire(ctx, p, how)
			guard.forget()
			if ctx.Err() != nil {
				how = interrupted // whoever ends us may have ended the server first
			}
			failure = s.autopsy(p, how)
		}
		switch {
		case failure != nil:
		case how == replaced:
			s.locked(func() { s.abandon(p, fault{advice: "The server was restarted on request."}) })
			failures = 0
			continue
		default:
			return nil
		}
		if p.served || p.answering && time.Since(p.started) > s.pace.stable {
			failures = 0
		}
		failures++
		if !s.awaitNextStart(ctx, p, *failure, failures) {
			return ErrServerFailed
		}
	}
}

// watch returns when the process's turn is over.
func (s *session) watch(ctx context.Context, p *process) ending {
	overdue := time.After(s.pace.start)
	for {
		var how ending
		s.locked(func() {
			switch {
			case p.refused != nil:
				how = unfit
			case s.restartAsked:
				how = replaced
			case s.clientGone && (p.ready || !s.holdsRequests()):
				how = clientLeft
			}
		})
		if how != stillRunning {
			return how
		}
		select {
		case <-s.wake:
		case <-p.tree.Done():
			return died
		case <-p.stdoutEnded:
			return died
		case <-ctx.Done():
			return interrupted
		case <-overdue:
			s.locked(func() { s.handshakeOverdue(p) })
		}
	}
}

// handshakeOverdue ends a replay. On a first start the client decides how long to wait.
func (s *session) handshakeOverdue(p *process) {
	if !p.ready {
		p.refused = new(p.silence())
	} else if s.awaitsHandshake() {
		s.report.failure(p.silence())
	}
}

func (s *session) awaitsHandshake() bool {
	for _, c := range s.open {
		if opensSession(c.method) {
			return !s.established
		}
	}
	return false
}

// autopsy describes the end of a retired process. It is nil if that was no failure.
func (s *session) autopsy(p *process, how ending) *schema.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	const hangsAfter = 5 * time.Second
	// Once the client has left, a server may end as it likes, unless that fails the client.
	clean := p.code != nil && *p.code == 0
	failsClient := s.awaitsHandshake() || !clean && (len(s.open) > 0 || !s.established)
	switch {
	case how == unfit:
		return p.refused
	case how == replaced:
	case p.endedItself && how != interrupted && (!s.clientGone || failsClient):
		return new(p.death())
	case s.awaitsHandshake() && time.Since(p.started) > hangsAfter:
		return new(p.silence())
	}
	return nil
}

// abandon fails what a process that is gone had been sent.
func (s *session) abandon(p *process, why fault) {
	if s.established {
		s.reclaim(p.unread)
		why = why.with("The request may have run, and was not repeated.")
	}
	s.failOpen(why)
	s.withdrawQuestions(p)
}

// awaitNextStart reports a failure, and waits until another start is due. It returns false if none is.
func (s *session) awaitNextStart(ctx context.Context, p *process, failure schema.Event, failures int) bool {
	looping := failures > maxRestarts
	var established, unwanted bool
	s.locked(func() { established, unwanted = s.established, s.clientGone && !s.holdsRequests() })
	advice := "mcpx restarts the server."
	switch {
	case !established:
		advice = "The server could not start."
	case unwanted:
		advice = ""
	case looping:
		advice = fmt.Sprintf("mcpx gave up after %d restarts in a row, and tries again on a request in %s or later.", maxRestarts, s.pace.rest)
		failure.Labels = map[string]string{"restart": "gave_up"}
	}
	why := s.report.fault(failure, !established)
	s.say(why.with(advice).Error())

	s.locked(func() {
		s.lastFault = why.with(advice)
		s.abandon(p, s.lastFault)
		s.settleRestarts(why)
		cutoff := time.Now().Add(-s.pace.start)
		if !established {
			cutoff = time.Now()
		} else if looping {
			cutoff, s.restUntil = time.Now(), time.Now().Add(s.pace.rest)
		}
		s.failHeld(cutoff, s.lastFault)
	})
	if established && !looping {
		return s.pause(ctx, s.pace.backoff<<(failures-1))
	}
	return s.awaitDemand(ctx)
}

// pause waits out a backoff, and reports whether a process is still wanted.
func (s *session) pause(ctx context.Context, backoff time.Duration) bool {
	for over := time.After(backoff); ; {
		var asked, left bool
		s.locked(func() { asked, left = s.restartAsked, s.clientGone && !s.holdsRequests() })
		if asked || left {
			return !left
		}
		select {
		case <-s.wake:
		case <-over:
			return true
		case <-ctx.Done():
			return false
		}
	}
}

// awaitDemand waits for a request or a restart. A server that never worked
// ends the session soon after the client has heard why, as it would unwrapped.
func (s *session) awaitDemand(ctx context.Context) bool {
	var quiet <-chan time.Time
	for {
		var wanted, left bool
		s.locked(func() {
			wanted, left = s.restartAsked || s.holdsRequests(), s.clientGone
			if s.toldWhy && !s.established && quiet == nil {
				quiet = time.After(s.pace.linger)
			}
		})
		if wanted || left {
			return wanted
		}
		select {
		case <-s.wake:
		case <-quiet:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
