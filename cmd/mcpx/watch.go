package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/notify"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/internal/watch"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(newWatchCommand) }

type watchFlags struct {
	watch.Watch
	since, exec, natsURL string
}

func newWatchCommand(g *cli.Globals) *cobra.Command {
	var f watchFlags
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow failures as they happen, or run a command when a server's state changes",
		Long: "Watch prints each failure with its code as the running service classifies it.\n\n" +
			"With --exec it follows changes of state instead, and runs the command whenever\n" +
			"a server breaks or recovers. The change is one line of JSON on its stdin.",
		Example: "  mcpx watch --code 'MCPX_OAUTH_*' --since 1h\n  mcpx watch --durable pager --exec ./page.sh",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("exec") && strings.TrimSpace(f.exec) == "" {
				return errors.New("--exec needs a command")
			}
			if err := f.run(cmd, g); cmd.Context().Err() == nil {
				return err
			}
			return nil // an interrupt is how a watch ends
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Code, "code", "", "only codes that match this `glob`")
	flags.StringVar(&f.Server, "server", "", "only servers that match this `glob`")
	flags.StringVar(&f.Proxy, "proxy", "", "only proxies that match this `glob`")
	flags.StringVar(&f.since, "since", "", "start with what arrived since this `time`: 90m, 7d, a date")
	flags.StringVar(&f.Durable, "durable", "", "keep the place under this `name`, and go on from there next time")
	flags.StringVar(&f.exec, "exec", "", "run this shell `command` for each change of state")
	flags.StringVar(&f.natsURL, "nats-url", "", "`URL` of a remote service's NATS (default: $MCPX_NATS_URL, else the local service)")
	return cmd
}

func (f watchFlags) run(cmd *cobra.Command, g *cli.Globals) error {
	ctx := cmd.Context()
	say := func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), "mcpx:", render.Line(text)) }
	w, err := f.Checked()
	if err != nil {
		return err
	}
	if w.Since, err = view.ParseSince(f.since, time.Now()); err != nil {
		return err
	}
	w.Ready = func() { say("watching; press Ctrl-C to stop") }
	dir, err := g.Dir()
	if err != nil {
		return err
	}
	b, err := bus.Connect(ctx, f.natsURL, dir, nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { say("the service is away; waiting for it") }),
		nats.ReconnectHandler(func(*nats.Conn) { say("the service is back") }))
	if err != nil {
		return err
	}
	defer b.Close()

	if f.exec != "" {
		command := notify.Command{Line: f.exec, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Warn: func(err error) { say(err.Error()) }}
		return w.Changes(ctx, b, func(change schema.StateChange) error { return command.Notify(ctx, change) })
	}
	out := render.NewStream(cmd.OutOrStdout(), g.Output, "time", "proxy", "server", "code", "cause")
	return w.Failures(ctx, b, func(event schema.Event) error {
		at := event.Time.Format(time.RFC3339Nano)
		if g.Output == render.Table {
			at = event.Time.Local().Format(time.DateTime)
		}
		return out.Write(event, at, event.Proxy, event.Server, string(event.Code), event.Cause)
	})
}
