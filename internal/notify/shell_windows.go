package notify

import (
	"context"
	"os/exec"
	"syscall"
)

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	shell := exec.CommandContext(ctx, "cmd.exe")
	// cmd does not read arguments as Go would quote them.
	shell.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return shell
}

func shellFoundNoCommand(status int) bool { return status == 9009 }
