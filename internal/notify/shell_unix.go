//go:build !windows

package notify

import (
	"context"
	"os/exec"
)

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	return exec.CommandContext(ctx, "/bin/sh", "-c", line)
}

func shellFoundNoCommand(status int) bool { return status == 126 || status == 127 }
