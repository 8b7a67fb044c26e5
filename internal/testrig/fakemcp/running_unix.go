//go:build unix

package fakemcp

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
)

// Running reports whether a process lives. A zombie does not: in a container, nobody may reap it.
func Running(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return !bytes.Contains(stat, []byte(") Z ")) && !bytes.Contains(stat, []byte(") X ")) && syscall.Kill(pid, 0) == nil
}
