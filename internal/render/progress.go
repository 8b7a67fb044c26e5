package render

import (
	"fmt"
	"io"
	"time"
)

// Progress keeps one line up to date on a terminal, and prints nothing elsewhere.
type Progress struct {
	w       io.Writer
	screen  Screen
	shownAt time.Time
}

// NewProgress shows progress on w, which should be stderr.
func NewProgress(w io.Writer) *Progress { return &Progress{w: w, screen: ScreenOf(w)} }

const clearLine = "\r\x1b[K"

// Show replaces the line, unless it did so a moment ago.
func (p *Progress) Show(format string, args ...any) {
	if p.screen.IsTerminal() && time.Since(p.shownAt) > 100*time.Millisecond {
		p.shownAt = time.Now()
		fmt.Fprint(p.w, clearLine, Truncate(Line(fmt.Sprintf(format, args...)), p.screen.Width-1))
	}
}

// Clear takes the line away.
func (p *Progress) Clear() {
	if !p.shownAt.IsZero() {
		fmt.Fprint(p.w, clearLine)
	}
}
