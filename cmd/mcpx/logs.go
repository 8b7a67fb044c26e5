package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/source/clientlog"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(newLogsCommand) }

var logsHeader = []string{"time", "proxy", "server", "result", "code", "cause"}

func newLogsCommand(g *cli.Globals) *cobra.Command {
	var client string
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs",
		Short: "Turn the logs of this machine's MCP clients into events",
		Long: "Logs reads what Claude Code, Claude Desktop, Cursor and VS Code have logged of\n" +
			"their servers, records each start and failure once, and prints the new ones.\n" +
			"'mcpx serve' does the same by itself.",
		Example: "  mcpx logs\n  mcpx logs --follow --client claude-desktop",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := g.Dir()
			if err != nil {
				return err
			}
			env, err := clientconfig.CurrentEnv(dir)
			if err != nil {
				return err
			}
			reader, err := clientlog.NewReader(env, client)
			if err != nil {
				return err
			}
			reader.Problem = func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), "mcpx: skipped a log:", render.Line(err.Error())) }
			if follow {
				return followLogs(cmd, g.Output, dir, reader)
			}
			return readLogs(cmd, g.Output, dir, reader)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on reading until interrupted")
	cmd.Flags().StringVar(&client, "client", "", "only this `client`: "+strings.Join(clientlog.Clients(), ", "))
	return cmd
}

func readLogs(cmd *cobra.Command, format render.Format, dir datadir.Dir, reader *clientlog.Reader) error {
	rows, shown := render.Rows{Header: logsHeader}, []schema.Event{}
	err := reader.Read(cmd.Context(), recordLogEvents(dir, func(event schema.Event) error {
		rows.Add(logCells(event)...)
		shown = append(shown, event)
		return nil
	}))
	switch {
	case err != nil:
		return err
	case reader.Logs() == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), "Found no MCP logs; mcpx reads those of", strings.Join(clientlog.Clients(), ", ")+".")
	case len(shown) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing new in the logs; 'mcpx-report events' shows what was read before.")
	}
	if len(shown) == 0 && format == render.Table {
		return nil
	}
	return render.Write(cmd.OutOrStdout(), format, rows, shown)
}

func followLogs(cmd *cobra.Command, format render.Format, dir datadir.Dir, reader *clientlog.Reader) error {
	ctx, stream := cmd.Context(), render.NewStream(cmd.OutOrStdout(), format, logsHeader...)
	var unwritten error
	publish := recordLogEvents(dir, func(event schema.Event) error {
		unwritten = stream.Write(event, logCells(event)...)
		return unwritten
	})
	fmt.Fprintln(cmd.ErrOrStderr(), "mcpx: following the clients' logs; press Ctrl-C to stop")
	// The service may be restarting. Lines that were not recorded stay unread, so trying again loses none.
	for failing := false; unwritten == nil && ctx.Err() == nil; {
		err := reader.Poll(ctx, publish)
		if err != nil && !failing && unwritten == nil && ctx.Err() == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "mcpx: cannot record events, and will try again:", render.Line(err.Error()))
		}
		failing = err != nil
		_ = bus.Pause(ctx, clientlog.Interval) // an interrupt is how following ends
	}
	return unwritten
}

// recordLogEvents opens the pipeline for each batch, so that a follower does not keep the data folder locked.
func recordLogEvents(dir datadir.Dir, show func(schema.Event) error) clientlog.Publish {
	return func(ctx context.Context, events []schema.Event) error {
		pipeline, err := service.Open(ctx, dir)
		if err != nil {
			return err
		}
		if err = pipeline.Bus.PublishEvents(ctx, events); err == nil {
			err = pipeline.Settle(ctx)
		}
		pipeline.Close()
		for i := 0; err == nil && i < len(events); i++ {
			err = show(classifier.Default().Stamp(events[i].Sanitized()))
		}
		return err
	}
}

func logCells(e schema.Event) []string {
	return []string{e.Time.Local().Format(time.DateTime), e.Proxy, e.Server, string(e.Kind), string(e.Code), e.Cause}
}
