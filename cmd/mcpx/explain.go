package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/internal/render"
)

func init() { register(newExplainCommand) }

func newExplainCommand(g *cli.Globals) *cobra.Command {
	return &cobra.Command{
		Use:     "explain CODE",
		Short:   "Say what a code means, and what to do about it",
		Example: "  mcpx explain MCPX_STDIO_SPAWN_ENOENT\n  mcpx explain http_401 -o json",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one code, such as MCPX_HTTP_401; 'mcpx doctor list-codes' lists them all")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			entry, err := explain.Find(args[0])
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if g.Output == render.Table {
				_, err := io.WriteString(out, explain.Describe(entry, render.ScreenOf(out)))
				return err
			}
			rows := render.Rows{Header: []string{"code", "severity", "status", "user_message", "type", "label", "action"}}
			for _, step := range entry.FixSteps {
				rows.Add(string(entry.Code), string(entry.Severity), string(entry.Status), entry.UserMessage,
					string(step.Type), step.Label, explain.Action(entry, step))
			}
			return render.Write(out, g.Output, rows, entry)
		},
	}
}
