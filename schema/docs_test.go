package schema_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/schema"
)

var update = flag.Bool("update", false, "write docs/codes.md from the catalog")

const codesIntro = `# Codes

<!-- Generated from schema/catalog_*.go by: go test ./schema -run CodesPage -update -->

Every failure gets one of these codes. A code is never renamed or removed, so alerts and scripts can rely on it.
'mcpx explain CODE' prints a section of this page, and 'mcpx doctor list-codes -o json' the whole catalog.

- **Status** is what a server is while the code is active.
- A **symptom** says what happened and not why. It does not replace a cause from the minute before.
- A **retryable** failure can pass by itself or with a restart.
- A **fixer** is run by 'mcpx fix SERVER', which shows its plan first. See [Fixes](fixes.md).
`

func codesPage() string {
	var index, sections strings.Builder
	domain := ""
	for _, entry := range schema.All() {
		if entry.Code.Domain() != domain {
			domain = entry.Code.Domain()
			fmt.Fprintf(&sections, "\n## %s\n", domain)
		}
		var fixers []string
		fmt.Fprintf(&sections, "\n### %s\n\n%s\n\nSeverity `%s`, status `%s`%s.\n\n", entry.Code, entry.UserMessage, entry.Severity, entry.Status, traits(entry))
		for _, step := range entry.FixSteps {
			fmt.Fprintf(&sections, "- %s\n", stepLine(entry, step))
			if step.FixerKey != "" {
				fixers = append(fixers, "`"+step.FixerKey+"`")
			}
		}
		fmt.Fprintf(&index, "| [%s](#%s) | %s%s | %s |\n", entry.Code, strings.ToLower(string(entry.Code)), entry.Status, traits(entry), strings.Join(fixers, ", "))
	}
	return strings.ReplaceAll(codesIntro, "'", "`") + "\n| Code | Status | Fixers |\n|---|---|---|\n" + index.String() + sections.String()
}

func traits(entry schema.CatalogEntry) (text string) {
	if entry.Symptom {
		text += ", symptom"
	}
	if entry.Retryable {
		text += ", retryable"
	}
	if entry.Deprecated {
		text += ", deprecated for " + string(entry.ReplacedBy)
	}
	return text
}

func stepLine(entry schema.CatalogEntry, step schema.FixStep) string {
	switch {
	case step.FixerKey != "":
		return fmt.Sprintf("%s: fixer `%s`", step.Label, step.FixerKey)
	case step.Command != "":
		return fmt.Sprintf("%s: `%s`", step.Label, step.Command)
	case step.URL != entry.DocsURL:
		return fmt.Sprintf("[%s](%s)", step.Label, step.URL)
	}
	return step.Label
}

func TestCodesPageIsCurrent(t *testing.T) {
	const path = "../docs/codes.md"
	want := codesPage()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	saved, err := os.ReadFile(path)
	page := strings.ReplaceAll(string(saved), "\r\n", "\n")
	if err != nil || page != want {
		t.Fatalf("%s is stale (%v); run: go test ./schema -run CodesPage -update", path, err)
	}
	for _, entry := range schema.All() {
		file, anchor, _ := strings.Cut(entry.DocsURL, "#")
		if !strings.HasSuffix(file, "/docs/codes.md") || !strings.Contains(strings.ToLower(page), "\n### "+anchor+"\n") {
			t.Errorf("%s leads to no section", entry.DocsURL)
		}
	}
}
