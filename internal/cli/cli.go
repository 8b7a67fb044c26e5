// Package cli holds what the two commands share: the common flags, exit
// statuses and the way errors are printed.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
)

// ExitStatus is an error that ends the program with that status and no message.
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
	_ = root.MarkPersistentFlagDirname("data") // fails only for an unknown flag
	Offer(root, "output", render.Table, render.JSON, render.CSV)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
}

// Offer has the shell complete a flag with these values.
func Offer[T ~string](cmd *cobra.Command, flag string, values ...T) {
	words := make([]cobra.Completion, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// Dir is the data folder. It may not exist yet.
func (g *Globals) Dir() (datadir.Dir, error) { return datadir.Resolve(g.Data) }

// InDir makes a command's RunE from a function that needs the data folder.
func (g *Globals) InDir(run func(cmd *cobra.Command, dir datadir.Dir, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dir, err := g.Dir()
		if err != nil {
			return err
		}
		return run(cmd, dir, args)
	}
}

// Args accepts just the named arguments; one in brackets may be left out.
func Args(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return fmt.Errorf("too many arguments; use: %s", cmd.UseLine())
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("%s is missing; use: %s", names[len(args)], cmd.UseLine())
		}
		return nil
	}
}

// refuseUnknown makes a mistyped subcommand an error. Cobra would print the help and succeed.
func refuseUnknown(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if command.HasSubCommands() && !command.Runnable() {
			command.Args = cobra.NoArgs
			command.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
		refuseUnknown(command)
	}
}

// Run executes root and returns the exit status: 0, an ExitStatus, or 2 for
// any other error. The first interrupt ends the command's context, and a
// second one the process.
func Run(root *cobra.Command) int {
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // listening for it would undo nohup
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	defer stop()
	context.AfterFunc(ctx, stop)
	refuseUnknown(root)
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
