package clientconfig

import (
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() {
	register(&client{
		id: "cursor", title: "Cursor",
		places:        func(l *loader) []place { return []place{userFile(l.env.InHome(".cursor/mcp.json"))} },
		projectPlaces: []place{{path: ".cursor/mcp.json"}},
		tolerates:     document.Comment | document.ByteOrderMark | document.Empty,
		serversKey:    "mcpServers",
		dialect: dialect{
			scalars: true, envKey: "env", envFileKey: "envFile", dirKey: "cwd",
			urlKeys: []string{"url"}, headersKey: "headers", bareURL: probe.HTTP, fallsBack: true,
			offKey: "disabled", timeout: time.Minute,
		},
		variables: variables{pattern: braced, resolve: editorStyle, blanks: true, format: "${env:%s}", home: "${userHome}"},
		startsIn:  projectOrHome,
	})
}
