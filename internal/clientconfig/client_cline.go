package clientconfig

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

const clineFile = "cline_mcp_settings.json"

func init() {
	register(&client{
		id: "cline", title: "Cline",
		places: func(l *loader) []place {
			usual := filepath.Join(l.env.Folder("CLINE_DIR", ".cline"), "data", "settings", clineFile)
			return []place{
				userFile(cmp.Or(l.env.Getenv("CLINE_MCP_SETTINGS_PATH"), usual)),
				alternative(l.env.InAppData("Code/User/globalStorage/saoudrizwan.claude-dev/settings/"+clineFile), "extension"),
			}
		},
		paths:        []string{clineFile},
		tolerates:    document.Empty,
		serversKey:   "mcpServers",
		allOrNothing: true,
		dialect: dialect{
			typeKey: "type", types: []typeName{{"stdio", probe.Stdio}, {"sse", probe.SSE}, {"streamableHttp", probe.HTTP}},
			envKey: "env", dirKey: "cwd", urlKeys: []string{"url"}, headersKey: "headers", bareURL: probe.SSE, offKey: "disabled",
			timeoutKey: "timeout", timeoutUnit: time.Second, timeout: time.Minute,
		},
		variables:   variables{pattern: braced, resolve: prefixed, format: "${env:%s}"},
		environment: sdkEnvironment,
		noShims:     true,
		reshape:     reshapeClineEntry,
	})
}

func reshapeClineEntry(r *entryReader) {
	if r.get("transport").Is(document.Object) {
		r.descend("transport")
	}
	old, body := r.get("transportType"), r.entry.layout.body
	meant := meantTransports[squash(old.Str())]
	if meant == "" || r.get("type") != nil {
		return
	}
	if meant != probe.Stdio {
		r.dialect.bareURL = meant
	}
	name := r.dialect.typeFor(meant)
	r.note(codeDeprecated, Info, keyOf(old), `"transportType" is the old name of "type"`).mendedBy(func(e *document.Editor) {
		e.Rename(body, "transportType", "type")
		e.Set(body, "type", name, "")
	})
}
