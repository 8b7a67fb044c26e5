//go:build unix

package proctree

import (
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// markPrefix starts the name of a variable that a tree's processes inherit.
const markPrefix = "MCPX_TREE_"

// members finds a tree's processes: by session, by mark, and by descent.
type members struct {
	root int
	mark string

	mu sync.Mutex
	// known maps the members seen so far to their start times, which tell them
	// from later processes with the same id.
	known map[int]uint64
}

func start(cmd *exec.Cmd) (*members, error) {
	mark := rand.Text()[:12]
	if cmd.Env == nil {
		cmd.Env = cmd.Environ()
	}
	cmd.Env = append(slices.Clip(cmd.Env), markPrefix+mark+"=1")
	// In a session of its own, the child cannot prompt on our terminal either.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &members{root: cmd.Process.Pid, mark: mark, known: map[int]uint64{}}, nil
}

func (m *members) note() { m.living() }

func (m *members) queued() (total time.Duration) {
	for _, pid := range m.living() {
		total += queued(pid)
	}
	return total
}

func (m *members) living() []int {
	all := snapshot()
	m.mu.Lock()
	defer m.mu.Unlock()
	var found []int
	children := map[int][]process{}
	var add func(process)
	add = func(p process) {
		if slices.Contains(found, p.pid) {
			return
		}
		found, m.known[p.pid] = append(found, p.pid), p.started
		for _, child := range children[p.pid] {
			add(child)
		}
	}
	for _, p := range all {
		children[p.parent] = append(children[p.parent], p)
	}
	for _, p := range all {
		started, known := m.known[p.pid]
		if known && started == p.started || p.session == m.root || slices.Contains(p.marks, m.mark) {
			add(p)
		}
	}
	return found
}

func (m *members) end(grace time.Duration) {
	living := m.living()
	if len(living) == 0 && canList {
		return
	}
	m.signal(living, syscall.SIGTERM)
	m.signal(living, syscall.SIGCONT) // a stopped process handles no signal
	for deadline := time.Now().Add(grace); m.remains() && time.Now().Before(deadline); {
		time.Sleep(scanInterval)
	}
	// Each round also catches what was forked during the last.
	for deadline := time.Now().Add(killPatience); m.remains() && time.Now().Before(deadline); {
		m.signal(m.living(), syscall.SIGKILL)
		time.Sleep(scanInterval)
	}
}

func (m *members) remains() bool {
	if canList {
		return len(m.living()) > 0
	}
	return syscall.Kill(-m.root, 0) == nil
}

func (m *members) signal(pids []int, sig syscall.Signal) {
	if !canList {
		pids = []int{-m.root}
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // it may have ended just now
	}
}

func signalName(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return unix.SignalName(status.Signal())
	}
	return ""
}
