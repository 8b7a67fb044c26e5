package schema

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// jsonReader walks JSON text that is valid UTF-8. It exists because
// encoding/json would take most of the time that the pipeline has for an event.
// The first error sticks and moves the reader to the end, so callers check once.
type jsonReader struct {
	text  string
	pos   int
	depth int
	err   error
}

// shareBelow is the size of text under which strings are slices of it, not
// copies. Above it, a name that a caller keeps would pin too much memory.
const shareBelow = 4 << 10

func (r *jsonReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.text)
}

func (r *jsonReader) expected(what string) {
	if r.err != nil {
		return
	}
	if r.pos >= len(r.text) {
		r.fail(errors.New("invalid JSON: it ends too early"))
		return
	}
	found, _ := utf8.DecodeRuneInString(r.text[r.pos:])
	r.fail(fmt.Errorf("invalid JSON at byte %d: expected %s, found %q", r.pos+1, what, found))
}

// peek skips white space and returns the next byte, or 0 at the end.
func (r *jsonReader) peek() byte {
	for ; r.pos < len(r.text); r.pos++ {
		if c := r.text[r.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// take consumes word if it comes next.
func (r *jsonReader) take(word string) bool {
	if r.peek() != word[0] || !strings.HasPrefix(r.text[r.pos:], word) {
		return false
	}
	r.pos += len(word)
	return true
}

// enter steps into the object or array at hand, and reports whether it holds anything.
func (r *jsonReader) enter(closer byte) bool {
	r.pos++
	if r.depth++; r.depth > MaxDepth {
		r.fail(fmt.Errorf("the JSON is nested too deep: the limit is %d levels", MaxDepth))
		return false
	}
	return r.peek() != closer || r.more(closer)
}

// more steps over a comma, or out of the object or array.
func (r *jsonReader) more(closer byte) bool {
	switch r.peek() {
	case ',':
		r.pos++
		return true
	case closer:
		r.pos++
		r.depth--
	default:
		r.expected("a comma or " + string(closer))
	}
	return false
}

// key reads a member's name and its colon.
func (r *jsonReader) key() string {
	if r.peek() != '"' {
		r.expected("a field name in double quotes")
		return ""
	}
	key := r.quoted()
	if r.peek() != ':' {
		r.expected("a colon")
		return ""
	}
	r.pos++
	return key
}

// skip reads any value and returns its text.
func (r *jsonReader) skip() string {
	c := r.peek()
	start := r.pos
	switch {
	case c == '"':
		r.quoted()
	case c == '{':
		for more := r.enter('}'); more; more = r.more('}') {
			r.key()
			r.skip()
		}
	case c == '[':
		for more := r.enter(']'); more; more = r.more(']') {
			r.skip()
		}
	case !r.take("true") && !r.take("false") && !r.take("null"):
		size := numberLength(r.text[r.pos:])
		if r.pos += size; size == 0 {
			r.expected("a value")
		}
	}
	return r.own(r.text[start:r.pos])
}

func (r *jsonReader) own(part string) string {
	if len(r.text) < shareBelow {
		return part
	}
	return strings.Clone(part)
}

// quoted reads the string at hand.
func (r *jsonReader) quoted() string {
	start := r.pos + 1
	r.pos = start + plainLength(r.text[start:])
	if r.pos < len(r.text) && r.text[r.pos] == '"' {
		r.pos++
		return r.own(r.text[start : r.pos-1])
	}
	var value strings.Builder
	value.Grow(likelyEnd(r.text, r.pos) - start)
	for {
		value.WriteString(r.text[start:r.pos])
		switch {
		case r.pos < len(r.text) && r.text[r.pos] == '"':
			r.pos++
			return value.String()
		case r.pos+1 < len(r.text) && r.text[r.pos] == '\\':
			value.WriteRune(r.escape())
		default:
			r.expected("a closing quote")
			return ""
		}
		start = r.pos
		r.pos += plainLength(r.text[start:])
	}
}

// likelyEnd finds the end of a string well enough to size a buffer for it.
func likelyEnd(text string, i int) int {
	for {
		quote := strings.IndexByte(text[i:], '"')
		if quote < 0 {
			return i
		}
		if i += quote + 1; text[i-2] != '\\' || text[i-3] == '\\' {
			return i
		}
	}
}

// escape reads the escape at hand. Half a surrogate pair gives U+FFFD.
func (r *jsonReader) escape() rune {
	if i := strings.IndexByte(`n"\tr/bf`, r.text[r.pos+1]); i >= 0 {
		r.pos += 2
		return rune("\n\"\\\t\r/\b\f"[i])
	}
	first, ok := unicodeEscape(r.text[r.pos:])
	if !ok {
		r.pos++
		r.expected(`an escape such as \n, \\ or \u00e9`)
		return utf8.RuneError
	}
	r.pos += len(`\u0000`)
	if !utf16.IsSurrogate(first) {
		return first
	}
	second, _ := unicodeEscape(r.text[r.pos:])
	pair := utf16.DecodeRune(first, second)
	if pair != utf8.RuneError {
		r.pos += len(`\u0000`)
	}
	return pair
}

func unicodeEscape(s string) (rune, bool) {
	if len(s) < len(`\u0000`) || s[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}

// plainLength counts the bytes at the start of s that stand for themselves in
// a JSON string: all but the quote, the backslash and control characters.
func plainLength(s string) int {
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

// numberLength measures the JSON number at the start of s; it is 0 if there is none.
func numberLength(s string) int {
	n := 0
	one := func(of string) bool {
		found := n < len(s) && strings.IndexByte(of, s[n]) >= 0
		if found {
			n++
		}
		return found
	}
	digits := func() bool {
		start := n
		for n < len(s) && isDigit(s[n]) {
			n++
		}
		return n > start
	}
	one("-")
	if !one("0") && !digits() || one(".") && !digits() {
		return 0
	}
	if one("eE") {
		if one("+-"); !digits() {
			return 0
		}
	}
	return n
}

func isNumber(s string) bool { return s != "" && numberLength(s) == len(s) }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
