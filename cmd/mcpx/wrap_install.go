package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/source/wrap"
)

// wrapSetup holds the flags of 'wrap --install' and 'wrap --uninstall'.
type wrapSetup struct {
	install, uninstall, execute bool
	client, config              string
}

func (s wrapSetup) run(cmd *cobra.Command, g *cli.Globals, servers []string) error {
	dir, err := g.Dir()
	if err != nil {
		return err
	}
	files, err := s.files(dir)
	if err != nil {
		return err
	}
	plan, err := wrap.Setup{
		Dir: dir, Files: files, Servers: servers, Uninstall: s.uninstall, Shared: s.config != "" || len(servers) > 0,
	}.Plan()
	if err != nil {
		return err
	}
	if s.execute {
		if err := plan.Apply(cmd.Context()); err != nil {
			return err
		}
	}
	if err := s.print(cmd.OutOrStdout(), g.Output, plan); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), s.nextStep(plan))
	for _, unread := range plan.Unread {
		fmt.Fprintln(cmd.ErrOrStderr(), "Left alone:", render.Line(unread))
	}
	if len(plan.Unread) > 0 {
		return cli.ErrFound
	}
	return nil
}

func (s wrapSetup) files(dir datadir.Dir) ([]clientconfig.File, error) {
	env, err := clientconfig.CurrentEnv(dir)
	if err != nil {
		return nil, err
	}
	if s.config == "" {
		return clientconfig.Discover(env, s.client)
	}
	file, err := clientconfig.Load(env, s.config, s.client)
	return []clientconfig.File{file}, err
}

func (s wrapSetup) print(w io.Writer, format render.Format, plan *wrap.Plan) error {
	rows := render.Rows{Header: []string{"server", "proxy", "action", "note"}}
	for _, entry := range plan.Entries {
		rows.Add(entry.Server, entry.Proxy, entry.Action, entry.Note)
	}
	if format == render.Table {
		for _, edit := range plan.Edits {
			fmt.Fprintln(w, render.Text(edit.Preview))
		}
		if len(plan.Entries) == 0 {
			return nil
		}
	}
	return render.Write(w, format, rows, struct {
		Executed bool `json:"executed"`
		*wrap.Plan
	}{s.execute, plan})
}

func (s wrapSetup) nextStep(plan *wrap.Plan) string {
	var clients []string
	for _, entry := range plan.Entries {
		if title := clientconfig.Title(entry.Client); entry.Action != "skip" && !slices.Contains(clients, title) {
			clients = append(clients, title)
		}
	}
	switch {
	case len(plan.Entries)+len(plan.Unread) == 0:
		return "Found no servers. Name a config file with --config."
	case len(clients) == 0:
		return "Nothing to change."
	case !s.execute:
		return "This is a preview. Run it again with --execute to make the edit."
	}
	return "Done. Restart " + strings.Join(clients, ", ") + " for it to take effect."
}
