// Package eventfile reads events as people and programs write them: JSON lines,
// pretty-printed objects or an array, in any encoding of package textfile and
// with any line ending. A bad record spoils no other.
package eventfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/mcpx-diag/mcpx/internal/textfile"
	"github.com/mcpx-diag/mcpx/schema"
)

// Record is one event of the input, or what stood in its place.
type Record struct {
	// Line is where the record starts, counted from 1.
	Line int
	// Data is the record's text, not redacted, and cut just past
	// schema.MaxEventBytes. Unless Err is set, the next call of Next overwrites it.
	Data  []byte
	Event schema.Event
	// Err says why the record is no event.
	Err error
}

// Reader reads records from a stream, each as soon as it is complete.
type Reader struct {
	in   *bufio.Reader
	err  error // what ended the input
	line int
	// indent counts the blanks at the start of the current line, until midLine is set.
	indent  int
	midLine bool
	started bool
	// arrayLine is where the open array began, and 0 outside one.
	arrayLine int
	data      []byte
}

// NewReader reads records from source.
func NewReader(source io.Reader) *Reader {
	return &Reader{in: bufio.NewReaderSize(&newlines{source: textfile.Reader(source)}, 32<<10), line: 1}
}

// Next returns the next record, good or bad. Its error is io.EOF after the
// last one, or the source's own.
func (r *Reader) Next() (Record, error) {
	first, ok := r.skipToRecord()
	if !ok {
		return r.end()
	}
	r.started = true
	if record, ok := r.inPlace(); ok {
		return record, nil
	}
	record := Record{Line: r.line}
	r.data = r.data[:0]
	if first == '{' || r.arrayLine > 0 {
		r.frameValue()
	} else {
		r.frameLine()
	}
	record.Data = bytes.TrimRight(r.data, " \t\n")
	if len(r.data) > schema.MaxEventBytes {
		record.Err = schema.ErrTooLarge
	} else {
		record.Event, record.Err = schema.ParseEvent(record.Data)
	}
	if record.Err == nil {
		return record, nil
	}
	if r.err != nil {
		r.arrayLine = 0 // one complaint about a cut-off input is enough
		if !errors.Is(r.err, io.EOF) {
			return Record{}, r.err
		}
	}
	record.Data = bytes.Clone(record.Data)
	return record, nil
}

// inPlace is the fast way for a buffered record on one line. It guesses where
// the record ends, and the parser shows whether that was right.
func (r *Reader) inPlace() (Record, bool) {
	buffered, _ := r.in.Peek(r.in.Buffered())
	var guess []byte
	if r.arrayLine > 0 {
		guess = likelyElement(buffered)
	} else if !r.midLine {
		guess = buffered[:max(0, bytes.IndexByte(buffered, '\n'))]
	}
	if !bytes.HasSuffix(guess, []byte{'}'}) || bytes.IndexByte(guess, '\n') >= 0 {
		return Record{}, false
	}
	event, err := schema.ParseEvent(guess)
	if err != nil {
		return Record{}, false
	}
	_, _ = r.in.Discard(len(guess)) // it is buffered
	r.midLine = true
	return Record{Line: r.line, Data: guess, Event: event}, true
}

// likelyElement is text up to the first closing brace that another object or the array's end follows.
func likelyElement(text []byte) []byte {
	const mostBraces = 16
	rest, found := text, bytes.HasPrefix(text, []byte{'{'})
	for i := 0; found && i < mostBraces; i++ {
		_, rest, found = bytes.Cut(rest, []byte{'}'})
		if next := bytes.TrimLeft(rest, ", \n"); len(next) > 0 && (next[0] == '{' || next[0] == ']') {
			return text[:len(text)-len(rest)]
		}
	}
	return nil
}

func (r *Reader) end() (Record, error) {
	if line := r.arrayLine; line > 0 && errors.Is(r.err, io.EOF) {
		r.arrayLine = 0
		return Record{Line: line, Data: []byte("["), Err: errors.New("invalid JSON: the array is never closed, so the input may be cut off")}, nil
	}
	return Record{}, r.err
}

// skipToRecord passes over what stands between records, and returns the first byte of the next.
func (r *Reader) skipToRecord() (byte, bool) {
	for {
		c, ok := r.peek()
		switch {
		case !ok:
			return 0, false
		case isSpace(c), c == ',' && r.started:
			r.advance(c)
		case c == '[' && r.arrayLine == 0 && r.opensArray():
			r.arrayLine, r.started = r.line, true
			r.advance(c)
		case c == ']' && r.arrayLine > 0:
			r.arrayLine = 0
			r.advance(c)
		case c == byteOrderMark[0] && r.skipMark():
		default:
			return c, true
		}
	}
}

// opensArray tells an array of events from a bad line such as "[INFO] ready" or "[1,2]".
func (r *Reader) opensArray() bool {
	const lookAhead = 256
	for n := 2; n < lookAhead; n++ {
		ahead, err := r.in.Peek(n)
		if err != nil {
			return false
		}
		switch c := ahead[n-1]; c {
		case '{':
			return true
		case '\n', ']':
			empty := len(bytes.TrimSpace(ahead[1:n-1])) == 0
			return empty && (c == '\n' || !r.started)
		}
	}
	return !r.started
}

const byteOrderMark = "\ufeff"

// skipMark passes over the mark that each of several joined files brings along.
func (r *Reader) skipMark() bool {
	if ahead, _ := r.in.Peek(len(byteOrderMark)); string(ahead) != byteOrderMark {
		return false
	}
	_, _ = r.in.Discard(len(byteOrderMark)) // it is buffered
	return true
}

func (r *Reader) peek() (byte, bool) {
	if r.err != nil {
		return 0, false
	}
	next, err := r.in.Peek(1)
	if err != nil {
		r.err = err
		return 0, false
	}
	return next[0], true
}

// advance consumes c, which peek returned.
func (r *Reader) advance(c byte) {
	_, _ = r.in.ReadByte()
	switch {
	case c == '\n':
		r.line, r.indent, r.midLine = r.line+1, 0, false
	case !isSpace(c):
		r.midLine = true
	case !r.midLine:
		r.indent++
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }
