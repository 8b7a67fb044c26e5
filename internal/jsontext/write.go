// Package jsontext writes JSON without reflection, for the few types that are written by the ten thousand.
package jsontext

import (
	"math/bits"
	"strconv"
	"time"
	"unicode/utf8"
)

// Writer appends members to JSON objects. Text, Integer, Flag and Time leave out a zero value.
type Writer struct{ Buf []byte }

// Byte appends a bracket or a brace.
func (w *Writer) Byte(c byte) { w.Buf = append(w.Buf, c) }

// Comma goes before each item, and appends nothing before the first.
func (w *Writer) Comma() {
	if last := w.Buf[len(w.Buf)-1]; last != '{' && last != '[' {
		w.Byte(',')
	}
}

// Key starts a member. It is not escaped.
func (w *Writer) Key(key string) {
	w.Comma()
	w.Buf = append(append(append(w.Buf, '"'), key...), '"', ':')
}

// Always appends a string, also an empty one.
func (w *Writer) Always(key, value string) {
	w.Key(key)
	w.Buf = AppendQuoted(w.Buf, value)
}

// Text appends a string.
func (w *Writer) Text(key, value string) {
	if value != "" {
		w.Always(key, value)
	}
}

// Number appends a number, also 0.
func (w *Writer) Number(key string, value int64) {
	w.Key(key)
	w.Buf = strconv.AppendInt(w.Buf, value, 10)
}

// Integer appends a number.
func (w *Writer) Integer(key string, value int64) {
	if value != 0 {
		w.Number(key, value)
	}
}

// Flag appends true.
func (w *Writer) Flag(key string, value bool) {
	if value {
		w.Key(key)
		w.Buf = append(w.Buf, "true"...)
	}
}

// Time appends a time in UTC.
func (w *Writer) Time(key string, value time.Time) {
	if !value.IsZero() {
		w.Key(key)
		w.Buf = append(value.UTC().AppendFormat(append(w.Buf, '"'), time.RFC3339Nano), '"')
	}
}

// List appends an array, unless it is empty.
func List[T any](w *Writer, key string, items []T, appendItem func(*T, []byte) []byte) {
	if len(items) == 0 {
		return
	}
	w.Key(key)
	w.Byte('[')
	for i := range items {
		w.Comma()
		w.Buf = appendItem(&items[i], w.Buf)
	}
	w.Byte(']')
}

// AppendQuoted appends s as a JSON string.
func AppendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	if !utf8.ValidString(s) {
		s = RepairUTF8(s)
	}
	dst = append(dst, '"')
	for {
		plain := PlainLength(s)
		dst = append(dst, s[:plain]...)
		if plain == len(s) {
			return append(dst, '"')
		}
		switch c := s[plain]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		s = s[plain+1:]
	}
}

// RepairUTF8 puts U+FFFD for each invalid byte, as encoding/json does.
func RepairUTF8(s string) string { return string([]rune(s)) }

// PlainLength counts the bytes at the start of s that stand for themselves in
// a JSON string: all but the quote, the backslash and control characters.
func PlainLength(s string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	// Eight bytes at a time: subtracting sets the high bit of a byte that is too small.
	for ; n+8 <= len(s); n += 8 {
		b := s[n : n+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		control, quote, backslash := word-ones*' ', (word^ones*'"')-ones, (word^ones*'\\')-ones
		if found := (control | quote | backslash) &^ word & highs; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(s) && s[n] >= ' ' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}
