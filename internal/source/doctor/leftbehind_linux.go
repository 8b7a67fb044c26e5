package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// hasNoInput is true if nothing can write to the process's stdin any more,
// which shows an orphan whoever has adopted it.
func hasNoInput(pid int32) bool {
	stdin, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", pid))
	if !strings.HasPrefix(stdin, "pipe:") {
		return stdin == os.DevNull
	}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	return !slices.ContainsFunc(descriptors, func(descriptor string) bool {
		if file, _ := os.Readlink(descriptor); file != stdin {
			return false
		}
		// The link's own mode says how the file was opened.
		link, err := os.Lstat(descriptor)
		return err == nil && link.Mode()&0o200 != 0
	})
}
