package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/backup"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
)

func init() { register(newRestoreCommand) }

func newRestoreCommand(g *cli.Globals) *cobra.Command {
	var target backup.Target
	var natsURL string
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Bring a backup back, while no service runs",
		Long:  "Bring a backup back from a file, or with - from the standard input, while no service runs.",
		Args:  cli.Args("FILE"),
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, args []string) (err error) {
			ctx := cmd.Context()
			if target.Dir = dir; natsURL != "" {
				target.Outside, err = bus.Connect(ctx, natsURL, dir)
			} else {
				target.Outside, err = service.OutsideLog(ctx, dir)
			}
			if err != nil {
				return err
			}
			if target.Outside != nil {
				defer target.Outside.Close()
			}
			var aside string
			if args[0] == "-" {
				aside, err = backup.RestoreFrom(ctx, cmd.InOrStdin(), target)
			} else {
				aside, err = backup.Restore(ctx, args[0], target)
			}
			if aside != "" {
				fmt.Fprintln(cmd.ErrOrStderr(), "The earlier data is in", render.Line(aside))
			}
			if err != nil {
				return err
			}
			if target.Outside == nil { // make SQLite now, so that reports answer with no service
				pipeline, err := service.Open(ctx, dir)
				if err != nil {
					return err
				}
				defer pipeline.Close()
				if err := pipeline.Settle(ctx); err != nil {
					return err
				}
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "Restored into", render.Line(string(dir)))
			return nil
		}),
	}
	command.Flags().BoolVar(&target.Replace, "replace", false, "move the folder's present data aside, and restore in its place")
	command.Flags().StringVar(&natsURL, "nats-url", "", "restore the log into this outside NATS `URL` (default: the service's nats_url, else the data folder)")
	return command
}
