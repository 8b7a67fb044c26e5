package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/view"
)

func init() { register(newMuteCommand) }

func newMuteCommand(g *cli.Globals) *cobra.Command {
	var mute bus.Muted
	var length string
	command := &cobra.Command{
		Use:   "mute SERVER",
		Short: "Stop notifications about a server",
		Long: `Stop notifications about a server. Its events are still recorded, and reports show it as muted.
With no flag, the mute lasts until it is lifted with --off.`,
		Example: "  mcpx mute github --for 2h\n  mcpx mute github --until-recovered\n  mcpx mute github --off",
		Args:    cli.Args("SERVER"),
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, args []string) error {
			if mute.Off && (mute.UntilRecovered || cmd.Flags().Changed("for")) {
				return errors.New("--off ends a mute, so it goes with neither --for nor --until-recovered")
			}
			mute.ID, mute.Time, mute.Server = bus.NewID(), time.Now().UTC(), args[0]
			if cmd.Flags().Changed("for") {
				lasts, err := view.ParseDuration(length)
				if err != nil || lasts == 0 {
					return fmt.Errorf("--for takes a length of time such as 90m, 24h or 7d, not %q", length)
				}
				mute.Until = mute.Time.Add(lasts)
			}
			if err := publishMute(cmd.Context(), dir, &mute); err != nil {
				return err
			}
			return printMute(cmd.OutOrStdout(), g.Output, mute)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&mute.Proxy, "proxy", "", "the server's proxy, by `name`, if several have such a server")
	flags.StringVar(&length, "for", "", "end the mute after this `time`, such as 90m or 7d")
	flags.BoolVar(&mute.UntilRecovered, "until-recovered", false, "end the mute at the server's next ok")
	flags.BoolVar(&mute.Off, "off", false, "end the mute now")
	return command
}

// publishMute fills in the proxy, and returns once reports show the mute.
func publishMute(ctx context.Context, dir datadir.Dir, mute *bus.Muted) error {
	pipeline, err := service.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer pipeline.Close()
	if err := pipeline.Settle(ctx); err != nil {
		return err
	}
	server, err := view.FindServer(ctx, pipeline.Store, mute.Proxy, mute.Server)
	if err != nil {
		return err
	}
	mute.Proxy = server.Proxy
	if _, err := pipeline.Bus.Publish(ctx, bus.Mute.Subject(mute.Proxy, mute.Server), mute); err != nil {
		return err
	}
	return pipeline.Settle(ctx)
}

func printMute(out io.Writer, format render.Format, mute bus.Muted) error {
	if format == render.Table {
		state := "muted " + view.MuteTerm(mute)
		if mute.Off {
			state = "not muted"
		}
		_, err := fmt.Fprintf(out, "%s on %s is %s.\n", render.Line(mute.Server), render.Line(mute.Proxy), state)
		return err
	}
	until := ""
	if !mute.Until.IsZero() {
		until = mute.Until.Format(time.RFC3339)
	}
	rows := render.Rows{Header: []string{"proxy", "server", "until", "until_recovered", "off"}}
	rows.Add(mute.Proxy, mute.Server, until, strconv.FormatBool(mute.UntilRecovered), strconv.FormatBool(mute.Off))
	return render.Write(out, format, rows, mute)
}
