package schema

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// docsPage has a section for each code.
const docsPage = "https://github.com/mcpx-diag/mcpx/blob/main/docs/codes.md"

// catalog indexes the entries of every domain. An entry that names no status is StatusFailing.
var catalog = sync.OnceValue(func() map[Code]CatalogEntry {
	byCode := make(map[Code]CatalogEntry)
	for _, entry := range slices.Concat([]CatalogEntry{}) {
		if _, twice := byCode[entry.Code]; twice {
			panic("schema: " + entry.Code + " is declared twice")
		}
		entry.Status = cmp.Or(entry.Status, StatusFailing)
		entry.Severity = SeverityWarn
		if entry.Status == StatusFailing {
			entry.Severity = SeverityError
		}
		entry.DocsURL = docsPage + "#" + strings.ToLower(string(entry.Code))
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
