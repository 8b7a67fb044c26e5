package probe

import (
	"bufio"
	"bytes"
	"errors"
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
	return &eventReader{lines: lines}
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
				return "", nil, errors.New("an event is too large")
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
