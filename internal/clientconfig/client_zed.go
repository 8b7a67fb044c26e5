package clientconfig

import (
	"slices"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() {
	register(&client{
		id: "zed", title: "Zed",
		places: func(l *loader) []place {
			switch l.env.GOOS {
			case "windows":
				return []place{userFile(l.env.InAppData("Zed/settings.json"))}
			case "darwin":
				return []place{userFile(l.env.InHome(".config/zed/settings.json"))}
			}
			return []place{userFile(l.env.inXDGConfig("zed/settings.json"))}
		},
		projectPlaces: []place{{path: ".zed/settings.json"}},
		paths:         []string{"zed/settings.json", "Zed/settings.json"},
		tolerates:     document.Comment | document.TrailingComma | document.Empty,
		serversKey:    "context_servers",
		dialect:       dialect{envKey: "env", urlKeys: []string{"url"}, headersKey: "headers", bareURL: probe.HTTP, offKey: "enabled"},
		variables:     variables{tilde: true},
		reshape:       reshapeZedEntry,
		finish:        startZedThroughShell,
	})
}

func reshapeZedEntry(r *entryReader) {
	entry := r.entry.layout.entry
	switch command := r.get("command"); {
	case command.Is(document.Object):
		r.descend("command")
		r.entry.layout.commandKey = "path"
		r.note(codeDeprecated, Degraded, keyOf(command), `"command" as an object is deprecated; put "command", "args" and "env" in the entry itself`).
			mendedBy(func(e *document.Editor) {
				e.Rename(entry.In("command"), "path", "command")
				e.Hoist(entry, "command")
				e.Delete(entry, "source")
			})
	case !looksLikeEntry(r.node) && (r.get("settings") != nil || r.get("enabled") != nil || r.get("source").Str() == "extension"):
		r.cannotKnow("a Zed extension provides its command")
	case r.get("source").Str() == "custom":
		r.note(codeDeprecated, Info, keyOf(r.get("source")), `"source" is no longer needed`).
			mendedBy(func(e *document.Editor) { e.Delete(entry, "source") })
	}
}

// startZedThroughShell lets a whole command line pass, since Zed hands it to a
// shell. Any other command is started directly, which gives the more exact error.
func startZedThroughShell(r *entryReader) {
	target := &r.entry.target
	if !r.isStdio() || r.env.windows() || r.entry.Wrapped != nil || !r.isCommandLine(target.Command) {
		return
	}
	r.entry.Findings = slices.DeleteFunc(r.entry.Findings, func(f Finding) bool { return f.Code == codeHasArgs && f.Level == Fatal })
	r.note(codeHasArgs, Info, r.words[0], "a whole command line stands in the command, which works only because Zed uses a shell").
		explaining([]schema.Code{schema.STDIOSpawnENOENT})
	target.Command, target.Args = "/bin/sh", []string{"-c", target.Command + " " + shellJoin(target.Args)}
}
