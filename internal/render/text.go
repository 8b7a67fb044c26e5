package render

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"
)

// Text makes s safe for a terminal: control characters other than line breaks
// and tabs, and characters that reorder text, are written as escapes.
func Text(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		switch {
		case r == '\n' || r == '\t':
			safe.WriteRune(r)
		case unicode.IsControl(r):
			fmt.Fprintf(&safe, `\x%02x`, r)
		case unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

var lineBreaks = strings.NewReplacer("\n", " ", "\t", " ")

// Line is Text on one line, so that s cannot pose as a line of ours.
func Line(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	return lineBreaks.Replace(Text(s))
}

func isPrintableASCII(s string) bool {
	// Eight bytes at a time: one below ' ' borrows into its top bit, and one above '~' has or carries into it.
	const ones = 0x0101010101010101
	for ; len(s) >= 8; s = s[8:] {
		if word := binary.LittleEndian.Uint64([]byte(s[:8])); (word|(word-ones*' ')|(word+ones))&(ones*0x80) != 0 {
			return false
		}
	}
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}
