package clientconfig

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() {
	register(&client{
		id: "vscode", title: "VS Code",
		places: vscodePlaces,
		projectPlaces: []place{
			{path: ".vscode/mcp.json"},
			{path: ".mcp.json", variant: "dot-mcp", serversKey: "mcpServers", borrowed: true},
		},
		paths:      []string{"Code/User/mcp.json", "Code - Insiders/User/mcp.json"},
		tolerates:  document.Comment | document.TrailingComma | document.ByteOrderMark | document.Empty,
		serversKey: "servers",
		dialect: dialect{
			typeKey: "type", types: []typeName{{"stdio", probe.Stdio}, {"local", probe.Stdio}, {"http", probe.HTTP}, {"sse", probe.SSE}},
			scalars: true, envKey: "env", envFileKey: "envFile", dirKey: "cwd",
			urlKeys: []string{"url"}, headersKey: "headers", bareURL: probe.HTTP, fallsBack: true,
			timeout: time.Minute, // it never gives up, and a user would by then
		},
		variables: variables{pattern: braced, resolve: vscodeVariable, blanks: true, format: "${env:%s}", home: "${userHome}", tilde: true},
		startsIn:  projectOrHome,
		finish:    appendEditorPath,
	})
}

func vscodePlaces(l *loader) []place {
	places := []place{
		userFile(l.env.InAppData("Code/User/mcp.json")),
		{path: l.env.InAppData("Code - Insiders/User/mcp.json"), scope: ScopeUser, variant: "insiders"},
		{path: l.env.InHome(".copilot/mcp-config.json"), scope: ScopeUser, variant: "copilot", serversKey: "mcpServers"},
	}
	for _, profile := range subfolders(l.env.InAppData("Code/User/profiles")) {
		places = append(places, place{path: filepath.Join(profile, "mcp.json"), scope: ScopeUser, variant: "profile-" + filepath.Base(profile)})
	}
	return places
}

func projectOrHome(r *entryReader) string { return cmp.Or(r.entry.Project, r.env.Home) }

func vscodeVariable(s *source, inner string) resolution {
	kind, id, _ := strings.Cut(inner, ":")
	declared := slices.ContainsFunc(s.doc.Root.Get("inputs").Elements(), func(input *document.Node) bool { return input.Get("id").Str() == id })
	switch {
	case kind == "input" && !declared && s.doc.Root.Get("inputs") != nil:
		return resolution{unknown: "${" + inner + `} is asked for by VS Code, and is missing from "inputs"`}
	case kind == "input":
		return resolution{unknown: "${" + inner + "} is asked for and kept by VS Code"}
	case id != "" && (kind == "config" || kind == "command" || kind == "workspaceFolder"):
		return resolution{unknown: "only VS Code knows ${" + inner + "}"}
	}
	return editorStyle(s, inner)
}

// appendEditorPath puts an entry's PATH behind the editor's own, not in its place.
func appendEditorPath(r *entryReader) {
	separator := ":"
	if r.env.windows() {
		separator = ";"
	}
	if own, given := r.vars.get("PATH"), r.child.get("PATH"); own != "" && given != "" && given != own {
		r.child.set("PATH", own+separator+given)
	}
}
