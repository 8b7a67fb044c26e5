package classifier

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/mcpx-diag/mcpx/classifier/internal/phrase"
	"github.com/mcpx-diag/mcpx/schema"
)

// A template is text with {name} and {name|filter} placeholders.
type template []templatePart

// A templatePart is text, followed by a placeholder if name is set.
type templatePart struct {
	text, name string
	filter     func(string) string
}

func parseTemplate(text string) (template, error) {
	var parts template
	for text != "" {
		before, rest, found := strings.Cut(text, "{")
		if !found {
			return append(parts, templatePart{text: before}), nil
		}
		placeholder, after, closed := strings.Cut(rest, "}")
		name, filterName, filtered := strings.Cut(placeholder, "|")
		if !closed || name == "" {
			return nil, errors.New("a placeholder is written {name}")
		}
		if filtered && filters[filterName] == nil {
			return nil, fmt.Errorf("unknown filter %q; use npm, pypi or base", filterName)
		}
		parts, text = append(parts, templatePart{before, name, filters[filterName]}), after
	}
	return parts, nil
}

func (tp template) appendNames(names []string) []string {
	for _, part := range tp {
		if part.name != "" {
			names = append(names, part.name)
		}
	}
	return names
}

// fill fails if a value is missing, or if render refuses it by giving "".
func (tp template) fill(t *trial, m *phrase.Match, render func(string) string) (string, bool) {
	if len(tp) == 1 && tp[0].name == "" {
		return tp[0].text, true
	}
	out := make([]byte, 0, 256)
	for _, part := range tp {
		out = append(out, part.text...)
		if part.name == "" {
			continue
		}
		value := t.value(m, part.name)
		if part.name == "line" {
			value = withoutLead(value)
		}
		if part.filter != nil {
			value = part.filter(value)
		}
		if value = render(value); value == "" {
			return "", false
		}
		out = append(out, value...)
	}
	return string(out), true
}

// withoutLead drops what ties a line to the one before it, which reads badly within a sentence.
func withoutLead(line string) string {
	line = strings.TrimLeft(line, "╰├─▶×| ")
	for _, lead := range [...]string{"cause: ", "Caused by: ", "[cause]: "} {
		line = strings.TrimPrefix(line, lead)
	}
	return line
}

// asProse keeps a server's text to one harmless line.
func asProse(value string) string {
	plain := 0
	for plain < len(value) && value[plain]-' ' <= '~'-' ' {
		plain++
	}
	if plain == len(value) {
		return value
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, value)
}

// asShellWord makes one argument of a value. It refuses what a program could
// take for an option, and what the quotes of some shell would not contain: fish
// reads \' and \\ within them, PowerShell ends them at typographic quotes, and
// cmd ignores them, so that its operators stay live.
func asShellWord(value string) string {
	if value == "" || value[0] == '-' || strings.HasSuffix(value, `\`) || strings.Contains(value, "…") {
		return ""
	}
	plain := value[0] != '='
	for _, r := range value {
		switch {
		case !unicode.IsPrint(r) || strings.ContainsRune(`'"‘’‚‛&|<>^%`, r):
			return ""
		case r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@+=:./_-", r):
			plain = false
		}
	}
	if plain {
		return value
	}
	return "'" + value + "'"
}

// A fixTemplate is a step with a command to copy, or a link to open. With
// neither, it links to the code's page.
type fixTemplate struct {
	label, command template
	url            string
}

func parseFix(text string) (fix fixTemplate, err error) {
	label, action, hasAction := strings.Cut(text, "=>")
	label, action = strings.TrimSpace(label), strings.TrimSpace(action)
	if label == "" || hasAction && action == "" {
		return fix, errors.New(`expected "fix: LABEL", "fix: LABEL => COMMAND" or "fix: LABEL => URL"`)
	}
	if fix.label, err = parseTemplate(label); err != nil {
		return fix, err
	}
	if strings.HasPrefix(action, "https://") || strings.HasPrefix(action, "http://") {
		if fix.url = action; strings.Contains(action, "{") {
			return fix, errors.New("a link cannot hold a placeholder, since a server could choose where it leads")
		}
		return fix, nil
	}
	if fix.command, err = parseTemplate(action); err != nil {
		return fix, err
	}
	return fix, checkUnquoted(fix.command)
}

// checkUnquoted refuses a placeholder within quotes, where the value's own quotes would not protect it.
func checkUnquoted(command template) error {
	var open rune
	for _, part := range command {
		for _, r := range part.text {
			if r == open {
				open = 0
			} else if open == 0 && strings.ContainsRune("'\"`", r) {
				open = r
			}
		}
		if part.name != "" && open != 0 {
			return fmt.Errorf("{%s} must not stand within quotes: it is quoted when it is filled in", part.name)
		}
	}
	return nil
}

func (fix fixTemplate) fill(t *trial, f finding) (schema.FixStep, bool) {
	label, ok := fix.label.fill(t, f.Match, asProse)
	if !ok || fix.command == nil {
		return schema.FixStep{Type: schema.FixStepLink, Label: label, URL: cmp.Or(fix.url, f.rule.entry.DocsURL)}, ok
	}
	command, ok := fix.command.fill(t, f.Match, asShellWord)
	return schema.FixStep{Type: schema.FixStepCommand, Label: label, Command: command}, ok
}
