package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/settings"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(newServeCommand) }

func newServeCommand(g *cli.Globals) *cobra.Command {
	var config service.Config
	var file string
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.Flags(flags)
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the pipeline, the dashboard and the HTTP API",
		Long: `Run the pipeline, the dashboard and the HTTP API until interrupted.

Each flag can also be set as a variable (--nats-url is MCPX_NATS_URL) or in the
config file (nats_url = "…"). A flag beats a variable, which beats the file.`,
		Example: "  mcpx serve\n  mcpx serve --heal --slack-webhook \"$SLACK_URL\"\n  mcpx serve --nats-url \"$NATS_URL\" --stages classifier",
		Args:    cobra.NoArgs,
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, _ []string) error {
			if err := service.ApplySettings(flags, dir, file); err != nil {
				return err
			}
			limitMemory()
			running, err := service.Start(cmd.Context(), dir, config, serviceLog(cmd.ErrOrStderr()))
			if errors.Is(err, context.Canceled) { // an interrupt is how a service ends, also one that is starting
				return nil
			} else if err != nil {
				return settings.Explain(flags, err)
			}
			defer running.Close()
			greet(cmd.ErrOrStderr(), running)
			<-cmd.Context().Done()
			return nil
		}),
	}
	command.Flags().StringVar(&file, "config", "", "TOML config `file` (default: $MCPX_CONFIG, else config.toml in the data folder)")
	command.Flags().AddFlagSet(flags)
	cli.Offer(command, "stages", config.Stages...) // all of them, until the flags are parsed
	cli.Offer(command, "sync", "interval", "always")
	return command
}

// limitMemory has the collector work harder before a flood grows the heap past this size.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(180 << 20)
	}
}

func serviceLog(w io.Writer) *slog.Logger {
	log := slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			attr.Value = slog.StringValue(schema.Redact(attr.Value.String()))
		}
		return attr
	}}))
	slog.SetDefault(log)
	return log
}

func greet(w io.Writer, s *service.Service) {
	fmt.Fprintln(w, "mcpx is ready")
	fmt.Fprintln(w, "  data       ", s.Dir)
	fmt.Fprintln(w, "  stages     ", strings.Join(s.Config.Stages, ", "))
	fmt.Fprintln(w, "  NATS       ", bus.Hosts(s.Endpoint.NATSURL), "(credentials: endpoint.json in the data folder)")
	if s.HTTP != nil {
		fmt.Fprintf(w, "  dashboard   %s/#token=%s\n", s.Endpoint.HTTPURL, s.Endpoint.Token)
	}
}
