package notify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	commandTries   = 3
	commandTimeout = time.Minute
)

// Command is a shell command line that hears of changes. A change reaches it
// on stdin alone, so nothing that a server wrote can become part of a command.
type Command struct {
	Line           string
	Stdout, Stderr io.Writer
	// Warn hears of each run that failed.
	Warn func(error)

	firstRetry time.Duration
}

// Notify runs the command for one change, again if it fails, and then gives
// up with a warning. It returns an error only if the change is still owed:
// ctx ended, or the command cannot be run at all.
func (c Command) Notify(ctx context.Context, change schema.StateChange) error {
	var input bytes.Buffer
	if err := render.WriteJSONLine(&input, change); err != nil {
		return err
	}
	for try, pause := 1, cmp.Or(c.firstRetry, firstRetry); ctx.Err() == nil; try, pause = try+1, 2*pause {
		err := c.run(ctx, input.Bytes())
		exit, ran := errors.AsType[*exec.ExitError](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !ran || shellFoundNoCommand(exit.ExitCode()):
			return fmt.Errorf("the command of --exec cannot be run (%w); check its name and permissions", err)
		case try == commandTries:
			c.Warn(fmt.Errorf("the command failed %d times (%w); skipping the change of %s to %s", try, err, change.Server, change.Status))
			return nil
		}
		c.Warn(fmt.Errorf("the command failed (%w); trying again in %s", err, pause))
		_ = bus.Pause(ctx, pause) // the loop looks at ctx
	}
	return ctx.Err()
}

func (c Command) run(ctx context.Context, input []byte) error {
	ctx, release := lingering(ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	shell := shellCommand(ctx, c.Line)
	shell.Stdin, shell.Stdout, shell.Stderr = bytes.NewReader(input), c.Stdout, c.Stderr
	shell.WaitDelay = time.Second // what it leaves in the background may hold its pipes
	err := shell.Run()
	switch {
	case shell.ProcessState != nil && shell.ProcessState.Success():
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%w after %s", err, commandTimeout)
	}
	return err
}
