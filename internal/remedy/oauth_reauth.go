package remedy

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

// A sign-in opens a browser, so somebody has to be there.
func init() { declare(Remedy{Key: "oauth_reauth", Plan: signInAgain, Explicit: true}) }

// signInCommands are the clients' own, each to be followed by the server's name.
var signInCommands = map[string][]string{
	"claude-code": {"claude", "mcp", "login"},
	"codex":       {"codex", "mcp", "login"},
	"opencode":    {"opencode", "mcp", "auth"},
	"mcpproxy":    {"mcpproxy", "auth", "login", "--server"},
}

var signInSteps = map[string]string{
	"claude-desktop": "open Settings > Connectors, and connect %s",
	"cursor":         "click the login prompt beside %s in the MCP settings",
	"vscode":         "run 'Authentication: Remove Dynamic Authentication Providers', then restart %s",
	"gemini-cli":     "type '/mcp auth %s'",
}

func signInAgain(_ context.Context, c Case) (Plan, error) {
	client, name, launch := clientconfig.Title(c.Entry.Client), c.Entry.Name, c.Entry.Launch()
	if launch.Command != "" {
		stale := c.mcpRemoteFiles(launch)
		if len(stale) == 0 {
			return Plan{}, needsYou("restart %s, and finish the sign-in that %s opens in the browser", client, name)
		}
		return Plan{
			Summary:  "set mcp-remote's tokens for this one server aside",
			Handover: "restart " + client + ", and finish the sign-in that opens in the browser",
			steps:    stale,
		}, nil
	}
	command := signInCommands[c.Entry.Client]
	if command == nil {
		return Plan{}, needsYou("in %s, "+cmp.Or(signInSteps[c.Entry.Client], "sign in to %s from its list of MCP servers"), client, name)
	}
	program, found := findInstalled(c.Env, command[0])
	if !found || strings.HasPrefix(name, "-") {
		return Plan{}, needsYou("sign in with: %s %s", strings.Join(command, " "), Quote(name))
	}
	asTheUser := probe.Target{Env: c.Env.Environ, Dir: cmp.Or(c.Entry.Project, c.Env.WorkDir), Secrets: c.Entry.Secrets}
	return Plan{
		Summary:  "start the sign-in of " + client + ", which opens a browser",
		Handover: "only " + client + " holds the token, so reconnect " + name + " there to see that the sign-in worked",
		steps:    []step{run(asTheUser, program, slices.Concat(command[1:], []string{name})...)},
	}, nil
}

// mcpRemoteFiles finds what every version of mcp-remote has stored for this server.
func (c Case) mcpRemoteFiles(launch probe.Target) (stale []step) {
	at := slices.IndexFunc(launch.Args, func(arg string) bool { return strings.Contains(arg, "mcp-remote") })
	if at < 0 && cmdname.Of(launch.Command) != "mcp-remote" {
		return nil
	}
	store := cmp.Or(variable(launch.Env, "MCP_REMOTE_CONFIG_DIR"), filepath.Join(c.Env.Home, ".mcp-auth"))
	expanded := func(text string) string {
		return os.Expand(text, func(name string) string { return variable(launch.Env, name) })
	}
	// mcp-remote expands variables in headers itself, so its key may be of either form.
	keys := []string{mcpRemoteKey(launch.Args[at+1:], strings.Clone), mcpRemoteKey(launch.Args[at+1:], expanded)}
	for _, key := range slices.Compact(keys) {
		for _, path := range below(store, "mcp-remote-*/"+key+"_*") {
			// Each start without a token writes the other files anew.
			stale = append(stale, step{Kind: kindSetAside, Path: path, Cache: !strings.HasSuffix(path, "_tokens.json")})
		}
	}
	return stale
}

// mcpRemoteKey is how mcp-remote names a server's files: the MD5 of its URL, resource and headers.
func mcpRemoteKey(args []string, expand func(string) string) string {
	var address, resource string
	headers := map[string]string{}
	for i := 0; i < len(args); i++ {
		switch hasValue := i+1 < len(args); {
		case args[i] == "--header" && hasValue:
			i++
			name, value, _ := strings.Cut(args[i], ":")
			headers[name] = expand(strings.TrimLeft(value, " "))
		case args[i] == "--resource" && hasValue:
			i++
			resource = "|" + args[i]
		case address == "" && strings.HasPrefix(args[i], "http"):
			address = args[i]
		}
	}
	var key strings.Builder
	key.WriteString(address + resource)
	if len(headers) > 0 {
		key.WriteByte('|')
		encoder := json.NewEncoder(&key)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(headers) // strings always encode
	}
	return fmt.Sprintf("%x", md5.Sum([]byte(strings.TrimSuffix(key.String(), "\n"))))
}
