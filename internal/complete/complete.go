// Package complete offers codes, statuses and the names on record to a shell's completion.
package complete

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/projector"
	"github.com/mcpx-diag/mcpx/schema"
)

// Attach gives completions to command and all below it: for a first argument
// named SERVER or CODE, and for the flags --server, --proxy, --code and --status.
func Attach(command *cobra.Command, g *cli.Globals) {
	attach(command, map[string]cobra.CompletionFunc{
		"server": recorded(g, func(s view.Server) string { return s.Server }),
		"proxy":  recorded(g, func(s view.Server) string { return s.Proxy }),
		"code":   codes,
		"status": statuses,
	})
}

func attach(command *cobra.Command, offers map[string]cobra.CompletionFunc) {
	if words := strings.Fields(command.Use); len(words) > 1 && command.ValidArgsFunction == nil {
		command.ValidArgsFunction = offers[strings.ToLower(strings.Trim(words[1], "[]{}."))]
	}
	for flag, offer := range offers {
		if command.Flags().Lookup(flag) != nil || command.PersistentFlags().Lookup(flag) != nil {
			_ = command.RegisterFlagCompletionFunc(flag, offer) // one that has its own keeps it
		}
	}
	for _, below := range command.Commands() {
		attach(below, offers)
	}
}

func codes(_ *cobra.Command, _ []string, typed string) (offered []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, entry := range schema.All() {
		if strings.HasPrefix(string(entry.Code), strings.ToUpper(typed)) {
			offered = append(offered, cobra.CompletionWithDesc(string(entry.Code), entry.UserMessage))
		}
	}
	return offered, cobra.ShellCompDirectiveNoFileComp
}

func statuses(*cobra.Command, []string, string) (offered []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, status := range view.Statuses {
		offered = append(offered, string(status))
	}
	return offered, cobra.ShellCompDirectiveNoFileComp
}

// plainName needs no quoting. Any proxy can choose a name, and shells expand what they are offered.
var plainName = regexp.MustCompile(`^\w[\w./@-]*$`)

func recorded(g *cli.Globals, nameOf func(view.Server) string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) (offered []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, server := range serversOnRecord(command, g) {
			if name := nameOf(server); strings.HasPrefix(name, typed) && plainName.MatchString(name) {
				offered = append(offered, name)
			}
		}
		slices.Sort(offered)
		return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp
	}
}

// serversOnRecord has nobody to tell of an error, and then offers nothing.
func serversOnRecord(command *cobra.Command, g *cli.Globals) []view.Server {
	dir, err := g.Dir()
	if err != nil {
		return nil
	}
	store, err := projector.OpenStore(dir.Database())
	if err != nil {
		return nil
	}
	defer store.Close()
	servers, _ := store.Servers(command.Context(), view.Filter{Brief: true})
	return servers
}
