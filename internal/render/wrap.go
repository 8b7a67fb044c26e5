package render

import (
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

// width is the number of terminal columns that safe text takes.
func width(s string) int {
	if isPrintableASCII(s) {
		return len(s)
	}
	return twwidth.WidthNoCache(s)
}

// split cuts s after as many characters as fit into columns, and at least one.
func split(s string, columns int) (head, rest string) {
	used := 0
	for i, r := range s {
		if used += width(string(r)); used > columns && i > 0 {
			return s[:i], s[i:]
		}
	}
	return s, ""
}

// Truncate cuts one line of safe text to a number of columns, and marks the cut.
func Truncate(s string, columns int) string {
	if width(s) <= columns {
		return s
	}
	head, _ := split(s, columns-1)
	return head + "…"
}

// Wrap breaks one line of safe text at spaces, and inside a word only if that
// is longer than a line. With 0 columns it leaves s whole.
func Wrap(s string, columns int) []string { return wrapAtMost(s, columns, len(s)+1) }

func wrapAtMost(s string, columns, most int) []string {
	if columns <= 0 || width(s) <= columns {
		return []string{s}
	}
	var lines []string
	for s != "" {
		if len(lines) == most-1 {
			return append(lines, Truncate(s, columns))
		}
		head, rest := split(s, columns)
		if space := strings.LastIndexByte(head, ' '); space > 0 && rest != "" && rest[0] != ' ' {
			head, rest = s[:space], s[space:]
		}
		lines, s = append(lines, strings.TrimRight(head, " ")), strings.TrimLeft(rest, " ")
	}
	return lines
}

// Width is the number of columns that s takes on a terminal.
func Width(s string) int { return width(s) }
