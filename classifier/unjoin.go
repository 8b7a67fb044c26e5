package classifier

import "strings"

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
	if at >= len(text) {
		return len(text)
	}
	before := text[at-1]
	for i, b := range []byte(text[at:]) {
		// Both tests in one branch, since either alone holds too often to be predicted.
		if opensLine[b] == before {
			return at + i
		}
		before = b
	}
	return len(text)
}

// opensLine holds a space for the bytes for which startsLine is worth asking, and else NUL, which clean has removed.
var opensLine = func() (first [256]byte) {
	first['2'] = ' '
	for _, start := range lineStarts {
		first[start[0]] = ' '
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
