package fakemcp

import (
	"os"
	"strconv"
	"strings"
)

// Pids reads the process ids that -pid-file or -child have written so far.
func Pids(path string) (pids []int) {
	content, _ := os.ReadFile(path)
	for _, field := range strings.Fields(string(content)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
