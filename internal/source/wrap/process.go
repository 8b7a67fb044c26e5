package wrap

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/proctree"
	"github.com/mcpx-diag/mcpx/schema"
)

// process is one run of the server.
type process struct {
	started time.Time
	// tree is nil if the process could not be started.
	tree                     *proctree.Tree
	in, out, errs            pipe
	stdin                    *outbox
	output                   tail
	stdoutEnded, stderrEnded chan struct{}

	// The fields below are under the session's lock.

	// script is what is left to replay. When nothing is, the process is ready for the client.
	script script
	ready  bool
	// answering is true once it has completed a handshake, and served once it has answered the client.
	answering, served bool
	refused           *schema.Event
	// rescued names the last message that was cut out of noise.
	rescued string

	// retire sets these.
	endedItself bool
	code        *int
	signal      string
	unread      []byte
}

type pipe struct{ read, write *os.File }

func (p *process) awaitsReplay(id string) bool { return len(p.script) > 0 && p.script[0].id == id }

// start runs a new process and begins the replay, or says why it cannot.
func (s *session) start(guard *watchdog) (*process, *schema.Event) {
	p := &process{started: time.Now(), stdoutEnded: make(chan struct{}), stderrEnded: make(chan struct{})}
	var target probe.Target
	s.locked(func() { target, s.restartAsked, s.restUntil = s.target, false, time.Time{} })
	target.Env = guard.mark(target.Env)
	cmd, refused := probe.Command(target)
	if refused != nil {
		return p, &refused.Event
	}
	if err := p.spawn(cmd); err != nil {
		p.closePipes()
		return p, new(probe.StartFailure(target, cmd, err).Event)
	}
	guard.watch(p.tree.Pid())
	s.report.started(p)
	s.locked(func() {
		if !s.established {
			s.script = nil
		}
		s.process, p.script = p, s.script
		s.replay(p)
	})
	go func() {
		defer close(p.stdoutEnded)
		holdsNoMessage := func(start []byte) bool { return bytes.IndexByte(start, '{') < 0 }
		eachLine(p.out.read, holdsNoMessage, func(line []byte) {
			s.fromServer(p, line)
			signal(s.worked)
			s.stdout.waitForRoom()
			s.stderr.waitUnlessStuck()
		})
	}()
	go func() {
		defer close(p.stderrEnded)
		s.copyStderr(p)
	}()
	return p, nil
}

func (p *process) spawn(cmd *exec.Cmd) (err error) {
	for _, ends := range []*pipe{&p.in, &p.out, &p.errs} {
		if ends.read, ends.write, err = os.Pipe(); err != nil {
			return err
		}
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.in.read, p.out.write, p.errs.write
	if p.tree, err = proctree.Start(cmd); err != nil {
		return err
	}
	// The reading end of stdin stays open here, to find out later what was never read.
	_, _ = p.out.write.Close(), p.errs.write.Close()
	p.stdin = newOutbox(p.in.write)
	go func() {
		<-p.stdin.done
		_ = p.in.write.Close()
	}()
	return nil
}

func (p *process) closePipes() {
	for _, ends := range []pipe{p.in, p.out, p.errs} {
		_, _ = ends.read.Close(), ends.write.Close() // some are closed already, or nil
	}
}

func (s *session) copyStderr(p *process) {
	buffer := make([]byte, 8<<10)
	for {
		n, err := p.errs.read.Read(buffer)
		if n > 0 {
			data := bytes.Clone(buffer[:n])
			p.output.add(data)
			s.stderr.waitUnlessStuck()
			s.toStderr(data)
		}
		if err != nil {
			return
		}
	}
}

// retire ends the process and all that it started, and takes in their last words.
func (s *session) retire(ctx context.Context, p *process, how ending) {
	patience := s.pace.grace
	s.locked(func() {
		p.ready = false
		if how == clientLeft && len(s.open) > 0 {
			patience = s.pace.finish
		}
	})
	p.stdin.close()
	if how != interrupted {
		select {
		case <-p.tree.Done():
			p.endedItself = true
		case <-time.After(patience):
			p.endedItself = how == died // by closing its stdout
		case <-ctx.Done():
		}
	}
	p.code, p.signal = p.tree.Exit()
	p.tree.Stop(nil, s.pace.grace)

	// A process out of reach may still hold the pipes; a slow client holds stdout back.
	unread := make(chan []byte, 1)
	go func() {
		data, _ := io.ReadAll(p.in.read)
		unread <- data
	}()
	drained, cancel := context.WithTimeout(context.Background(), s.pace.finish)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(s.pace.grace, cancel) })()
	for _, ended := range []chan struct{}{p.stdoutEnded, p.stderrEnded} {
		select {
		case <-ended:
		case <-drained.Done():
		}
	}
	select {
	case p.unread = <-unread:
	case <-drained.Done():
	}
	s.locked(func() { s.process = nil })
	p.closePipes()
}

// event starts a report on the process. Once it has worked, old output would
// pass for the cause of a new failure.
func (p *process) event(format string, values ...any) schema.Event {
	const recent = 30 * time.Second
	event := schema.Event{Phase: "handshake", Message: fmt.Sprintf(format, values...)}
	since := p.started
	if p.answering {
		event.Phase, since = "call", time.Now().Add(-recent)
	}
	event.Stderr = p.output.since(since)
	return event
}

func (p *process) death() schema.Event {
	how := "closed its stdout"
	if p.signal != "" {
		how = "was ended by signal " + p.signal
	} else if p.code != nil {
		how = fmt.Sprintf("exited with code %d", *p.code)
	}
	event := p.event("server process %s before completing the initialize handshake", how)
	if p.answering {
		event.Message = "connection closed: server process " + how
	}
	event.ExitCode, event.Signal = p.code, p.signal
	return event
}

func (p *process) silence() schema.Event {
	return p.event("initialize timed out: the server did not respond to the handshake within %s", time.Since(p.started).Round(time.Second))
}

func (p *process) refusal(reply message) schema.Event {
	var failure struct {
		Code    json.Number
		Message string
		Data    json.RawMessage
	}
	if json.Unmarshal(reply.failure, &failure) != nil {
		return p.event("initialize failed: %s", reply.failure)
	}
	return p.event("initialize failed: MCP error %s: %s %s", failure.Code, failure.Message, failure.Data)
}
