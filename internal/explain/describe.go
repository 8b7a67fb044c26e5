package explain

import (
	"fmt"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/schema"
)

// Describe writes out an entry in full for a person.
func Describe(entry schema.CatalogEntry, screen render.Screen) string {
	var text strings.Builder
	paragraph := func(lead, body string) {
		for _, line := range render.Wrap(body, max(0, screen.Width-len(lead))) {
			text.WriteString(lead + line + "\n")
			lead = strings.Repeat(" ", len(lead))
		}
	}
	severity := screen.Paint(render.ToneOf(string(entry.Severity)), string(entry.Severity))
	fmt.Fprintf(&text, "%s (%s)\n\n", screen.Paint(render.Bold, string(entry.Code)), severity)
	paragraph("", entry.UserMessage)
	paragraph("", traits(entry))
	text.WriteString("\nWhat to do:\n")
	for i, step := range entry.FixSteps {
		paragraph(fmt.Sprintf("  %d. ", i+1), step.Label)
		if action := Action(entry, step); action != "" {
			fmt.Fprintf(&text, "       %s\n", action)
		}
	}
	fmt.Fprintf(&text, "\nMore: %s\n", entry.DocsURL)
	return text.String()
}

func traits(entry schema.CatalogEntry) string {
	text := fmt.Sprintf("A server with this code has the status %s.", entry.Status)
	if entry.Symptom {
		text += " It is a symptom: it says what happened, not why."
	}
	if entry.Retryable {
		text += " It can pass by itself, or with a restart."
	}
	if entry.Deprecated {
		text += " This code is deprecated."
	}
	if entry.ReplacedBy != "" {
		text += fmt.Sprintf(" See %s.", entry.ReplacedBy)
	}
	return text
}

// Action is what to type or open for a step. It is empty if the label says it all.
func Action(entry schema.CatalogEntry, step schema.FixStep) string {
	switch {
	case step.FixerKey != "":
		return "mcpx fix SERVER --key " + step.FixerKey
	case step.URL == entry.DocsURL:
		return ""
	}
	return step.Command + step.URL
}
