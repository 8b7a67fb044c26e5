package render

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"
)

const (
	gap = "  "
	// wrappedLines is the most lines that one cell takes on a terminal.
	wrappedLines = 4
	// longTable is the number of rows beyond which each gets a single line.
	// tablewriter takes tens of microseconds a cell, too long for a whole fleet.
	longTable = 100
	// bufferSize is what a pipe takes in one write.
	bufferSize = 64 << 10
)

// WriteTable prints rows as a table. On a terminal it is coloured and made to
// fit; anywhere else each row is one line and nothing is cut.
func WriteTable(w io.Writer, rows Rows) error {
	screen := ScreenOf(w)
	grid := newGrid(rows)
	if screen.IsTerminal() {
		grid.fit(screen.Width, rows.Optional, rows.Below)
	}
	if len(rows.Cells) > longTable {
		return grid.writeLines(w, screen)
	}
	out := bufio.NewWriterSize(w, bufferSize)
	if err := grid.draw(out, screen); err != nil {
		return err
	}
	return out.Flush()
}

// grid is safe text in columns of known width.
type grid struct {
	columns []column
	cells   [][]string
	// below are the columns that stand under each row.
	below []column
	// wide is false if every byte of every cell takes one column.
	wide bool
}

type column struct {
	name  string
	index int // into a row of cells
	width int
	// word is the width of the longest word, below which the column would break one.
	word int
}

func newGrid(rows Rows) *grid {
	g := &grid{cells: make([][]string, len(rows.Cells))}
	for i, name := range rows.Header {
		g.columns = append(g.columns, column{name: name, index: i, width: width(name), word: width(name)})
	}
	for r, row := range rows.Cells {
		if len(row) != len(g.columns) || slices.ContainsFunc(row, func(cell string) bool { return !isPrintableASCII(cell) }) {
			row, g.wide = safeRow(row, len(g.columns)), true
		}
		for i, cell := range row {
			g.columns[i].width = max(g.columns[i].width, g.width(cell))
		}
		g.cells[r] = row
	}
	return g
}

func safeRow(cells []string, columns int) []string {
	row := make([]string, columns)
	for i, cell := range cells[:min(len(cells), columns)] {
		row[i] = Line(cell)
	}
	return row
}

func (g *grid) width(cell string) int {
	if g.wide {
		return width(cell)
	}
	return len(cell)
}

// fit narrows the table to total: it wraps prose, then drops optional columns,
// and only then breaks words.
func (g *grid) fit(total int, optional, below []string) {
	g.measureWords()
	all := g.columns
	g.columns = slices.DeleteFunc(slices.Clone(all), func(c column) bool { return slices.Contains(optional, c.name) })
	for _, name := range slices.Backward(optional) {
		i := slices.IndexFunc(all, func(c column) bool { return c.name == name })
		if i < 0 {
			continue
		}
		c := all[i]
		if slices.Contains(below, name) {
			c.word = longestName // a narrow column of sentences reads worse than a line under the row
		}
		if g.span(column.comfortable)+len(gap)+c.comfortable() <= total {
			g.columns = append(g.columns, c)
		} else if slices.Contains(below, name) {
			g.below = append(g.below, c)
		}
	}
	slices.SortFunc(g.columns, func(a, b column) int { return a.index - b.index })
	slices.SortFunc(g.below, func(a, b column) int { return slices.Index(below, a.name) - slices.Index(below, b.name) })
	g.narrow(total, column.comfortable)
	g.narrow(total, func(c column) int { return min(c.width, 4) })
}

func (g *grid) measureWords() {
	for i := range g.columns {
		c := &g.columns[i]
		prose := false
		for _, row := range g.cells {
			words := 0
			for word := range strings.FieldsSeq(row[c.index]) {
				c.word = max(c.word, width(word))
				words++
			}
			prose = prose || words > 3
		}
		if prose {
			c.word = min(c.word, readableWidth) // a path in a sentence may break
		}
	}
}

// readableWidth is the narrowest that wrapped prose is easy to read, and
// longestName the most that one long name may take from its neighbours.
const readableWidth, longestName = 22, 40

func (c column) comfortable() int { return min(c.width, max(c.word, readableWidth), longestName) }

func (g *grid) span(widthOf func(column) int) int {
	total := len(gap) * (len(g.columns) - 1)
	for _, c := range g.columns {
		total += widthOf(c)
	}
	return total
}

// narrow takes from the widest columns until the table fits or all are at their floor.
func (g *grid) narrow(total int, floor func(column) int) {
	for i := range g.columns {
		g.columns[i].width = min(g.columns[i].width, total)
	}
	for g.span(func(c column) int { return c.width }) > total {
		var widest *column
		for i := range g.columns {
			if c := &g.columns[i]; c.width > floor(*c) && (widest == nil || c.width > widest.width) {
				widest = c
			}
		}
		if widest == nil {
			return
		}
		widest.width--
	}
}

func (c column) title() string { return strings.ToUpper(strings.ReplaceAll(c.name, "_", " ")) }

// tone colours the columns that hold a verdict of ours, and never a name that looks like one.
func (c column) tone(cell string) Tone {
	switch c.name {
	case "status", "severity", "outcome", "result", "kind", "state":
		word, _, _ := strings.Cut(cell, " ")
		return ToneOf(word)
	}
	return Plain
}

func (g *grid) draw(w io.Writer, screen Screen) error {
	var drawn strings.Builder
	table := tablewriter.NewTable(&drawn,
		tablewriter.WithRendition(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		}),
		tablewriter.WithPadding(tw.Padding{Right: gap, Overwrite: true}),
		tablewriter.WithHeaderAlignment(tw.AlignLeft),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
	)
	header := make([]string, len(g.columns))
	for i, c := range g.columns {
		header[i] = screen.Paint(Bold, Truncate(c.title(), c.width))
	}
	table.Header(header)
	lastLine, rowEndingAt := 0, map[int][]string{}
	for _, row := range g.cells {
		cells, height := make([]string, len(g.columns)), 1
		for i, c := range g.columns {
			lines := wrapAtMost(row[c.index], c.width, wrappedLines)
			for l := range lines {
				lines[l] = screen.Paint(c.tone(row[c.index]), strings.TrimSpace(lines[l]))
			}
			cells[i], height = strings.Join(lines, "\n"), max(height, len(lines))
		}
		lastLine += height
		rowEndingAt[lastLine] = row
		if err := table.Append(cells); err != nil {
			return err
		}
	}
	if err := table.Render(); err != nil {
		return err
	}
	// The padding after the last column would wrap on a terminal that the table
	// fills. After a coloured cell, tablewriter ends it with a reset of its own.
	for i, line := range slices.Collect(strings.Lines(strings.ReplaceAll(drawn.String(), " \x1b[0m", " "))) {
		if _, err := io.WriteString(w, strings.TrimRight(line, " \n")+"\n"+g.linesBelow(screen, rowEndingAt[i], wrappedLines)); err != nil {
			return err
		}
	}
	return nil
}

func (g *grid) linesBelow(screen Screen, row []string, most int) string {
	if len(g.below) == 0 || row == nil || row[g.below[len(g.below)-1].index] == "" {
		return ""
	}
	var cells []string
	for _, c := range g.below {
		cells = append(cells, row[c.index])
	}
	lines := wrapAtMost(strings.Join(cells, ": "), max(screen.Width-len(gap), 1), most)
	for i := range lines {
		lines[i] = gap + screen.Paint(Dim, lines[i]) + "\n"
	}
	return strings.Join(lines, "")
}

func (g *grid) writeLines(w io.Writer, screen Screen) error {
	return writeShares(w, len(g.cells), func(part *bytes.Buffer, from, to int) error {
		if from == 0 {
			part.Write(g.appendHeader(nil, screen))
		}
		for _, row := range g.cells[from:to] {
			part.Write(g.appendRow(part.AvailableBuffer(), screen, row))
			part.WriteString(g.linesBelow(screen, row, 1))
		}
		return nil
	})
}

func (g *grid) appendHeader(line []byte, screen Screen) []byte {
	return g.appendLine(line, screen, func(c column) (string, Tone) { return c.title(), Bold })
}

func (g *grid) appendRow(line []byte, screen Screen, row []string) []byte {
	return g.appendLine(line, screen, func(c column) (string, Tone) { return row[c.index], c.tone(row[c.index]) })
}

func (g *grid) appendLine(line []byte, screen Screen, cell func(column) (string, Tone)) []byte {
	padding := 0
	for _, c := range g.columns {
		text, tone := cell(c)
		used := g.width(text)
		if used > c.width && screen.IsTerminal() {
			text = Truncate(text, c.width)
			used = width(text)
		}
		if text != "" {
			line = append(append(line, strings.Repeat(" ", padding)...), screen.Paint(tone, text)...)
			padding = 0
		}
		padding += max(c.width-used, 0) + len(gap)
	}
	return append(line, '\n')
}
