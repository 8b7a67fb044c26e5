package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

// adopters are the processes, beside the first, that inherit orphans.
var adopters = []string{"systemd", "init", "launchd", "tini", "docker-init", "dumb-init"}

// leftBehind lists the servers that still run though their client is gone. It
// ends none: only the user knows whether one is meant to run.
func leftBehind(ctx context.Context, entries []clientconfig.Entry) (checks []Check) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e clientconfig.Entry) bool { return e.Command == "" })
	if len(entries) == 0 {
		return nil
	}
	launches := make([]probe.Target, len(entries))
	for i, entry := range entries {
		launches[i] = entry.Launch()
	}
	table := readProcesses(ctx)
	serves := func(pid int32) int {
		words, _ := (&process.Process{Pid: pid}).CmdlineSliceWithContext(ctx)
		return slices.IndexFunc(launches, func(t probe.Target) bool { return runs(words, t) })
	}
	for _, pid := range table.pids {
		parent, orphan := table.parents[pid], &process.Process{Pid: pid}
		if int(parent) == os.Getpid() {
			continue
		}
		// What a server has started counts as a part of it.
		i := serves(pid)
		if i < 0 || serves(parent) >= 0 || !table.isOrphan(ctx, pid) {
			continue
		}
		text := fmt.Sprintf("process %d runs %s with no client, and holds %.1f MB", pid, entries[i].Name, float64(table.memory(ctx, pid))/1e6)
		if started, err := orphan.CreateTimeWithContext(ctx); err == nil {
			text += "; it started " + ago(time.UnixMilli(started))
		}
		checks = append(checks, Check{Result: Info, Text: "left behind: " + text, topic: "processes"})
	}
	return checks
}

// processTable is this machine's processes, in the order of their ids.
type processTable struct {
	pids     []int32
	parents  map[int32]int32
	children map[int32][]int32
}

func readProcesses(ctx context.Context) processTable {
	pids, _ := process.PidsWithContext(ctx)
	slices.Sort(pids)
	table := processTable{pids, map[int32]int32{}, map[int32][]int32{}}
	for _, pid := range pids {
		if parent, err := (&process.Process{Pid: pid}).PpidWithContext(ctx); err == nil && parent != 0 && parent != pid {
			table.parents[pid], table.children[parent] = parent, append(table.children[parent], pid)
		}
	}
	return table
}

func (t processTable) isOrphan(ctx context.Context, pid int32) bool {
	parent, known := t.parents[pid]
	switch name, _ := (&process.Process{Pid: parent}).NameWithContext(ctx); {
	case !known, name == "mcpx": // another doctor, or a wrapper, may be ending it just now
		return false
	case parent == 1, slices.Contains(adopters, name):
		return true
	}
	// Windows gives an orphan no new parent.
	return !slices.Contains(t.pids, parent) || hasNoInput(pid)
}

// memory is the resident size of a process with its descendants.
func (t processTable) memory(ctx context.Context, pid int32) (bytes uint64) {
	// A reused id can close a circle.
	family := []int32{pid}
	for i := 0; i < len(family) && i < len(t.pids); i++ {
		if use, err := (&process.Process{Pid: family[i]}).MemoryInfoWithContext(ctx); err == nil {
			bytes += use.RSS
		}
		family = append(family, t.children[family[i]]...)
	}
	return bytes
}

var interpreter = regexp.MustCompile(`(?i)^(python|node|bun|deno|ruby|perl|php|(ba|da|z)?sh)[\d.]*(\.exe)?$`)

// runs reports whether a process's command line is the target's: as written,
// behind a script's interpreter, or as a package runner has rewritten it.
func runs(words []string, target probe.Target) bool {
	if len(words) == 0 {
		return false
	}
	if head := len(words) - len(target.Args); head >= 1 && slices.Equal(words[head:], target.Args) {
		program := words[head-1]
		same := program == target.Command || filepath.Base(program) == filepath.Base(target.Command) && (!filepath.IsAbs(program) || !filepath.IsAbs(target.Command))
		return same && (head == 1 || interpreter.MatchString(filepath.Base(words[0])))
	}
	first := slices.IndexFunc(target.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if runner := filepath.Base(target.Command); first < 0 || runner != "npx" && runner != "uvx" {
		return false
	}
	line, name := strings.TrimSpace(strings.Join(words, " ")), packageName(target.Args[first])
	head, found := strings.CutSuffix(line, strings.Join(append([]string{""}, target.Args[first+1:]...), " "))
	launched := strings.HasPrefix(head, "npm exec ") || strings.Contains(head, "/_npx/") || strings.Contains(head, "/uv")
	return found && launched && strings.HasSuffix(packageName(head), name)
}

// packageName is the last part of a package's name, without its version.
func packageName(spec string) string {
	name, _, _ := strings.Cut(spec[strings.LastIndexAny(spec, "/ ")+1:], "@")
	return name
}
