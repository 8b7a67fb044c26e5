// Package cli holds what the two commands share: the common flags, exit
// statuses and the way errors are printed.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
)

// ExitStatus, returned as an error, ends the program with that status and no message.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// ErrFound ends a command that found a failure and has already said so.
const ErrFound = ExitStatus(1)

// Globals are the flags that every command takes.
type Globals struct {
	Data   string
	Output render.Format
}

// Bind adds the flags, and the settings that both commands share, to root.
func (g *Globals) Bind(root *cobra.Command) {
	g.Output = render.Table
	root.Version = buildinfo.Version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVar(&g.Data, "data", "", "data `folder` (default: $MCPX_DATA, else the user's state folder)")
	root.PersistentFlags().VarP(&g.Output, "output", "o", "table, json or csv")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
}

// Dir is the data folder. It may not exist yet.
func (g *Globals) Dir() (datadir.Dir, error) { return datadir.Resolve(g.Data) }

// Run executes root and returns the exit status: 0, an ExitStatus, or 2 for
// any other error. The first interrupt ends the command's context, and a
// second one the process.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	err := root.ExecuteContext(ctx)
	var status ExitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintf(root.ErrOrStderr(), "%s: %s\n", root.Name(), render.Text(err.Error()))
	return 2
}
