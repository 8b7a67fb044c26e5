package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/source/wrap"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(newWrapCommand) }

func newWrapCommand(g *cli.Globals) *cobra.Command {
	var config wrap.Config
	var setup wrapSetup
	cmd := &cobra.Command{
		Use:   "wrap --server NAME [--proxy NAME] -- COMMAND…",
		Short: "Stand between a client and a stdio server, and restart it when it dies",
		Long: `Wrap passes a stdio session through unchanged, and reports what happens to the
server. It moves stray output from stdout to stderr. When the server dies, open
requests get an error with the code and cause, and the client carries on with a
new process. No tool call is ever repeated.

With --install or --uninstall it previews the edit to your clients' configs, for
the servers that you name or for all. Add --execute to make it.`,
		Example: `  mcpx wrap --install
  mcpx wrap --install --client cursor github --execute
  mcpx wrap --server files -- npx -y @modelcontextprotocol/server-filesystem .`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if setup.install || setup.uninstall {
				if cmd.ArgsLenAtDash() >= 0 || config.Proxy != "" {
					return errors.New("--install and --uninstall take the names of servers, and neither a command nor --proxy")
				}
				if config.Server != "" {
					args = append(args, config.Server)
				}
				return setup.run(cmd, g, args)
			}
			if setup != (wrapSetup{}) {
				return errors.New("--client, --config and --execute go with --install or --uninstall")
			}
			return runWrap(cmd, g, config, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Server, "server", "", "the server's `name`")
	flags.StringVar(&config.Proxy, "proxy", "", "the proxy `name` to report under (default: the doctor's for this entry, else MACHINE/wrap)")
	flags.DurationVar(&config.StartTimeout, "start-timeout", wrap.DefaultStartTimeout, "how long the server may take over its handshake")
	flags.BoolVar(&setup.install, "install", false, "put the wrapper in front of the stdio servers of your clients")
	flags.BoolVar(&setup.uninstall, "uninstall", false, "take the wrapper out of your clients' configs")
	flags.StringVar(&setup.client, "client", "", "edit only this `client`'s configs, or name the dialect of --config")
	flags.StringVar(&setup.config, "config", "", "edit only this `file`")
	flags.BoolVar(&setup.execute, "execute", false, "make the edit, rather than preview it")
	cmd.MarkFlagsMutuallyExclusive("install", "uninstall")
	return cmd
}

func runWrap(cmd *cobra.Command, g *cli.Globals, config wrap.Config, args []string) error {
	if config.Server == "" || len(args) == 0 || cmd.ArgsLenAtDash() > 0 {
		return errors.New("wrap needs a name and a command: mcpx wrap --server NAME -- COMMAND…")
	}
	if err := schema.CheckName(config.Server); err != nil {
		return fmt.Errorf("bad --server: %w", err)
	}
	if err := schema.CheckName(config.Proxy); err != nil && config.Proxy != "" {
		return fmt.Errorf("bad --proxy: %w", err)
	}
	if config.StartTimeout <= 0 {
		return errors.New("--start-timeout must be above zero")
	}
	// A wrapper runs for each server of each client, and has little to do.
	runtime.GOMAXPROCS(min(2, runtime.GOMAXPROCS(0)))
	debug.SetGCPercent(40)
	// Without this, a client that closes our stdout would end us before the server.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	config.Dir, _ = g.Dir() // without a data folder the session runs all the same
	config.Command, config.Args = args[0], args[1:]
	config.Stdin, config.Stdout, config.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	err := wrap.Run(cmd.Context(), config)
	if errors.Is(err, wrap.ErrServerFailed) {
		return cli.ErrFound
	}
	return err
}
