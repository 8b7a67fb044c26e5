package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/schema"
)

func newListCodesCommand(g *cli.Globals) *cobra.Command {
	return &cobra.Command{
		Use:   "list-codes",
		Short: "List every code, with the keys of the fixers that can repair it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			catalog := schema.All()
			rows := render.Rows{Header: []string{"code", "severity", "fixers", "meaning"}, Optional: []string{"severity"}}
			for _, entry := range catalog {
				rows.Add(string(entry.Code), string(entry.Severity), strings.Join(fixer.KeysFor(entry.Code), " "), entry.UserMessage)
			}
			if err := render.Write(cmd.OutOrStdout(), g.Output, rows, catalog); err != nil || g.Output != render.Table {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "%d codes. For one in full: %s explain CODE\n", len(catalog), programName())
			return nil
		},
	}
}
