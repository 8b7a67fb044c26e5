package wrap

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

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

// BenchmarkCall times tool calls to a Go server over pipes, directly and through
// the real binary in turn. Memory is the wrapper's: resident is the mean while
// calls run, private the part of it that no other process can share, and peak
// the most since the start, when all of the program is mapped.
func BenchmarkCall(b *testing.B) {
	home := testrig.NewHome(b)
	direct, _ := connect(b, home.Command(fakemcp.Program))
	through, wrapper := connect(b, wrapped(b, home))
	call := toolCall(1, "echo", `"text":"`+strings.Repeat("x", 200)+`"`)
	timed := func(client *peer) time.Duration {
		start := time.Now()
		client.says(call)
		<-client.lines
		return time.Since(start)
	}
	var added time.Duration
	var resident, samples float64
	for calls := 0; b.Loop(); calls++ {
		added += timed(through) - timed(direct)
		if calls%100 == 0 {
			resident, samples = resident+megabytes(b, wrapper.Pid(), "VmRSS"), samples+1
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added.Seconds()*1000/float64(b.N), "added-ms/call")
	b.ReportMetric(resident/samples, "resident-MB")
	b.ReportMetric(megabytes(b, wrapper.Pid(), "RssAnon"), "private-MB")
	b.ReportMetric(megabytes(b, wrapper.Pid(), "VmHWM"), "peak-MB")
}

func TestTheMemoryOfAHugeMessageIsGivenBack(t *testing.T) {
	const size = 32 << 20
	client, wrapper := connect(t, wrapped(t, testrig.NewHome(t)))
	client.says(toolCall(1, "echo", `"text":"`+strings.Repeat("x", size)+`"`))
	if got := len(client.hearsOf()); got < size {
		t.Fatalf("the answer has %d bytes", got)
	}
	testrig.Eventually(t, "the wrapper is small again", func() bool { return megabytes(t, wrapper.Pid(), "RssAnon") < 20 })
}

func megabytes(t testing.TB, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	testrig.Must(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	kibibytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	testrig.Must(t, err)
	return kibibytes * 1024 / 1e6
}
