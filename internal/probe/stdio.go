package probe

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/internal/proctree"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// settle is the wait for what should follow at once: the rest of a dead
	// process's output, or the true reply after a garbled copy of it.
	settle = 500 * time.Millisecond
	// lastChance is the wait for server/discover after initialize has timed out.
	lastChance = 200 * time.Millisecond
	// drainTimeout bounds the wait for pipes that a process out of our reach holds.
	drainTimeout = 3 * time.Second
	outboxSize   = 256
)

// stdioConn is a child process.
type stdioConn struct {
	target Target
	path   string
	tree   *proctree.Tree
	pipes  []*os.File
	stdin  *os.File
	undo   func()

	mailbox
	stdout     stdoutReader
	stderr     tail
	stdoutDone chan struct{}
	stderrDone chan struct{}
	// suspicions explain why a reply will not come, unless it comes all the same.
	suspicions chan func(method string) *Failure
	outbox     chan message
	installing atomic.Bool
}

func (t Target) openStdio(ctx context.Context, handshake func(*Session, context.Context) *Failure) (*Session, *Failure) {
	process, failure := t.spawn()
	if failure != nil {
		return nil, failure
	}
	session := &Session{target: t, conn: process}
	patient, cancel := process.watch(ctx)
	failure = handshake(session, patient)
	cancel()
	if failure != nil && failure.timedOut && !session.info.Modern() {
		// A modern server may ignore initialize. Asking the same process spares a second wait.
		said := process.stdout.noiseLines()
		brief, cancel := context.WithTimeout(ctx, lastChance)
		defer cancel()
		if session.discover(brief) == nil {
			failure = nil
		} else if failure.Event.Code == "" && said > 0 && process.stdout.noiseLines() == 2*said {
			// As much text again: it is the server's answer, and no banner before a hang.
			failure = pinf(stdoutNoise, "the server answers each request with text that is no JSON-RPC: %q", process.stdout.firstNoise())
		}
	}
	if failure != nil {
		if failure.Event.Stderr == "" {
			failure.Event.Stderr = process.stderr.String()
		}
		failure.Hints = process.hints()
		process.blameLineEnds(failure)
		if failure.timedOut && failure.Event.Code == "" {
			process.explainSilence(ctx, failure)
		}
		session.Close()
		return nil, failure
	}
	return session, nil
}

func (t Target) spawn() (*stdioConn, *Failure) {
	cmd, failure := t.command()
	if failure != nil {
		return nil, failure
	}
	c := &stdioConn{
		target: t, path: cmd.Path, stdoutDone: make(chan struct{}), stderrDone: make(chan struct{}),
		suspicions: make(chan func(string) *Failure, 1), outbox: make(chan message, outboxSize),
	}
	c.stdout.conn = c
	var err error
	if c.undo, err = t.forbidBrowser(cmd); err == nil {
		err = c.start(cmd)
	}
	if err != nil {
		c.release()
		return nil, startFailure(cmd.Path, err)
	}
	return c, nil
}

func (c *stdioConn) start(cmd *exec.Cmd) error {
	childIn, stdin, errIn := os.Pipe()
	stdout, childOut, errOut := os.Pipe()
	stderr, childErr, err := os.Pipe()
	c.stdin, c.pipes = stdin, []*os.File{stdin, stdout, stderr}
	defer closeAll(childIn, childOut, childErr)
	if err = errors.Join(errIn, errOut, err); err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, childErr
	if c.tree, err = proctree.Start(cmd); err != nil {
		return err
	}
	go c.write()
	go func() {
		defer close(c.stdoutDone)
		_, _ = io.Copy(&c.stdout, stdout)
	}()
	go func() {
		defer close(c.stderrDone)
		_, _ = io.Copy(io.MultiWriter(&c.stderr, &signInWatch{conn: c}), stderr)
	}()
	return nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // nil, or closed before
	}
}

func (c *stdioConn) release() {
	closeAll(c.pipes...)
	c.undo()
}

func (c *stdioConn) close() {
	c.stop()
	c.release()
}

func (c *stdioConn) stop() {
	afterClose, afterTerm := 150*time.Millisecond, 600*time.Millisecond
	if cmdname.RunsContainers(c.target.Command) {
		// Killing the docker command would leave its container running.
		afterClose, afterTerm = time.Second, 2*time.Second
	}
	c.tree.StopIn(c.stdin, afterClose, afterTerm)
}

func (c *stdioConn) hints() Hints {
	return Hints{Path: c.path, Noise: c.stdout.firstNoise(), NotUTF8: c.stdout.notUTF8.Load(), Installing: c.installing.Load()}
}

// write empties the outbox, so that a server which does not take its input
// holds up nobody. It ignores errors: waiting for the reply tells an end from a hang.
func (c *stdioConn) write() {
	for {
		select {
		case m := <-c.outbox:
			_, _ = c.stdin.Write(append(m.encode(), '\n'))
		case <-c.tree.Done():
			return
		}
	}
}

func (c *stdioConn) send(ctx context.Context, m message) {
	select {
	case c.outbox <- m:
	case <-ctx.Done():
	case <-c.tree.Done():
	}
}

// answer replies to the server's own request, unless it has stopped reading.
func (c *stdioConn) answer(request message) {
	select {
	case c.outbox <- replyTo(request):
	default:
	}
}

func (c *stdioConn) suspect(explain func(method string) *Failure) {
	select {
	case c.suspicions <- explain:
	default:
	}
}

func (c *stdioConn) exchange(ctx context.Context, m message) (message, *Failure) {
	if !m.isRequest() {
		c.send(ctx, m)
		return message{}, nil
	}
	replies, forget := c.expect(m)
	defer forget()
	c.send(ctx, m)
	var explain func(method string) *Failure
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
		return message{}, c.withOutput(c.unanswered(ctx, m.Method))
	case explain = <-c.suspicions:
		select {
		case reply := <-replies:
			return reply, nil
		case <-time.After(settle):
		}
	case <-c.tree.Done():
		explain = c.ended
	case <-c.stdoutDone:
		explain = c.ended
	}
	failure := explain(m.Method)
	select {
	case reply := <-replies: // written just before the end
		return reply, nil
	default:
		return message{}, c.withOutput(failure)
	}
}

// drain reads the last words of a process that has exited or closed its stdout, and says how it ended.
func (c *stdioConn) drain() (code *int, signal string) {
	if closedWithin(2*settle, c.tree.Done(), c.stdoutDone, c.stderrDone) {
		return c.tree.Exit()
	}
	// Either a process still holds the pipes, or this machine is too busy for our
	// readers. Only the end of the pipes shows that nothing is left in them.
	if !slices.Contains(c.tree.Pids(), c.tree.Pid()) {
		closedWithin(drainTimeout, c.tree.Done())
	}
	code, signal = c.tree.Exit()
	c.stop()
	closedWithin(drainTimeout, c.stdoutDone, c.stderrDone)
	return code, signal
}

func closedWithin(limit time.Duration, channels ...<-chan struct{}) bool {
	over := time.After(limit)
	for _, closed := range channels {
		select {
		case <-closed:
		case <-over:
			return false
		}
	}
	return true
}

// ended explains a process that has exited or closed its stdout.
func (c *stdioConn) ended(method string) *Failure {
	code, signal := c.drain()
	select {
	case explain := <-c.suspicions:
		return explain(method)
	default:
	}
	var failure *Failure
	switch {
	case signal != "":
		failure = failf("the process was killed by signal %s before it answered %s", signal, method)
	case code == nil:
		failure = failf("the process closed its stdout before it answered %s", method)
	default:
		if failure = c.stdout.misframed(method); failure == nil || *code != 0 {
			failure = failf("the process exited with code %d before it answered %s", *code, method)
		}
	}
	failure.Event.ExitCode, failure.Event.Signal = code, signal
	return failure
}

func (c *stdioConn) unanswered(ctx context.Context, method string) *Failure {
	failure := c.target.abandoned(ctx, method)
	if !failure.timedOut {
		return failure
	}
	if misframed := c.stdout.misframed(method); misframed != nil {
		return misframed
	}
	if flooded := c.stdout.flooded(method); flooded != nil {
		return flooded
	}
	if c.downloading() != idle {
		c.installing.Store(true)
		failure.Event.Code = schema.STDIOHandshakeTimeout
		failure.Event.Message = cmdname.Of(c.target.Command) + " was still downloading when the time ran out: a slow first start, not a hang"
	}
	return failure
}

// withOutput adds the server's last words. Those on stdout count too: usage
// texts, prompts and "listening on" lines go there.
func (c *stdioConn) withOutput(failure *Failure) *Failure {
	failure.Event.Stderr = c.stderr.String()
	if said := c.stdout.said(); said != "" && failure.Event.Code == "" {
		if failure.Event.Stderr != "" {
			said += "\n"
		}
		failure.Event.Stderr = said + failure.Event.Stderr
	}
	return failure
}
