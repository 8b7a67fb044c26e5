//go:build unix

package schema

import (
	"os/exec"
	"testing"
)

func TestEventFromARealExit(t *testing.T) {
	_, err := exec.Command("/bin/sh", "-c", "echo why >&2; exit 3").Output()
	if got := EventFromError(err); got.ExitCode == nil || *got.ExitCode != 3 || got.Stderr != "why\n" || got.Signal != "" {
		t.Errorf("exit: got %+v", got)
	}
	err = exec.Command("/bin/sh", "-c", "kill -KILL $$").Run()
	if got := EventFromError(err); got.ExitCode != nil || got.Signal != "SIGKILL" {
		t.Errorf("signal: got %+v", got)
	}
}
