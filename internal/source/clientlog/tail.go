package clientlog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"time"
)

// maxLineBytes bounds a line; the rest of a longer one is dropped.
const maxLineBytes = 16 << 20

// tail reads one log from its start, and goes on where it stopped.
type tail struct {
	file     logFile
	format   *format
	decode   func(string) (line, bool)
	attempts map[string]*attempt
	// offset is just past the last whole line.
	offset int64
	found  []verdict
	// understood is true once a line had the client's own form.
	understood bool
}

func newTail(f *format, file logFile) *tail {
	return &tail{file: file, format: f, decode: f.decoder(file), attempts: map[string]*attempt{}}
}

// read takes the whole lines that were added. A half-written one is left for the
// next time, unless the log has rested so long that its writer is done with it.
func (t *tail) read(file io.ReaderAt, modified time.Time) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(file, t.offset, 1<<62), 64<<10)
	var text []byte
	for length := 0; ; {
		part, err := reader.ReadSlice('\n')
		if length += len(part); len(text) < maxLineBytes {
			text = append(text, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && (length == 0 || !t.isWhole(text, modified)):
			return nil
		case err != nil && !errors.Is(err, io.EOF):
			return err
		default:
			// A file that is truncated under its writer starts with a hole of zeros.
			t.take(strings.TrimPrefix(string(bytes.Trim(text, "\x00\r\n")), "\uFEFF"))
			t.offset, text, length = t.offset+int64(length), text[:0], 0
		}
	}
}

func (t *tail) isWhole(last []byte, modified time.Time) bool {
	if t.format.whole != nil {
		return t.format.whole(last)
	}
	return time.Since(modified) > stale
}

func (t *tail) take(text string) {
	l, ok := t.decode(text)
	t.understood = t.understood || ok && l.stamp != ""
	if !ok || l.text == "" || t.file.others[l.server] {
		return
	}
	key := l.server
	if t.file.server != "" {
		key = ""
	}
	a := t.attempts[key]
	if a == nil {
		a = &attempt{found: t.collector()}
		t.attempts[key] = a
	}
	if l.server, l.folder = cmp.Or(l.server, t.file.server), cmp.Or(l.folder, t.file.folder); l.stamp != "" {
		a.now = l
		a.now.text = ""
	}
	a.now.offset = t.offset
	t.format.follow(a, l)
}

// collector takes one server's verdicts. State follows time alone, so those
// that share a millisecond are spread out in the order of their lines.
func (t *tail) collector() func(verdict) {
	var stamp string
	var sharing int
	return func(v verdict) {
		if v.stamp == "" {
			return
		}
		if sharing++; v.stamp != stamp {
			stamp, sharing = v.stamp, 0
		}
		v.Path, v.Time, v.nth = t.file.path, v.Time.Add(time.Duration(sharing)*time.Millisecond), sharing
		t.found = append(t.found, v)
	}
}

// release gives out the failures that were waiting for further lines.
func (t *tail) release() {
	for _, a := range t.attempts {
		a.release()
	}
}

// settled is the offset before which every outcome has been given out.
func (t *tail) settled() int64 {
	offset := t.offset
	for _, a := range t.attempts {
		if a.held != nil {
			offset = min(offset, a.held.offset)
		}
	}
	return offset
}
