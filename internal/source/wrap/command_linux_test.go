package wrap

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

func TestNoProcessOutlivesTheWrapper(t *testing.T) {
	for name, c := range map[string]struct {
		signal syscall.Signal
		args   []string
	}{
		"the client closes its end":       {0, nil},
		"SIGTERM":                         {syscall.SIGTERM, nil},
		"SIGKILL":                         {syscall.SIGKILL, nil},
		"SIGKILL, with a detached helper": {syscall.SIGKILL, []string{"-detach"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(t.TempDir(), "pids")
			client, wrapper := connect(t, wrapped(t, testrig.NewHome(t), append(c.args, "-stubborn", "-pid-file", file, "-child", file)...))
			content, err := os.ReadFile(file)
			pids := strings.Fields(string(content))
			if len(pids) != 2 {
				t.Fatalf("processes: %q, %v", pids, err)
			}
			if c.signal == 0 {
				testrig.Must(t, client.Close())
			} else {
				testrig.Must(t, syscall.Kill(wrapper.Pid(), c.signal))
			}
			wrapper.Wait()
			for _, pid := range pids {
				testrig.Eventually(t, "the end of process "+pid, func() bool {
					stat, err := os.ReadFile("/proc/" + pid + "/stat")
					return err != nil || strings.Contains(string(stat), ") Z ")
				})
			}
		})
	}
}

// BenchmarkCall times one tool call to a Go server over pipes. What the real
// binary adds is the difference between the two; it also reports its memory.
func BenchmarkCall(b *testing.B) {
	home := testrig.NewHome(b)
	for _, way := range []string{"direct", "wrapped"} {
		b.Run(way, func(b *testing.B) {
			cmd := wrapped(b, home)
			if way == "direct" {
				cmd = home.Command(fakemcp.Program)
			}
			client, process := connect(b, cmd)
			call := toolCall(1, "echo", `"text":"`+strings.Repeat("x", 200)+`"`)
			for b.Loop() {
				client.says(call)
				<-client.lines
			}
			if way == "wrapped" {
				b.ReportMetric(megabytes(b, process.Pid(), "VmRSS"), "resident-MB")
				b.ReportMetric(megabytes(b, process.Pid(), "RssAnon"), "private-MB")
			}
		})
	}
}

func megabytes(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	testrig.Must(b, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	kibibytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	testrig.Must(b, err)
	return kibibytes * 1024 / 1e6
}
