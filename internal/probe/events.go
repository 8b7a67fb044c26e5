package probe

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"time"
)

// eventReader reads a text/event-stream.
type eventReader struct {
	lines *bufio.Scanner
	// lastID and retry are what the server gave for resuming the stream.
	lastID string
	retry  time.Duration
}

func newEventReader(stream io.Reader) *eventReader {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessage)
	lines.Split(splitEventLines())
	return &eventReader{lines: lines}
}

// splitEventLines ends a line at CRLF, LF or a lone CR, without waiting for what follows a CR.
func splitEventLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(data []byte, _ bool) (advance int, line []byte, err error) {
		start := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			start = 1
		}
		searched = max(searched, start)
		offset := bytes.IndexAny(data[searched:], "\r\n")
		if offset < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end := searched + offset
		afterCR, searched = data[end] == '\r', 0
		return end + 1, bytes.TrimPrefix(data[start:end], []byte("\uFEFF")), nil
	}
}

// isStray is true for an event that clients take for a message, and that is none.
func isStray(name string, data []byte) bool {
	return (name == "" || name == "message") && decode(data) == nil
}

// next returns the next event that has data, or io.EOF.
func (r *eventReader) next() (name string, data []byte, err error) {
	for r.lines.Scan() {
		field, value, _ := bytes.Cut(r.lines.Bytes(), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			name = string(value)
		case "data":
			if data = append(append(data, value...), '\n'); len(data) > maxMessage {
				return "", nil, bufio.ErrTooLong
			}
		case "id":
			r.lastID = string(value)
		case "retry":
			milliseconds, _ := strconv.Atoi(string(value))
			r.retry = time.Duration(milliseconds) * time.Millisecond
		}
		if len(r.lines.Bytes()) == 0 {
			if data = bytes.TrimSpace(data); len(data) > 0 {
				return name, data, nil
			}
			name = ""
		}
	}
	if err = r.lines.Err(); err == nil {
		err = io.EOF
	}
	return "", nil, err
}
