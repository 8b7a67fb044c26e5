package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// runTiny returns the rows that have a verdict. The command itself fails if an event is missing.
func runTiny(t *testing.T, only string) (judged []string) {
	t.Parallel()
	testrig.Binary(t, "./cmd/mcpx-report")
	testrig.Binary(t, "./internal/testrig/fakemcp/cmd/fakemcp")
	programs := filepath.Dir(testrig.Binary(t, "./cmd/mcpx"))
	command := testrig.NewHome(t).Command("./internal/benchmark",
		"-programs", programs, "-only", only, "-events", "500", "-flood", "1000", "-servers", "10", "-rounds", "1")
	for line := range strings.Lines(testrig.Start(t, command).Wait().Want(0).Stdout) {
		if strings.HasSuffix(line, " met\n") || strings.HasSuffix(line, " MISSED\n") {
			judged = append(judged, line)
		}
	}
	return judged
}

func TestEveryTargetGetsAVerdict(t *testing.T) {
	for only, want := range map[string]int{"burst,latency,caller,servers": 7, "flood": 10} {
		t.Run(only, func(t *testing.T) {
			if judged := runTiny(t, only); len(judged) != want {
				t.Errorf("want %d verdicts, got %q", want, judged)
			}
		})
	}
}

func TestBesideAlertmanager(t *testing.T) {
	if _, err := exec.LookPath("prometheus-alertmanager"); err != nil {
		t.Skip("needs prometheus-alertmanager on PATH")
	}
	if judged := runTiny(t, "http,emitter"); len(judged) != 2 {
		t.Errorf("want 2 verdicts, got %q", judged)
	}
}

func TestBodiesHoldEveryEventOnce(t *testing.T) {
	for _, count := range []int{100, 128, 300} {
		w := workload{count, newWorkload(min(count, 2*perRequest), 10, 0).pool}
		events := 0
		for _, body := range w.bodies(perRequest, asEvent) {
			events += strings.Count(string(body), `{"proxy":`)
		}
		if events != count {
			t.Errorf("the bodies of %d events hold %d", count, events)
		}
	}
}
