//go:build unix

package proctree

import (
	"bytes"
	"sync"
	"time"
)

// process is a living process; zombies are never listed.
type process struct {
	pid, parent, session int
	started              uint64
	marks                []string
}

// scanInterval is the least time between two readings of the process table.
const scanInterval = 10 * time.Millisecond

var table struct {
	sync.Mutex
	began, ended time.Time
	processes    []process
}

// snapshot lists the processes as of some moment after the call. Callers that
// wait together share one reading, so a hundred trees cost little more than one.
func snapshot() []process {
	asked := time.Now()
	table.Lock()
	defer table.Unlock()
	if !table.began.After(asked) {
		time.Sleep(scanInterval - time.Since(table.ended))
		table.began = time.Now()
		table.processes = list()
		table.ended = time.Now()
	}
	return table.processes
}

// marksIn finds the trees' marks in a block of NUL-separated variables.
func marksIn(environment []byte) []string {
	var marks []string
	for variable := range bytes.SplitSeq(environment, []byte{0}) {
		if rest, ok := bytes.CutPrefix(variable, []byte(markPrefix)); ok {
			marks = append(marks, string(bytes.TrimSuffix(rest, []byte("=1"))))
		}
	}
	return marks
}
