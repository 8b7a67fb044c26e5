package eventfile

import (
	"bytes"
	"io"

	"github.com/mcpx-diag/mcpx/schema"
)

// keep adds to the record, up to one byte past the limit, which shows that it is too large.
func (r *Reader) keep(part ...byte) {
	room := schema.MaxEventBytes + 1 - len(r.data)
	r.data = append(r.data, part[:min(room, len(part))]...)
}

// frameLine takes the rest of the line as the record.
func (r *Reader) frameLine() {
	for c, ok := r.peek(); ok && c != '\n'; c, ok = r.peek() {
		r.keep(c)
		r.advance(c)
	}
}

// frame follows the brackets of one record, valid or not.
type frame struct {
	indent int
	depth  int
	// arrays has a bit for each open bracket, the innermost lowest: 1 for an array.
	arrays uint64
	// last is the latest byte outside strings that is not white space.
	last byte
	// pretty is true if the opening brace has a line to itself.
	pretty bool
}

// frameValue takes one value as the record. If its brackets never close, the
// layout shows where the next record starts.
func (r *Reader) frameValue() {
	f := frame{indent: r.indent}
	firstLine := r.line
	for c, ok := r.peek(); ok; c, ok = r.peek() {
		if f.endsBefore(c) || !r.midLine && r.line > firstLine && !isSpace(c) && !f.continuesWith(c, r.indent) {
			return
		}
		r.keep(c)
		r.advance(c)
		switch c {
		case ' ', '\t':
			continue
		case '\n':
			f.pretty = f.pretty || r.line == firstLine+1 && f.depth == 1 && f.last == '{'
			continue
		case '"':
			if !r.frameString() && !f.pretty {
				return
			}
		case '{':
			f.depth, f.arrays = f.depth+1, f.arrays<<1
		case '[':
			f.depth, f.arrays = f.depth+1, f.arrays<<1|1
		case '}', ']':
			if f.depth, f.arrays = f.depth-1, f.arrays>>1; f.depth <= 0 {
				return
			}
		}
		f.last = c
	}
}

// endsBefore ends an array's element that has no brackets.
func (f *frame) endsBefore(c byte) bool {
	return f.depth == 0 && (c == ',' || c == ']' || c == '\n')
}

// continuesWith reports whether a line that starts with c belongs to the record.
func (f *frame) continuesWith(c byte, indent int) bool {
	inArray := f.arrays&1 == 1
	switch {
	case indent > f.indent, c == '"', c == '}', c == ',':
		return true
	case c == ']':
		return inArray
	}
	return f.pretty && (f.last == ':' || inArray)
}

// frameString takes the rest of a string, and reports whether it closed on its line.
func (r *Reader) frameString() bool {
	escaped := false
	for _, ok := r.peek(); ok; _, ok = r.peek() {
		buffered, _ := r.in.Peek(r.in.Buffered())
		for i, c := range buffered {
			switch {
			case c == '\n':
				r.take(buffered[:i])
				return false
			case c == '"' && !escaped:
				r.take(buffered[:i+1])
				return true
			}
			escaped = c == '\\' && !escaped
		}
		r.take(buffered)
	}
	return false
}

// take keeps and consumes buffered bytes that hold no line break.
func (r *Reader) take(buffered []byte) {
	r.keep(buffered...)
	_, _ = r.in.Discard(len(buffered))
}

// newlines turns CRLF and a lone CR into LF. Neither can stand inside a JSON string.
type newlines struct {
	source  io.Reader
	afterCR bool
}

func (n *newlines) Read(p []byte) (int, error) {
	size, err := n.source.Read(p)
	if !n.afterCR && bytes.IndexByte(p[:size], '\r') < 0 {
		return size, err
	}
	out := p[:0]
	for _, c := range p[:size] {
		switch {
		case c == '\r':
			out = append(out, '\n')
		case c != '\n' || !n.afterCR:
			out = append(out, c)
		}
		n.afterCR = c == '\r'
	}
	return len(out), err
}
