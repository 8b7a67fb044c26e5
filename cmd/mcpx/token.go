package main

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
)

func init() { register(newTokenCommand) }

func newTokenCommand(g *cli.Globals) *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke credentials for NATS and HTTP",
		Long: `A token is a password on NATS, with its name as the user, and a bearer token on HTTP.
A running service takes a change at once.

Roles:
  proxy     publishes under its own names, and serves the fix requests for them
  reader    reads all but the raw log
  operator  reads, asks for fixes and mutes
  service   runs a stage with --nats-url; it may do anything`,
	}
	command.AddCommand(newTokenCreateCommand(g), &cobra.Command{
		Use: "list", Short: "List the tokens", Args: cobra.NoArgs,
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, _ []string) error { return listTokens(cmd, dir, g.Output) }),
	}, &cobra.Command{
		Use: "revoke NAME", Short: "Revoke a token, and disconnect whoever uses it", Args: cli.Args("NAME"),
		ValidArgsFunction: completeToken(g), RunE: g.InDir(revokeToken),
	}, &cobra.Command{
		Use: "permissions", Short: "Print the tokens as the config of an outside NATS server", Args: cobra.NoArgs,
		RunE: g.InDir(printPermissions),
	})
	return command
}

type createdToken struct {
	auth.Identity
	Token string `json:"token"`
	// NATSURL is known while a service runs.
	NATSURL     string `json:"nats_url,omitempty"`
	InboxPrefix string `json:"inbox_prefix"`
}

func newTokenCreateCommand(g *cli.Globals) *cobra.Command {
	var role string
	var proxies []string
	command := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Create a token, and show it once", Args: cli.Args("NAME"),
		Example: "  mcpx token create edge-1 --role proxy\n  mcpx token create grafana --role reader",
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, args []string) (err error) {
			created := createdToken{Identity: auth.Identity{Name: args[0], Proxies: proxies}, InboxPrefix: bus.Inbox(args[0])}
			if role == "" {
				return errors.New("say what the token is for with --role proxy, reader, operator or service")
			}
			if created.Role, err = auth.ParseRole(role); err != nil {
				return err
			}
			if created.Role == auth.Proxy && len(proxies) == 0 {
				created.Proxies = args
			}
			if created.Token, err = auth.Create(dir, created.Identity); err != nil {
				return err
			}
			if endpoint, err := dir.Endpoint(); err == nil && !endpoint.Outside {
				if address, err := url.Parse(endpoint.NATSURL); err == nil {
					address.User = url.UserPassword(created.Name, created.Token)
					created.NATSURL = address.String()
				}
			}
			reloaded := applyTokens(cmd, dir)
			return errors.Join(printToken(cmd, g.Output, created), reloaded)
		}),
	}
	command.Flags().StringVar(&role, "role", "", "proxy, reader, operator or service")
	command.Flags().StringArrayVar(&proxies, "proxy", nil, "`name` that a proxy's token may speak for; can be repeated (default: the token's name)")
	cli.Offer(command, "role", auth.Roles...)
	return command
}

func completeToken(g *cli.Globals) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		if dir, err := g.Dir(); err == nil && len(args) == 0 {
			tokens, _ := auth.Tokens(dir) // a completion has no place for an error
			for _, token := range tokens {
				names = append(names, cobra.CompletionWithDesc(token.Name, string(token.Role)))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// applyTokens has the folder's own NATS take a change, and says how an outside one does.
func applyTokens(cmd *cobra.Command, dir datadir.Dir) error {
	if service.UsesOutside(dir) {
		fmt.Fprintln(cmd.ErrOrStderr(), "The outside NATS does not know of this yet: give it 'mcpx token permissions' anew, and reload it.")
	}
	return service.ReloadTokens(cmd.Context(), dir)
}

func printToken(cmd *cobra.Command, format render.Format, created createdToken) error {
	if format != render.Table {
		rows := render.Rows{Header: []string{"name", "role", "token", "nats_url", "inbox_prefix"}}
		rows.Add(created.Name, string(created.Role), created.Token, created.NATSURL, created.InboxPrefix)
		return render.Write(cmd.OutOrStdout(), format, rows, created)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "This is the only time that the token is shown.\n"+
		"  NATS: user %s, the token as password, inbox prefix %s\n  HTTP: Authorization: Bearer <token>\n", created.Name, created.InboxPrefix)
	_, err := fmt.Fprintln(cmd.OutOrStdout(), created.Token)
	return err
}

func listTokens(cmd *cobra.Command, dir datadir.Dir, format render.Format) error {
	stored, err := auth.Tokens(dir)
	if err != nil {
		return err
	}
	type listed struct {
		auth.Identity
		Created time.Time `json:"created"`
	}
	tokens := []listed{}
	rows := render.Rows{Header: []string{"name", "role", "proxies", "created"}}
	for _, token := range stored {
		tokens = append(tokens, listed{token.Identity, token.Created})
		rows.Add(token.Name, string(token.Role), strings.Join(token.Proxies, ", "), token.Created.Format(time.RFC3339))
	}
	if len(tokens) == 0 && format == render.Table {
		fmt.Fprintln(cmd.ErrOrStderr(), "There are no tokens; 'mcpx token create NAME --role ROLE' makes one.")
		return nil
	}
	return render.Write(cmd.OutOrStdout(), format, rows, tokens)
}

func revokeToken(cmd *cobra.Command, dir datadir.Dir, args []string) error {
	if err := auth.Revoke(dir, args[0]); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Revoked %s.\n", args[0])
	return applyTokens(cmd, dir)
}

func printPermissions(cmd *cobra.Command, dir datadir.Dir, _ []string) error {
	credentials, err := auth.Load(dir)
	if err != nil {
		return err
	}
	if len(credentials.Tokens) == 0 { // NATS would take an empty list to mean that anybody may connect
		return errors.New("there are no tokens yet; start with 'mcpx token create stages --role service'")
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), auth.NATSConfig(credentials.TokenUsers()))
	return err
}
