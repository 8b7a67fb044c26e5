package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/backup"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
)

func init() { register(newBackupCommand) }

func newBackupCommand(g *cli.Globals) *cobra.Command {
	command := &cobra.Command{
		Use:     "backup FILE",
		Short:   "Save the log and the data folder to a file, also while the service runs",
		Long:    "Save the log and the data folder to a new file. It holds tokens and copies of configs, so keep it private.",
		Example: "  mcpx backup mcpx.zip\n  mcpx restore mcpx.zip --data ./restored",
		Args:    cli.Args("FILE"),
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, args []string) error {
			log, done, err := service.OpenLog(cmd.Context(), dir)
			if err != nil {
				return err
			}
			defer done()
			if err := backup.Write(cmd.Context(), log, dir, args[0]); err != nil {
				return fmt.Errorf("no backup was written: %w", err)
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Saved to %s. It holds credentials: keep it private.\n", render.Line(args[0]))
			return nil
		}),
	}
	// Else `mcpx backup restore` would write a backup named "restore".
	alias := newRestoreCommand(g)
	alias.Short = "The same as 'mcpx restore'"
	command.AddCommand(alias)
	return command
}
