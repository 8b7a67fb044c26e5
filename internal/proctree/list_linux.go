package proctree

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

var canList = func() bool {
	_, err := os.Stat("/proc/self/stat")
	return err == nil
}()

var ownStart = sync.OnceValue(func() uint64 {
	self, _ := readStat(os.Getpid())
	return self.started
})

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// list leaves out what is older than this process, and so cannot descend from it.
func list() []process {
	entries, _ := os.ReadDir("/proc")
	var processes []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p, living := readStat(pid); living && p.started >= ownStart() {
			environment, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
			p.marks = marksIn(environment)
			processes = append(processes, p)
		}
	}
	return processes
}

func readStat(pid int) (p process, living bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return p, false
	}
	// The name, in brackets, may hold anything; the fields after it are those of proc_pid_stat(5) from the third.
	const state, parent, session, threads, started = 0, 1, 3, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return p, false
	}
	p.pid = pid
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	p.started, _ = strconv.ParseUint(fields[started], 10, 64)
	return p, fields[state] != "Z" && fields[state] != "X" || fields[threads] != "1" && fields[threads] != "0"
}

func queued(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var ran, waited time.Duration
		if stat, err := os.ReadFile(path); err == nil {
			_, _ = fmt.Sscan(string(stat), &ran, &waited)
		}
		total += waited
	}
	return total
}
