// Package proctree starts a child so that all its descendants can be ended
// with it, also those that ignore SIGTERM or leave its process group.
package proctree

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// Tree is a child process and all that it starts.
type Tree struct {
	cmd     *exec.Cmd
	members *members
	done    chan struct{}
	stop    sync.Once
}

// forks bounds the starts under way. Each holds one of the runtime's processors
// until its exec, and many at once would keep all other goroutines waiting.
var forks = make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))

// Start starts cmd and takes over its Wait. Give cmd files, as from os.Pipe:
// with other writers, Done also waits for every grandchild that holds them.
// The caller must call Stop, even if the child ends by itself.
func Start(cmd *exec.Cmd) (*Tree, error) {
	t := &Tree{cmd: cmd, done: make(chan struct{})}
	forks <- struct{}{}
	defer func() { <-forks }()
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		t.members, err = start(cmd)
		started <- err
		if err == nil {
			_ = cmd.Wait() // Exit reports the outcome
			close(t.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return t, nil
}

// Pid is the child's process id.
func (t *Tree) Pid() int { return t.cmd.Process.Pid }

// Pids lists the tree's living processes, or only the child where the system does not tell.
func (t *Tree) Pids() []int {
	if pids := t.members.living(); len(pids) > 0 {
		return pids
	}
	select {
	case <-t.done:
		return nil
	default:
		return []int{t.Pid()}
	}
}

// Done is closed when the child itself has ended.
func (t *Tree) Done() <-chan struct{} { return t.done }

// Exit says how the child ended: with a status, or by a signal such as
// "SIGKILL". Both are zero while it runs.
func (t *Tree) Exit() (code *int, signal string) {
	select {
	case <-t.done:
	default:
		return nil, ""
	}
	if t.cmd.ProcessState == nil {
		return nil, ""
	}
	if signal = signalName(t.cmd.ProcessState); signal != "" {
		return nil, signal
	}
	return new(t.cmd.ProcessState.ExitCode()), ""
}

// Signal sends sig to the child alone.
func (t *Tree) Signal(sig os.Signal) error { return t.cmd.Process.Signal(sig) }

// Queued is how long the tree's living threads have waited for a processor.
// It is 0 where the system does not tell.
func (t *Tree) Queued() time.Duration { return t.members.queued() }

// Stop ends the whole tree, and returns when it is gone. It closes stdin,
// unless that is nil, then asks all to terminate, then kills them, and allows
// grace after each step. It is safe to call twice.
func (t *Tree) Stop(stdin io.Closer, grace time.Duration) { t.StopIn(stdin, grace, grace) }

// StopIn is Stop with one wait after closing stdin and another after SIGTERM.
func (t *Tree) StopIn(stdin io.Closer, afterClose, afterTerm time.Duration) {
	t.stop.Do(func() {
		// Once the child is gone, nothing else may tie its descendants to it.
		t.members.note()
		if stdin != nil {
			_ = stdin.Close()
			t.await(afterClose)
		}
		t.members.end(afterTerm)
		t.await(killPatience)
	})
}

// killPatience bounds the wait for a killed process, which may be stuck in the kernel.
const killPatience = 3 * time.Second

func (t *Tree) await(limit time.Duration) {
	select {
	case <-t.done:
	case <-time.After(limit):
	}
}
