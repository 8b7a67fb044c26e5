package main

import (
	"errors"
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
		Long:    "Save the log and the data folder to a new file, or with - to the standard output.\nIt holds tokens and copies of configs, so keep it private.",
		Example: "  mcpx backup mcpx.zip\n  mcpx restore mcpx.zip --data ./restored",
		Args:    cli.Args("FILE"),
		RunE:    g.InDir(writeBackup),
	}
	// Else `mcpx backup restore` would write a backup named "restore".
	alias := newRestoreCommand(g)
	alias.Short = "The same as 'mcpx restore'"
	command.AddCommand(alias)
	return command
}

func writeBackup(cmd *cobra.Command, dir datadir.Dir, args []string) error {
	ctx, file := cmd.Context(), args[0]
	if file == "-" && render.ScreenOf(cmd.OutOrStdout()).IsTerminal() {
		return errors.New("a backup is no text for a terminal; name a file, or redirect the output")
	}
	log, err := service.OutsideLog(ctx, dir)
	switch {
	case err != nil:
		return err
	case log != nil:
		defer log.Close()
	case !backup.HasData(dir): // else a mistyped --data would give a good backup of nothing
		return fmt.Errorf("there is nothing to back up in %s; name the data folder with --data", dir)
	default:
		pipeline, err := service.Open(ctx, dir)
		if err != nil {
			return err
		}
		defer pipeline.Close()
		log = pipeline.Bus
	}
	if file == "-" {
		file, err = "the output", backup.Write(ctx, log, dir, cmd.OutOrStdout())
	} else {
		err = backup.WriteFile(ctx, log, dir, file)
	}
	if err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Saved to %s. It holds credentials: keep it private.\n", render.Line(file))
	return nil
}
