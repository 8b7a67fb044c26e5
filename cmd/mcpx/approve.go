package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(newApproveCommand) }

func newApproveCommand(g *cli.Globals) *cobra.Command {
	var scope doctor.Scope
	var all bool
	cmd := &cobra.Command{
		Use:   "approve [SERVER...]",
		Short: "Let the doctor start a project's server, or accept a server's changed tools",
		Long: `Approves a project's entry as it is written now, and the changes to a server's
tools that the doctor has shown. A later change needs a new approval. Without a
name or --all, it only lists what waits. It starts no server, and changes
nothing in a client.`,
		Example: `  mcpx approve
  mcpx approve github`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if scope.Names = names; all && len(names) > 0 {
				return errors.New("give either names or --all")
			}
			return approve(cmd, g, scope, all || len(names) > 0)
		},
	}
	bindScope(cmd, &scope)
	cmd.Flags().BoolVar(&all, "all", false, "approve all that waits")
	return cmd
}

func approve(cmd *cobra.Command, g *cli.Globals, scope doctor.Scope, grant bool) error {
	dir, err := g.Dir()
	if err != nil {
		return err
	}
	env, err := clientconfig.CurrentEnv(dir)
	if err != nil {
		return err
	}
	survey, err := doctor.Known(dir, env, scope)
	if err != nil {
		return err
	}
	pending, err := doctor.ListPending(dir, survey.Entries)
	if err == nil && grant {
		err = grantAll(cmd, dir, pending, scope.Names)
	}
	if err != nil {
		return err
	}
	if g.Output == render.Table {
		printPending(cmd.OutOrStdout(), pending, doctor.Advice{Program: programName(), Data: g.Data, Scope: scope, Survey: survey})
		return nil
	}
	rows := render.Rows{Header: []string{"server", "proxy", "path", "code", "approved", "details"}}
	for _, p := range pending {
		rows.Add(p.Server, p.Proxy, p.Path, string(p.Code), strconv.FormatBool(p.Approved), strings.Join(p.Details, "\n"))
	}
	return render.Write(cmd.OutOrStdout(), g.Output, rows, pending)
}

func grantAll(cmd *cobra.Command, dir datadir.Dir, pending []doctor.Pending, names []string) error {
	for _, p := range pending {
		twin := slices.IndexFunc(pending, func(other doctor.Pending) bool { return other.Server == p.Server && other.Proxy != p.Proxy })
		if twin >= 0 && len(names) > 0 {
			return fmt.Errorf("%q waits in both %s and %s; choose one with --proxy", p.Server, p.Proxy, pending[twin].Proxy)
		}
	}
	var events []schema.Event
	for i := range pending {
		granted, err := pending[i].Grant(dir)
		if err != nil {
			return err
		}
		events = append(events, granted...)
	}
	if len(events) == 0 {
		return nil
	}
	pipeline, err := service.Open(cmd.Context(), dir)
	if err != nil {
		return fmt.Errorf("approved, but not yet recorded, which the next 'mcpx doctor' does: %w", err)
	}
	defer pipeline.Close()
	if err := pipeline.Bus.PublishEvents(cmd.Context(), events); err != nil {
		return err
	}
	return pipeline.Settle(cmd.Context())
}

func printPending(out io.Writer, pending []doctor.Pending, advice doctor.Advice) {
	if len(pending) == 0 {
		fmt.Fprintln(out, "Nothing waits for approval.")
		return
	}
	for _, p := range pending {
		state, what := "Waiting", p.Server
		if p.Approved {
			state = "Approved"
		}
		if p.Code == schema.QuarantineToolChanged {
			what = "the changed tools of " + p.Server
		}
		fmt.Fprintln(out, render.Line(fmt.Sprintf("%s: %s, in %s", state, what, p.Path)))
		for _, line := range p.Details {
			fmt.Fprintln(out, "  "+render.Line(line))
		}
		if !p.Approved {
			fmt.Fprintln(out, "  To approve: "+render.Line(advice.Approve(p)))
		}
	}
	if slices.ContainsFunc(pending, func(p doctor.Pending) bool { return p.Approved && p.Code == schema.QuarantinePendingApproval }) {
		fmt.Fprintln(out, "To check now, run: "+render.Line(advice.Doctor()))
	}
}
