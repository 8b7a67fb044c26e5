package render

import "io"

// Stream prints results one by one as they come: table lines, JSON lines or CSV.
type Stream struct {
	w       io.Writer
	format  Format
	screen  Screen
	header  []string
	grid    grid
	started bool
}

// NewStream starts a stream with the named columns. Those of a table widen as
// longer cells come.
func NewStream(w io.Writer, format Format, header ...string) *Stream {
	return &Stream{w: w, format: format, screen: ScreenOf(w), header: header, grid: *newGrid(Rows{Header: header})}
}

// Write prints one result, in one write: its cells, or value as JSON. The header goes before the first.
func (s *Stream) Write(value any, cells ...string) error {
	first := !s.started
	s.started = true
	switch {
	case s.format == JSON:
		return WriteJSONLine(s.w, value)
	case s.format == CSV && first:
		return writeCSV(s.w, [][]string{s.header, cells})
	case s.format == CSV:
		return writeCSV(s.w, [][]string{cells})
	}
	row := safeRow(cells, len(s.header))
	s.grid.wide = true
	for i := range row {
		s.grid.columns[i].width = max(s.grid.columns[i].width, min(width(row[i]), longestName))
	}
	// A line of a stream is seen only once, so it is never cut.
	uncut := Screen{Color: s.screen.Color}
	var line []byte
	if first {
		line = s.grid.appendHeader(line, uncut)
	}
	_, err := s.w.Write(s.grid.appendRow(line, uncut, row))
	return err
}
