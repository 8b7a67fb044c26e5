package schema

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// docsPage has a section for each code.
const docsPage = "https://github.com/mcpx-diag/mcpx/blob/main/docs/codes.md"

// catalog indexes the entries of every domain. An entry that names no status
// is StatusFailing, and its severity follows from its status.
var catalog = sync.OnceValue(func() map[Code]CatalogEntry {
	byCode := make(map[Code]CatalogEntry)
	for _, entry := range slices.Concat(
		stdioCodes, runtimeCodes, packageCodes, httpCodes, protocolCodes, oauthCodes,
		dockerCodes, configCodes, quarantineCodes, networkCodes, updateCodes, unknownCodes,
	) {
		if _, twice := byCode[entry.Code]; twice {
			panic("schema: " + entry.Code + " is declared twice")
		}
		entry.Status = cmp.Or(entry.Status, StatusFailing)
		entry.Severity = SeverityWarn
		if entry.Status == StatusFailing {
			entry.Severity = SeverityError
		}
		entry.DocsURL = docsPage + "#" + strings.ToLower(string(entry.Code))
		for i, step := range entry.FixSteps {
			if step.Type == FixStepLink {
				entry.FixSteps[i].URL = cmp.Or(step.URL, entry.DocsURL)
			}
		}
		byCode[entry.Code] = entry
	}
	return byCode
})

// All returns a copy of the catalog, sorted by code.
func All() []CatalogEntry {
	entries := make([]CatalogEntry, 0, len(catalog()))
	for code := range catalog() {
		entry, _ := Get(code)
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b CatalogEntry) int { return cmp.Compare(a.Code, b.Code) })
	return entries
}

// Get returns a copy of the entry for code.
func Get(code Code) (CatalogEntry, bool) {
	entry, ok := catalog()[code]
	entry.FixSteps = slices.Clone(entry.FixSteps)
	return entry, ok
}

// Has reports whether the catalog knows code.
func Has(code Code) bool {
	_, ok := catalog()[code]
	return ok
}

// button offers a fixer. An entry lists its best fixer first.
func button(label, fixerKey string) FixStep {
	return FixStep{Type: FixStepButton, Label: label, FixerKey: fixerKey}
}

// command offers a line that can be pasted as it is.
func command(label, line string) FixStep {
	return FixStep{Type: FixStepCommand, Label: label, Command: line}
}

func link(label, url string) FixStep { return FixStep{Type: FixStepLink, Label: label, URL: url} }

// advice is a step whose label says it all. It links to its code's own section.
func advice(label string) FixStep { return link(label, "") }

// The steps that several codes share.
var (
	useAbsoluteCommand = button("Write the command's full path into the config", "stdio_absolute_command")
	findEndpoint       = button("Look for the MCP endpoint on the same host", "remote_path")
	signIn             = button("Sign in to the server", "oauth_reauth")
	repairDockerFlags  = button("Repair the flags of docker run", "docker_repair_flags")
	restartSession     = button("Restart the session", "session_restart")
	showLastOutput     = button("Show the server's last output", "stdio_show_last_logs")

	runDoctor      = command("Start the server again, and read all that it prints", "mcpx doctor")
	listListeners  = command("See which programs listen on which ports", "lsof -nP -iTCP -sTCP:LISTEN")
	showRegistry   = command("See which registry npx uses", "npm config get registry")
	listContainers = command("List the containers, stopped ones too", "docker ps --all")
)
