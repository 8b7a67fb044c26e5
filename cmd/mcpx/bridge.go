package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/source/bridge"
	"github.com/mcpx-diag/mcpx/internal/textfile"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(newBridgeCommand) }

func newBridgeCommand(g *cli.Globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bridge",
		Short: "Mirror the servers of another proxy",
		Long: `A bridge polls a proxy, and reports each change of its servers until you stop it.
While it runs, 'mcpx fix' repairs those servers through the proxy's own API.`,
	}
	mcpproxy := bridgeFlags{open: bridge.MCPProxy, keyVariable: "MCPPROXY_API_KEY", findKey: bridge.WithLocalKey, interval: 2 * time.Second}
	connections := bridgeFlags{open: bridge.Connections, interval: 5 * time.Second}
	cmd.AddCommand(mcpproxy.bind(g, &cobra.Command{
		Use: "mcpproxy URL", Short: "Mirror the servers of an mcpproxy",
		Example: "  MCPPROXY_API_KEY=… mcpx bridge mcpproxy http://127.0.0.1:8080",
	}), connections.bind(g, &cobra.Command{
		Use: "connections URL", Short: "Mirror mcp-data-platform, or any MCP server with its list_connections tool",
		Example: "  mcpx bridge connections https://platform.example.com/mcp --key-file platform.key",
	}))
	return cmd
}

type bridgeFlags struct {
	open func(bridge.Address) bridge.Proxy
	// keyVariable is where the proxy's own tools look for its key.
	keyVariable string
	// findKey, if set, looks in the proxy's own files when no key was given.
	findKey func(bridge.Address) bridge.Address

	proxy, key, keyFile, natsURL string
	interval                     time.Duration
	once                         bool
}

func (f *bridgeFlags) bind(g *cli.Globals, cmd *cobra.Command) *cobra.Command {
	cmd.Args = cli.Args("URL")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, g, args[0]) }
	flags := cmd.Flags()
	flags.StringVar(&f.proxy, "proxy", "", "the `name` to report under (default: MACHINE/"+cmd.Name()+"@HOST)")
	flags.StringVar(&f.keyFile, "key-file", "", "read the proxy's key from this `file` (default: $MCPX_BRIDGE_KEY)")
	flags.StringVar(&f.key, "api-key", "", "the proxy's `key`; other users can see it here, so prefer --key-file")
	flags.StringVar(&f.natsURL, "nats-url", "", "report to this NATS `URL` (default: $MCPX_NATS_URL, else the local service)")
	flags.DurationVar(&f.interval, "interval", f.interval, "the time between two polls")
	flags.BoolVar(&f.once, "once", false, "poll once and end")
	cmd.MarkFlagsMutuallyExclusive("key-file", "api-key")
	return cmd
}

func (f *bridgeFlags) address(url string) (bridge.Address, error) {
	key := cmp.Or(f.key, os.Getenv("MCPX_BRIDGE_KEY"), os.Getenv(f.keyVariable))
	if f.keyFile != "" {
		content, err := os.ReadFile(f.keyFile)
		if err != nil {
			return bridge.Address{}, fmt.Errorf("cannot read the key: %w", err)
		}
		text, _ := textfile.Decode(content)
		if key = strings.TrimSpace(string(text)); key == "" {
			return bridge.Address{}, fmt.Errorf("the key file %s is empty", f.keyFile)
		}
	}
	address, err := bridge.ParseAddress(url, key)
	if err == nil && f.findKey != nil {
		address = f.findKey(address)
	}
	return address, err
}

func (f *bridgeFlags) run(cmd *cobra.Command, g *cli.Globals, url string) error {
	if f.interval <= 0 {
		return errors.New("--interval must be above zero")
	}
	address, err := f.address(url)
	if err != nil {
		return err
	}
	dir, err := g.Dir()
	if err != nil {
		return err
	}
	machine, err := dir.Machine()
	if err != nil {
		return err
	}
	name := cmp.Or(f.proxy, machine+"/"+cmd.Name()+"@"+address.Host())
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	events, err := emitter.New(emitter.Config{Proxy: name, URL: f.natsURL, DataDir: string(dir), NoHeartbeat: f.once, Logger: logger})
	if err != nil {
		return err
	}
	defer func() { _ = events.Close() }() // it has logged what it had to drop
	proxy := f.open(address)
	defer proxy.Close()

	note := func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), "mcpx:", render.Line(schema.Redact(text))) }
	changes := render.NewStream(cmd.OutOrStdout(), g.Output, "server", "kind", "code", "cause")
	b, err := bridge.New(proxy, bridge.Config{
		Name: name, Dir: dir, Sink: events, Log: bus.RemoteURL(f.natsURL), Interval: f.interval, Note: note,
		Changed: func(e schema.Event) {
			server, kind, code := e.Server, string(e.Kind), string(e.Code)
			if g.Output == render.Table { // wide enough from the first line on
				server, kind, code = fmt.Sprintf("%-20s", server), fmt.Sprintf("%-10s", kind), fmt.Sprintf("%-36s", code)
			}
			_ = changes.Write(e, server, kind, code, cmp.Or(e.Cause, e.Message)) // the log has it either way
		},
	})
	if err != nil {
		return err
	}
	if bus.RemoteURL(f.natsURL) == "" && !dir.Serving() {
		note("no service is running; events wait in the spool for 'mcpx serve' or 'mcpx doctor'")
	}
	unread := func(err error) error {
		if err != nil {
			return fmt.Errorf("cannot read the servers of the proxy at %s: %w", address.Host(), err)
		}
		return nil
	}
	if f.once {
		return unread(b.Once(cmd.Context()))
	}
	stop, err := b.Host().Start(events.Conn())
	if err != nil {
		return err
	}
	defer stop()
	note("mirroring as " + name)
	return unread(b.Run(cmd.Context()))
}
