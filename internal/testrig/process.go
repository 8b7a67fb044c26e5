package testrig

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// Process is a child that is killed, at the latest, when the test ends.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr syncBuffer
	ended          chan struct{}
}

// Start starts command, and collects the output that has no other place to go.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, ended: make(chan struct{})}
	if command.Stdout == nil {
		command.Stdout = &p.stdout
	}
	if command.Stderr == nil {
		command.Stderr = &p.stderr
	}
	command.WaitDelay = time.Second
	Must(t, command.Start())
	go func() {
		_ = command.Wait() // Result has the status
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() && p.Stderr() != "" {
			t.Logf("stderr of %v:\n%s", command.Args, p.Stderr())
		}
	})
	return p
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Stdout is what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has printed there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Ended reports whether the process is gone.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end by itself.
func (p *Process) Wait() Result {
	p.t.Helper()
	Receive(p.t, strings.Join(p.command.Args, " ")+" to end", p.ended)
	return Result{p.t, p.Stdout(), p.Stderr(), p.command.ProcessState.ExitCode()}
}

// Stop interrupts the process, as Ctrl-C does, and waits for it.
func (p *Process) Stop() Result {
	p.t.Helper()
	if p.command.Process.Signal(os.Interrupt) != nil { // Windows cannot send it
		p.Kill()
	}
	return p.Wait()
}

// Kill ends the process as `kill -9` does, and waits for it.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // it may have ended
	<-p.ended
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
