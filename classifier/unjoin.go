package classifier

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// lineStarts begin a line wherever they stand, unless a colon introduces them. nextOpening knows their first bytes.
var lineStarts = []string{"npm warn ", "npm WARN ", "npm error ", "npm ERR! ", "npm notice ", "Traceback (most", "MCP error -32000"}

// unjoin restores the line breaks that some clients replace with spaces, so
// that a notice at the start of the output does not excuse the error at its end.
func unjoin(text string) string {
	var out []byte
	for at := nextOpening(text, 2); at < len(text); at = nextOpening(text, at+1) {
		if strings.IndexByte(": ]\n", text[at-2]) >= 0 || !startsLine(text[at:]) {
			continue
		}
		if out == nil {
			out = []byte(text)
		}
		out[at-1] = '\n'
	}
	if out == nil {
		return text
	}
	return string(out)
}

// nextOpening finds a byte that follows a space and could start a line.
func nextOpening(text string, at int) int {
	// Eight bytes at a time. zeros sets the top bit of each byte that is 0, and now and then of one after it.
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	zeros := func(x uint64) uint64 { return (x - ones) &^ x }
	for ; at+8 <= len(text); at += 8 {
		before, bytes := binary.LittleEndian.Uint64([]byte(text[at-1:at+7])), binary.LittleEndian.Uint64([]byte(text[at:at+8]))
		opening := zeros(bytes^ones*'n') | zeros(bytes^ones*'T') | zeros(bytes^ones*'M') | zeros(bytes^ones*'2')
		if found := opening & zeros(before^ones*' ') & tops; found != 0 {
			if at += bits.TrailingZeros64(found) / 8; text[at-1] == ' ' {
				return at
			}
			at -= 7
		}
	}
	return len(text) // no line's start is shorter than eight bytes
}

func startsLine(text string) bool {
	if text[0] == '2' {
		return startsLogLine(text)
	}
	for _, start := range lineStarts {
		if strings.HasPrefix(text, start) {
			return true
		}
	}
	return false
}

// startsLogLine is true for a date and time that a logger's name or level
// follows. A time within a sentence ("expired at 2026-01-05 10:00:00 and") is none.
func startsLogLine(text string) bool {
	if len(text) < len("2026-01-05 10:00:00 -") || text[4] != '-' || text[7] != '-' {
		return false
	}
	rest := strings.TrimLeft(cutTime(text), " ")
	return len(rest) < len(text) && rest != "" && (strings.IndexByte("-[|", rest[0]) >= 0 || len(rest) > 3 && rest[:4] == strings.ToUpper(rest[:4]) && isLetter(rest[3]))
}
