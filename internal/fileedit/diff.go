package fileedit

import (
	"fmt"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/mcpx-diag/mcpx/internal/textfile"
)

const (
	contextLines = 2
	maxLineBytes = 1000
)

// Diff shows an edit as a unified diff that is safe to print and to log. Values
// under env and headers show only as set or not set; the given secrets, and
// whatever else looks like one, are masked.
func Diff(path string, before, after []byte, secrets []string) string {
	before, _ = textfile.Decode(before)
	after, _ = textfile.Decode(after)
	oldText, newText := string(before), string(after)
	// The real text decides which lines differ, so a changed secret still shows as a change.
	edits := udiff.Lines(oldText, newText)
	if len(edits) == 0 {
		return ""
	}
	oldLines, newLines := maskedLines(oldText), maskedLines(newText)
	diff := &diffWriter{secrets: secrets}
	fmt.Fprintf(diff, "--- %s\n+++ %s\n", path, path)
	for _, hunk := range hunks(lineChanges(oldText, edits)) {
		diff.hunk(hunk, oldLines, newLines)
	}
	return diff.String()
}

// lineChange replaces the old lines from oldStart up to oldEnd with new ones.
type lineChange struct{ oldStart, oldEnd, newStart, newEnd int }

func lineChanges(oldText string, edits []udiff.Edit) []lineChange {
	var changes []lineChange
	shift := 0
	for _, edit := range edits {
		start, removed, added := countLines(oldText[:edit.Start]), countLines(oldText[edit.Start:edit.End]), countLines(edit.New)
		changes = append(changes, lineChange{start, start + removed, start + shift, start + shift + added})
		shift += added - removed
	}
	return changes
}

func countLines(text string) (count int) {
	for range strings.Lines(text) {
		count++
	}
	return count
}

func hunks(changes []lineChange) (grouped [][]lineChange) {
	for i, change := range changes {
		if i == 0 || change.oldStart-changes[i-1].oldEnd > 2*contextLines {
			grouped = append(grouped, nil)
		}
		grouped[len(grouped)-1] = append(grouped[len(grouped)-1], change)
	}
	return grouped
}

type diffWriter struct {
	strings.Builder
	secrets []string
}

func (diff *diffWriter) hunk(hunk []lineChange, oldLines, newLines []string) {
	first, last := hunk[0], hunk[len(hunk)-1]
	lead, trail := min(contextLines, first.oldStart), min(contextLines, len(oldLines)-last.oldEnd)
	fmt.Fprintf(diff, "@@ -%d,%d +%d,%d @@\n",
		first.oldStart-lead+1, last.oldEnd-first.oldStart+lead+trail,
		first.newStart-lead+1, last.newEnd-first.newStart+lead+trail)
	at := first.oldStart - lead
	for _, change := range hunk {
		removed, added := oldLines[change.oldStart:change.oldEnd], newLines[change.newStart:change.newEnd]
		focus := 0
		if len(removed) > 0 && len(added) > 0 {
			focus = commonPrefix(removed[0], added[0])
		}
		diff.lines(" ", oldLines[at:change.oldStart], 0)
		diff.lines("-", removed, focus)
		diff.lines("+", added, focus)
		at = change.oldEnd
	}
	diff.lines(" ", oldLines[at:at+trail], 0)
}

// lines cuts a long line to the part around focus.
func (diff *diffWriter) lines(mark string, lines []string, focus int) {
	for _, line := range lines {
		if line = scrub(strings.TrimSuffix(line, "\r"), diff.secrets); len(line) > maxLineBytes {
			start := max(0, min(focus-maxLineBytes/4, len(line)-maxLineBytes))
			line = "…" + strings.ToValidUTF8(line[start:start+maxLineBytes], "") + "…"
		}
		diff.WriteString(mark + line + "\n")
	}
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
