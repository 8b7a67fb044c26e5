// Package wrap stands between an MCP client and a stdio server. It passes the
// session through byte for byte, reports what happens to the server, and
// restarts it behind the client's back when it dies.
package wrap

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

// DefaultStartTimeout is how long a server may take over its handshake.
const DefaultStartTimeout = time.Minute

// pace holds every wait of a session.
type pace struct {
	// start bounds a handshake.
	start time.Duration
	// backoff comes before the first of maxRestarts, and doubles with each.
	backoff time.Duration
	// rest is the time after giving up in which requests are refused at once.
	rest time.Duration
	// stable is how long an idle process has to live for its end to be no part of a loop.
	stable time.Duration
	// grace is allowed after closing stdin, and again after SIGTERM.
	grace time.Duration
	// finish is allowed for requests that are open when the client closes its end.
	finish time.Duration
	// linger is how long a client may ask again after hearing that the server cannot start.
	linger time.Duration
}

var usualPace = pace{
	start: DefaultStartTimeout, backoff: 100 * time.Millisecond, rest: 10 * time.Second, stable: 30 * time.Second,
	grace: time.Second, finish: 10 * time.Second, linger: 2 * time.Second,
}

// session is one client's connection, over as many server processes as it takes.
type session struct {
	name           string
	pace           pace
	stdout, stderr *outbox
	report         *reporter
	// log is the end of what all processes and we ourselves wrote to stderr.
	log tail
	// wake tells the supervisor to look at the state below again.
	wake chan struct{}
	// worked is signalled for each line of the server's, and each vain look for the service.
	worked chan struct{}

	mu      sync.Mutex
	target  probe.Target
	process *process
	// established is true once any process has answered the client.
	established bool
	script      script
	// changingLists are those of which the server has promised to announce changes.
	changingLists []string
	open          map[string]call
	held          []heldLine
	questions     map[string]question
	// lines and aliases are counters.
	lines, aliases uint64
	lastFault      fault
	restUntil      time.Time
	// toldWhy is true once the client has had an error that it will not retry.
	toldWhy    bool
	clientGone bool
	// restartAsked is true until the supervisor acts, and restarts wait for the outcome.
	restartAsked bool
	restarts     []chan<- error
}

func newSession(name string, target probe.Target, report *reporter, stdout, stderr io.Writer) *session {
	return &session{
		name: name, target: target, report: report, pace: usualPace,
		stdout: newOutbox(stdout), stderr: newOutbox(stderr), wake: make(chan struct{}, 1), worked: make(chan struct{}, 1),
		open: map[string]call{}, questions: map[string]question{},
	}
}

// run serves the client until it leaves or ctx ends. No process is left when it returns.
func (s *session) run(ctx context.Context, stdin io.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-s.stdout.done // nobody reads our answers any more
		cancel()
	}()
	go s.readClient(stdin)
	err := s.supervise(ctx)

	s.locked(func() {
		s.failOpen(s.lastFault.with("The session has ended."))
		s.failHeld(time.Now(), s.lastFault.with("The session has ended; this request was not sent."))
		s.settleRestarts(errors.New("the client has ended the session"))
	})
	s.stderr.close()
	s.stdout.close()
	if ctx.Err() == nil {
		awaitFor(s.stdout.done, s.pace.finish)
	}
	awaitFor(s.stdout.done, s.pace.grace)
	awaitFor(s.stderr.done, s.pace.grace)
	return err
}

func (s *session) readClient(stdin io.Reader) {
	eachLine(stdin, nil, func(line []byte) {
		s.fromClient(line)
		var p *process
		if s.locked(func() { p = s.process }); p != nil {
			p.stdin.waitForRoom()
		}
	})
	s.locked(func() { s.clientGone = true })
	s.nudge()
}

// restart replaces the process, with another target if one is given, and
// returns nil once the new one has answered the handshake.
func (s *session) restart(ctx context.Context, target *probe.Target) error {
	outcome := make(chan error, 1)
	s.locked(func() {
		if target != nil {
			s.target = *target
		}
		s.restartAsked, s.restarts = true, append(s.restarts, outcome)
	})
	s.nudge()
	select {
	case err := <-outcome:
		if err == nil && target != nil {
			s.locked(s.announceChanges)
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// announceChanges has the client list again, since other settings may bring other tools.
func (s *session) announceChanges() {
	for _, list := range s.changingLists {
		s.stdout.send([]byte(`{"jsonrpc":"2.0","method":"notifications/` + list + `/list_changed"}` + "\n"))
	}
}

// settleRestarts tells those who asked for a restart how the one after their request went.
func (s *session) settleRestarts(err error) {
	if s.restartAsked {
		return
	}
	for _, outcome := range s.restarts {
		outcome <- err
	}
	s.restarts = nil
}

func (s *session) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *session) nudge() { signal(s.wake) }

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// say writes a line of our own to stderr, which clients keep as the server's log.
func (s *session) say(text string) {
	s.toStderr([]byte("mcpx wrap: " + s.name + ": " + schema.Redact(text) + "\n"))
}

func (s *session) toStderr(data []byte) {
	s.log.add(data)
	s.stderr.offer(data)
}

// eachLine hands over every line with its line end, however long. If flush
// holds for the start of a long line, that is handed over by itself.
func eachLine(r io.Reader, flush func(start []byte) bool, take func(line []byte)) {
	reader := bufio.NewReaderSize(r, 64<<10)
	var pieces [][]byte
	for {
		piece, err := reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			if pieces != nil || flush == nil || !flush(piece) {
				pieces = append(pieces, bytes.Clone(piece))
				continue
			}
			err = nil
		}
		if line := bytes.Join(append(pieces, piece), nil); len(line) > 0 {
			take(line)
		}
		if pieces = nil; err != nil {
			return
		}
	}
}

func awaitFor(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
