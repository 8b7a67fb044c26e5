package proctree

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const canList = true

func dieWithParent(*syscall.SysProcAttr) {}

func list() []process {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	var processes []process
	for _, info := range all {
		if info.Proc.P_stat == zombie {
			continue
		}
		p := process{pid: int(info.Proc.P_pid), parent: int(info.Eproc.Ppid), started: uint64(info.Proc.P_starttime.Nano())}
		p.session, _ = unix.Getsid(p.pid)
		argumentsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", p.pid)
		p.marks = marksIn(argumentsAndEnvironment)
		processes = append(processes, p)
	}
	return processes
}

func queued(int) time.Duration { return 0 }
