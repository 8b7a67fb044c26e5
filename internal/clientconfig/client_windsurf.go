package clientconfig

import (
	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() {
	register(&client{
		id: "windsurf", title: "Windsurf",
		places: func(l *loader) []place {
			newer := l.env.inXDGConfig("devin/mcp_config.json")
			if l.env.windows() {
				newer = l.env.InAppData("devin/mcp_config.json")
			}
			return []place{userFile(l.env.InHome(".codeium/windsurf/mcp_config.json")), alternative(newer, "devin")}
		},
		paths:      []string{".codeium/windsurf/mcp_config.json", "windsurf/mcp_config.json", "devin/mcp_config.json"},
		tolerates:  document.Empty,
		serversKey: "mcpServers",
		dialect: dialect{
			envKey: "env", urlKeys: []string{"serverUrl", "url"}, headersKey: "headers",
			bareURL: probe.HTTP, fallsBack: true, offKey: "disabled",
		},
		variables: variables{pattern: braced, resolve: prefixedOrFile, blanks: true, format: "${env:%s}"},
		startsIn:  projectOrHome,
	})
}
