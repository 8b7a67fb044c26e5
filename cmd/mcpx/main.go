// Command mcpx finds out why MCP servers fail, and repairs them.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/complete"
)

// commands holds each command's constructor. A command's own file registers it.
var commands []func(*cli.Globals) *cobra.Command

func register(command func(*cli.Globals) *cobra.Command) { commands = append(commands, command) }

func main() { os.Exit(cli.Run(newRoot())) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "mcpx",
		Short: "Find out why MCP servers fail, and repair them",
		Long:  "mcpx finds out why MCP servers fail, and repairs them. Start with 'mcpx doctor'.",
	}
	var globals cli.Globals
	globals.Bind(root)
	for _, command := range commands {
		root.AddCommand(command(&globals))
	}
	complete.Attach(root, &globals)
	return root
}
