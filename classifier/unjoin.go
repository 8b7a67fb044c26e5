package classifier

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// lineStarts begin a line wherever they stand, unless a colon introduces them.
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
	// Eight bytes at a time. The subtraction marks each space, and now and then the byte after one.
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for rest := text[min(at-1, len(text)):]; len(rest) > 8; rest = rest[8:] { // no line's start is shorter
		differs := binary.LittleEndian.Uint64([]byte(rest[:8])) ^ ones*' '
		for spaces := (differs - ones) &^ differs & tops; spaces != 0; spaces &= spaces - 1 {
			if i := bits.TrailingZeros64(spaces) / 8 & 7; opensLine[rest[i+1]] && rest[i] == ' ' {
				return len(text) - len(rest) + i + 1
			}
		}
	}
	return len(text)
}

// opensLine has the bytes for which startsLine is worth asking.
var opensLine = func() (first [256]bool) {
	first['2'] = true
	for _, start := range lineStarts {
		first[start[0]] = true
	}
	return first
}()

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
