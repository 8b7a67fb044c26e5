//go:build unix

package wrap

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// watchdogScript reads the process group to watch until its stdin ends, which
// it does when the wrapper is killed. Where there is a /proc, the mark also
// finds those that left the group.
const watchdogScript = `
while read -r line; do group=$line; done
members() { echo ${group:+-$group} $(grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3); }
kill -s TERM -- $(members "$1")
sleep 1
kill -s KILL -- $(members "$1")`

// watchdog ends the server's processes if the wrapper is given no chance to.
// It is a shell, which costs a small part of the memory of a second mcpx.
type watchdog struct {
	variable string
	cmd      *exec.Cmd
	groups   io.WriteCloser
}

// startWatchdog does without one where there is no shell. Linux then still ends the server itself.
func startWatchdog() *watchdog {
	w := &watchdog{variable: "MCPX_WRAP_" + rand.Text()[:12] + "=1"}
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "mcpx-watchdog", w.variable)
	cmd.Env, cmd.Dir = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, "/"
	// Clients often kill the wrapper's whole process group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if groups, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		w.cmd, w.groups = cmd, groups
	}
	return w
}

func (w *watchdog) mark(env []string) []string { return append(slices.Clip(env), w.variable) }

func (w *watchdog) watch(group int) { w.tell(fmt.Sprintln(group)) }

// forget keeps the watchdog from signalling a later group with the same id.
func (w *watchdog) forget() { w.tell("\n") }

func (w *watchdog) tell(line string) {
	if w.cmd != nil {
		_, _ = io.WriteString(w.groups, line) // one that was killed has nothing to do
	}
}

func (w *watchdog) stop() {
	if w.cmd != nil {
		_ = w.cmd.Process.Kill()
		_ = w.cmd.Wait()
	}
}
