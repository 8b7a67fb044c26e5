package proctree

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// AdoptOrphans catches the daemon that no Tree can find: one that has left
// its session, its parent and its environment behind. Until end is called,
// such orphans become children of this process; end kills them. Call it when
// every Tree has been stopped. It works on Linux only.
func AdoptOrphans() (end func()) {
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
		return func() {}
	}
	return func() {
		for deadline := time.Now().Add(killPatience); killAdopted() && time.Now().Before(deadline); {
			time.Sleep(scanInterval)
		}
		_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
	}
}

// killAdopted spares the children in our own session, which no Tree has started.
func killAdopted() (found bool) {
	session, _ := unix.Getsid(0)
	for _, p := range snapshot() {
		if p.parent == os.Getpid() && p.session != session {
			found = true
			_ = unix.Kill(p.pid, unix.SIGKILL)
		}
	}
	return found
}
