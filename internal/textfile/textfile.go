// Package textfile reads text as editors and shells save it: UTF-8 with or
// without a byte order mark, or UTF-16 in either byte order. It leaves line
// endings and invalid UTF-8 as they are.
package textfile

import (
	"bytes"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Encoding is how a text was saved. The zero value is plain UTF-8.
type Encoding struct {
	UTF16, BigEndian, BOM bool
}

// detect needs the first three bytes. Without a mark, UTF-16 shows by the zero
// byte in its first character, which is ASCII in all that mcpx reads.
func detect(head []byte) Encoding {
	for _, marked := range []Encoding{{BOM: true}, {UTF16: true, BOM: true}, {UTF16: true, BigEndian: true, BOM: true}} {
		if bytes.HasPrefix(head, marked.mark()) {
			return marked
		}
	}
	if len(head) >= 2 && (head[0] == 0) != (head[1] == 0) {
		return Encoding{UTF16: true, BigEndian: head[0] == 0}
	}
	return Encoding{}
}

func (e Encoding) mark() []byte {
	switch {
	case !e.BOM:
		return nil
	case !e.UTF16:
		return []byte{0xEF, 0xBB, 0xBF}
	case e.BigEndian:
		return []byte{0xFE, 0xFF}
	}
	return []byte{0xFF, 0xFE}
}

// utf16 never fails in either direction: it puts U+FFFD for what is invalid.
func (e Encoding) utf16() encoding.Encoding {
	if e.BigEndian {
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
}

// Decode returns data as UTF-8 without a mark, and how it was saved.
func Decode(data []byte) ([]byte, Encoding) {
	saved := detect(data)
	text := data[len(saved.mark()):]
	if saved.UTF16 {
		text, _ = saved.utf16().NewDecoder().Bytes(text)
	}
	return text, saved
}

// Encode reverses Decode, so that an edited file is saved as it was.
func (e Encoding) Encode(text []byte) []byte {
	if e.UTF16 {
		text, _ = e.utf16().NewEncoder().Bytes(text)
	}
	return slices.Concat(e.mark(), text)
}

// Reader is Decode for a stream. It reads nothing before its first Read, and
// then waits for no more than three bytes.
func Reader(source io.Reader) io.Reader { return &reader{source: source} }

type reader struct{ source, decoded io.Reader }

func (r *reader) Read(p []byte) (int, error) {
	if r.decoded == nil {
		r.decoded = open(r.source)
	}
	return r.decoded.Read(p)
}

func open(source io.Reader) io.Reader {
	head := make([]byte, 0, 3)
	for len(head) < cap(head) {
		n, err := source.Read(head[len(head):cap(head)])
		if head = head[:len(head)+n]; err != nil {
			source = ended{err}
			break
		}
	}
	saved := detect(head)
	text := io.MultiReader(bytes.NewReader(head[len(saved.mark()):]), source)
	if saved.UTF16 {
		return saved.utf16().NewDecoder().Reader(text)
	}
	return text
}

// ended repeats the error that a source gave, which a terminal would not.
type ended struct{ err error }

func (e ended) Read([]byte) (int, error) { return 0, e.err }
