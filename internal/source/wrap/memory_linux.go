package wrap

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// roomyHeap is more private memory than relaying needs. A huge message or config file leaves that behind.
	roomyHeap = 11 << 20
	// roomySet is the resident size above which the program's pages are let go.
	roomySet = 16 << 20
)

// keepSmall gives memory back until ctx ends, since a wrapper runs for each
// server of each client, for days. It looks soon after each sign of work, and
// otherwise once a second.
func keepSmall(ctx context.Context, worked <-chan struct{}) {
	program := programPages()
	for tick := time.Tick(time.Second); ; {
		// Start-up and each garbage collection touch all of mcpx, broker and
		// database too. The part that relaying needs comes back from the page cache.
		if resident, _ := residentBytes(); resident > roomySet {
			program.advise(unix.MADV_DONTNEED)
		}
		select {
		case <-ctx.Done():
			return
		case <-worked:
			time.Sleep(10 * time.Millisecond) // one look for a burst of calls
		case <-tick:
			if resident, shared := residentBytes(); resident-shared > roomyHeap {
				debug.FreeOSMemory()
			}
		}
	}
}

// residentBytes is zero without /proc. Shared is the part that files back.
func residentBytes() (resident, shared int) {
	counts, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(counts), new(int), &resident, &shared)
	return resident * os.Getpagesize(), shared * os.Getpagesize()
}

type mappings []struct{ start, end uintptr }

// programPages finds the mappings that only mirror the program's file, and so lose nothing when they are dropped.
func programPages() (clean mappings) {
	program, err := os.Executable()
	if err != nil {
		return nil
	}
	all, _ := os.ReadFile("/proc/self/smaps") // without /proc the pages stay
	var start, end uintptr
	for line := range strings.Lines(string(all)) {
		if strings.HasSuffix(line, " "+program+"\n") {
			var mode string
			if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil || strings.Contains(mode, "w") {
				end = 0
			}
		} else if written, isCount := strings.CutPrefix(line, "Anonymous:"); isCount {
			// The loader writes to some pages before it protects them.
			if end != 0 && strings.TrimSpace(written) == "0 kB" {
				clean = append(clean, mappings{{start, end}}...)
			}
			end = 0
		}
	}
	clean.advise(unix.MADV_NOHUGEPAGE) // or each touch would bring 2 MiB back
	return clean
}

func (m mappings) advise(advice uintptr) {
	for _, pages := range m {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, pages.start, pages.end-pages.start, advice) // advice may be refused
	}
}
