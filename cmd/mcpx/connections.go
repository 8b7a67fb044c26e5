package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/source/monitor"
)

func init() { register(newConnectionsCommand) }

func newConnectionsCommand(g *cli.Globals) *cobra.Command {
	list := g.InDir(func(cmd *cobra.Command, dir datadir.Dir, _ []string) error {
		return printConnections(cmd, g, monitor.OpenStore(dir), "")
	})
	cmd := &cobra.Command{
		Use:   "connections",
		Short: "Choose the servers that the service keeps checking",
		Long: `'mcpx serve' keeps a session with each connection, and lists its tools at an
interval. Changes take effect at once, and last over restarts.`,
		Args: cobra.NoArgs,
		RunE: list,
	}
	cmd.AddCommand(newConnectionsAddCommand(g), &cobra.Command{
		Use: "remove NAME", Short: "Stop monitoring a server", Args: cli.Args("NAME"),
		RunE: g.InDir(removeConnection),
	}, &cobra.Command{
		Use: "list", Short: "Show each connection's reachability, last success, last error and tool count", Args: cobra.NoArgs, RunE: list,
	})
	return cmd
}

func newConnectionsAddCommand(g *cli.Globals) *cobra.Command {
	var c monitor.Connection
	var env, headers []string
	var replace bool
	cmd := &cobra.Command{
		Use:   "add NAME (URL | -- COMMAND…)",
		Short: "Monitor a server, and show how its first check went",
		Example: `  mcpx connections add docs https://docs.example.com/mcp --header 'Authorization: Bearer ${DOCS_TOKEN}'
  mcpx connections add files -- npx -y @modelcontextprotocol/server-filesystem /srv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := errors.Join(setConnectionTarget(&c, args, cmd.ArgsLenAtDash()), setConnectionValues(&c, env, headers)); err != nil {
				return err
			}
			dir, err := g.Dir()
			if err != nil {
				return err
			}
			store := monitor.OpenStore(dir)
			if err := store.Add(args[0], c, replace); errors.Is(err, monitor.ErrExists) {
				return fmt.Errorf("%w; use --replace to change it", err)
			} else if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), time.Duration(c.Timeout)+5*time.Second)
			defer cancel()
			store.Await(ctx, args[0])
			return printConnections(cmd, g, store, args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.URL, "url", "", "the server's `URL`, if it is not given after the name")
	flags.StringVar(&c.Transport, "transport", "", "http or sse (default for a URL: http, then sse)")
	flags.StringArrayVar(&headers, "header", nil, "send this '`Name: value`'; ${VAR} is read from your environment now")
	flags.StringArrayVar(&env, "env", nil, "set `NAME=VALUE` for the command; NAME alone takes your value of it")
	flags.StringVar(&c.Dir, "cwd", "", "start the command in this `folder`")
	flags.StringVar(&c.Description, "description", "", "a `text` to show with the connection")
	flags.DurationVar((*time.Duration)(&c.Interval), "interval", monitor.DefaultInterval, "the time between two checks")
	flags.DurationVar((*time.Duration)(&c.Timeout), "timeout", probe.DefaultTimeout, "how long the server may take to answer")
	flags.BoolVar(&replace, "replace", false, "replace a connection of that name")
	return cmd
}

// setConnectionTarget notes the user's PATH and folder with a command, since the service has its own.
func setConnectionTarget(c *monitor.Connection, args []string, dash int) (err error) {
	switch {
	case dash < 0 && len(args) == 1 && c.URL != "":
		return nil
	case dash < 0 && len(args) == 2 && c.URL == "":
		c.URL = args[1]
		return nil
	case dash != 1 || len(args) < 2:
		return errors.New("give a name, and then a URL or a command after --")
	}
	c.Command, c.Args, c.Env = args[1], args[2:], map[string]string{"PATH": os.Getenv("PATH")}
	isRelativePath := func(word string) bool {
		_, value, _ := strings.Cut(word, "=")
		_, wordErr := os.Stat(word)
		_, valueErr := os.Stat(value)
		return wordErr == nil && !filepath.IsAbs(word) || valueErr == nil && !filepath.IsAbs(value)
	}
	if c.Dir != "" || slices.ContainsFunc(args[1:], isRelativePath) {
		c.Dir, err = filepath.Abs(c.Dir)
	}
	return err
}

var bracedVariable = regexp.MustCompile(`\$\{\w+\}`)

func setConnectionValues(c *monitor.Connection, env, headers []string) (err error) {
	lookUp := func(name string) string {
		value, set := os.LookupEnv(name)
		if !set {
			err = fmt.Errorf("the variable %s is not set in your environment", name)
		}
		return value
	}
	if c.Env == nil {
		c.Env = map[string]string{}
	}
	for _, variable := range env {
		name, value, given := strings.Cut(variable, "=")
		if !given {
			value = lookUp(name)
		}
		c.Env[name] = value
	}
	c.Headers = map[string]string{}
	for _, header := range headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return errors.New("write a header as 'Name: value'")
		}
		value = bracedVariable.ReplaceAllStringFunc(value, func(ref string) string { return lookUp(ref[2 : len(ref)-1]) })
		c.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return err
}

func removeConnection(cmd *cobra.Command, dir datadir.Dir, args []string) error {
	store, name := monitor.OpenStore(dir), args[0]
	if err := store.Remove(name); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	store.Await(ctx, name)
	fmt.Fprintf(cmd.ErrOrStderr(), "Removed %s.\n", render.Line(name))
	return nil
}

// printConnections prints the connection of that name, or all.
func printConnections(cmd *cobra.Command, g *cli.Globals, store monitor.Store, name string) error {
	list, err := store.List()
	if err != nil {
		return err
	}
	list = slices.DeleteFunc(list, func(row monitor.Row) bool { return name != "" && row.Name != name })
	if len(list) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "No connections. Add one with 'mcpx connections add NAME URL'.")
		if g.Output == render.Table {
			return nil
		}
	} else if list[0].State == monitor.StateIdle {
		fmt.Fprintln(cmd.ErrOrStderr(), "No service is monitoring connections; start one with 'mcpx serve'.")
	}
	rows := render.Rows{
		Header:   []string{"name", "transport", "target", "state", "tools", "last_success", "code", "last_error"},
		Optional: []string{"transport", "target"},
	}
	for _, row := range list {
		success := ""
		if row.Health.LastSuccessUnix != 0 {
			success = time.Unix(row.Health.LastSuccessUnix, 0).Format(time.RFC3339)
		}
		rows.Add(row.Name, row.Transport, row.Target, row.State, strconv.Itoa(row.OperationCount), success, string(row.Code), row.Health.LastError)
	}
	return render.Write(cmd.OutOrStdout(), g.Output, rows, list)
}
