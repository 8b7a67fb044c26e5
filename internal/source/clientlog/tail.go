package clientlog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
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
}

func newTail(f *format, file logFile) *tail {
	return &tail{file: file, format: f, decode: f.decoder(file), attempts: map[string]*attempt{}}
}

// read takes the whole lines that were added. A half-written one is left for the next time.
func (t *tail) read(file io.ReaderAt) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(file, t.offset, 1<<62), 64<<10)
	var text []byte
	for length := 0; ; {
		part, err := reader.ReadSlice('\n')
		if length += len(part); len(text) < maxLineBytes {
			text = append(text, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		default:
			// A file that is truncated under its writer starts with a hole of zeros.
			t.take(strings.TrimPrefix(string(bytes.Trim(text, "\x00\r\n")), "\uFEFF"))
			t.offset, text, length = t.offset+int64(length), text[:0], 0
		}
	}
}

func (t *tail) take(text string) {
	l, ok := t.decode(text)
	if !ok || l.text == "" || t.file.others[l.server] {
		return
	}
	key := l.server
	if t.file.server != "" {
		key = ""
	}
	a := t.attempts[key]
	if a == nil {
		a = &attempt{found: func(v verdict) {
			if v.Path = t.file.path; v.stamp != "" {
				t.found = append(t.found, v)
			}
		}}
		t.attempts[key] = a
	}
	if l.server = cmp.Or(l.server, t.file.server); l.stamp != "" {
		a.now = l
		a.now.text = ""
	}
	a.now.offset = t.offset
	t.format.follow(a, l)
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

// folders lists folders, and reads one again only when it has changed.
type folders struct{ known, used map[string]listing }

type listing struct {
	modified time.Time
	paths    []string
}

func (f *folders) list(folder string) []string {
	info, err := os.Stat(folder)
	if err != nil || !info.IsDir() {
		return nil
	}
	l, ok := f.known[folder]
	if !ok || !l.modified.Equal(info.ModTime()) {
		l = listing{modified: info.ModTime()}
		entries, _ := os.ReadDir(folder) // what cannot be listed holds no logs for this user
		for _, entry := range entries {
			l.paths = append(l.paths, filepath.Join(folder, entry.Name()))
		}
	}
	// A file system's clock is coarse: a change just after this look may leave the time as it is.
	if f.used != nil && time.Since(l.modified) > 3*time.Second {
		f.used[folder] = l
	}
	return l.paths
}

// nextRound forgets the folders that the last round did not ask for.
func (f *folders) nextRound() { f.known, f.used = f.used, map[string]listing{} }
