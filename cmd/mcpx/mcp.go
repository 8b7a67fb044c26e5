package main

import (
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/mcpserver"
	"github.com/mcpx-diag/mcpx/internal/render"
)

func init() { register(newMCPCommand) }

func newMCPCommand(g *cli.Globals) *cobra.Command {
	var allowFix bool
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve mcpx as MCP tools, so that an agent can ask why its tools are gone",
		Long: "Serve the tools list_connections, diagnose, explain_code, recent_failures and fix\n" +
			"on stdin and stdout. They work with or without a running 'mcpx serve'.",
		Example: `  {"mcpServers": {"mcpx": {"command": "mcpx", "args": ["mcp"]}}}`,
		Args:    cli.Args(),
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, _ []string) error {
			if render.ScreenOf(cmd.OutOrStdout()).IsTerminal() {
				fmt.Fprintln(cmd.ErrOrStderr(), "mcpx: waiting for an MCP client on stdin; see 'mcpx mcp --help'")
			}
			if err := mcpserver.New(dir, allowFix).Run(cmd.Context(), &mcp.StdioTransport{}); cmd.Context().Err() == nil {
				return err
			}
			return nil // a signal is how many clients end a server
		}),
	}
	cmd.Flags().BoolVar(&allowFix, "allow-fix", false, "let the fix tool carry repairs out, and not only preview them")
	return cmd
}
