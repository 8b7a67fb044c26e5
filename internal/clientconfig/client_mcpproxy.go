package clientconfig

import (
	"cmp"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() {
	register(&client{
		id: "mcpproxy", title: "mcpproxy",
		places:     func(l *loader) []place { return []place{userFile(l.env.InHome(".mcpproxy/mcp_config.json"))} },
		paths:      []string{".mcpproxy/mcp_config.json"},
		tolerates:  document.Empty,
		serversKey: "mcpServers", listed: true,
		dialect: dialect{
			typeKey: "protocol",
			types:   []typeName{{"stdio", probe.Stdio}, {"http", probe.HTTP}, {"streamable-http", probe.HTTP}, {"sse", probe.SSE}, {"auto", ""}, {"", ""}},
			envKey:  "env", dirKey: "working_dir", urlKeys: []string{"url"}, headersKey: "headers", bareURL: probe.HTTP, offKey: "enabled",
			timeoutKey: "init_timeout", timeout: 30 * time.Second,
		},
		variables: variables{pattern: braced, resolve: mcpproxyVariable, format: "${env:%s}"},
		// mcpproxy starts commands in a login shell, whose PATH is taken to be the caller's.
		environment: func(r *entryReader) environment {
			return r.vars.only("PATH HOME TMPDIR TEMP TMP SHELL TERM LANG USER LC_* XDG_* DOCKER_* NVM_DIR " +
				"USERPROFILE USERNAME APPDATA LOCALAPPDATA PROGRAMFILES SYSTEMROOT COMSPEC PATHEXT")
		},
		finish: finishMCPProxyEntry,
	})
}

func mcpproxyVariable(s *source, inner string) resolution {
	if strings.HasPrefix(inner, "keyring:") {
		return resolution{unknown: "${" + inner + "} is in the system's keyring"}
	}
	return prefixed(s, inner)
}

func finishMCPProxyEntry(r *entryReader) {
	if r.get("enabled") == nil {
		r.disable(`mcpproxy takes an entry without "enabled": true as switched off`)
	}
	if n := r.get("quarantined"); n.Equals(true) {
		r.note(schema.QuarantinePendingApproval, Fatal, keyOf(n), "mcpproxy holds the server in quarantine; review and approve it there")
	}
	own, global := r.get("isolation").Get("enabled"), r.doc.Root.Get("docker_isolation", "enabled")
	if r.isStdio() && cmdname.Of(r.entry.Command) != "docker" && cmp.Or(own, global).Equals(true) {
		r.cannotKnow("mcpproxy starts it in a container of its own making")
	}
}
