package classifier

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// clean undoes what terminals and logs do to a program's words: colour codes,
// JSON escapes, boxes that wrap a sentence over several lines, and joined lines.
func clean(text string) string {
	if text == "" {
		return ""
	}
	if strings.IndexByte(text, '\\') >= 0 {
		text = unescape(text)
	}
	bareReset, cut := readBrackets(text)
	if bareReset || strings.IndexByte(text, '\x1b') >= 0 {
		text = stripColours(text)
	}
	if strings.Contains(text, "│") {
		text = unbox(text)
	}
	if strings.IndexByte(text, 0) >= 0 { // UTF-16 read as bytes, as wsl.exe's output often is
		text = strings.ReplaceAll(text, "\x00", "")
	}
	if cut && strings.Contains(text, "truncated") {
		text = cutMark.ReplaceAllString(text, " ")
	}
	return unjoin(text)
}

// readBrackets tells whether text has the end of a colour whose ESC was lost,
// and whether it may have a cutMark.
func readBrackets(text string) (bareReset, cut bool) {
	for {
		at := strings.IndexByte(text, '[')
		if at < 0 || at == len(text)-1 {
			return bareReset, cut
		}
		if text = text[at+1:]; text[0] <= '9' {
			bareReset, cut = bareReset || strings.HasPrefix(text, "0m") || strings.HasPrefix(text, "39m"), true
		}
	}
}

// cutMark is what Event.Sanitized and the clients' logs put in the place of
// text that they left out. It says nothing about the server.
var cutMark = regexp.MustCompile(`\[[. ]*\d+ (bytes|chars|characters|lines) truncated[. ]*\]`)

// unescape reads JSON and Python string escapes, and leaves Windows paths alone.
func unescape(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	inPath := false // within a path whose backslashes are single
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 {
			out.WriteString(text)
			return out.String()
		}
		before := text[:at]
		rest := strings.TrimLeft(text[at:], `\`)
		single := len(text)-at-len(rest) == 1
		out.WriteString(before)
		inPath = inPath && !strings.ContainsAny(before, "\n\"':") || single && endsWithDrive(before)
		replacement, length := escapeAt(rest, single)
		if length == 0 || inPath && rest[0] != '"' {
			replacement, length, inPath = `\`, 0, inPath || single
		}
		out.WriteString(replacement)
		text = rest[length:]
	}
}

func endsWithDrive(text string) bool {
	n := len(text)
	return n >= 2 && text[n-1] == ':' && isLetter(text[n-2]) && (n == 2 || !isLetter(text[n-3]))
}

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

// escapeAt reads what follows one backslash, or several in text that was
// escaped twice. The length is 0 if it is no escape.
func escapeAt(rest string, single bool) (replacement string, length int) {
	if rest == "" {
		return "", 0
	}
	folder := !single && len(rest) > 1 && rest[1]-'a' < 26
	switch rest[0] {
	case '"', '\'', '/':
		return rest[:1], 1
	case 'n':
		npmLog := strings.HasPrefix(rest, "nnpm ")
		if npmLog || !folder && !strings.HasPrefix(rest, "node") && !strings.HasPrefix(rest, "npm") && !strings.HasPrefix(rest, "npx") {
			return "\n", 1
		}
	case 'r', 't':
		if !folder && (rest[0] == 't' || len(rest) == 1 || !isLetter(rest[1])) {
			return " ", 1
		}
	case 'u':
		if len(rest) >= 5 {
			if r, err := strconv.ParseUint(rest[1:5], 16, 16); err == nil && utf8.ValidRune(rune(r)) {
				return string(rune(r)), 5
			}
		}
	case 'x', '0':
		if strings.HasPrefix(rest, "x1b[") || strings.HasPrefix(rest, "033[") {
			return "\x1b", 3
		}
	}
	return "", 0
}

// stripColours drops control sequences, and colour codes that lost their ESC on the way.
func stripColours(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for {
		before, rest, found := strings.Cut(text, "[")
		escaped := strings.HasSuffix(before, "\x1b")
		out.WriteString(strings.TrimSuffix(before, "\x1b"))
		if !found {
			return out.String()
		}
		final := strings.TrimLeft(rest, "0123456789;?")
		isColour := len(final) < len(rest) && strings.HasPrefix(final, "m") && !strings.HasPrefix(final, "ms]")
		if final != "" && (escaped || isColour) {
			text = final[1:]
			continue
		}
		out.WriteByte('[')
		text = rest
	}
}

// unbox joins the lines of a sentence that is wrapped within │ borders.
func unbox(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	joinable := false
	for line := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimSpace(line)
		inner := strings.Trim(trimmed, "│ ")
		// Rich draws source code in boxes too, after a line number or a marker.
		isSource := inner != "" && (inner[0]-'0' < 10 || strings.HasPrefix(inner, "❱")) && strings.Count(trimmed, "│") >= 2 && len(trimmed) > 60
		boxed := strings.HasPrefix(trimmed, "│") && inner != "" && !isSource
		switch {
		case boxed && joinable:
			out.WriteByte(' ')
		case out.Len() > 0:
			out.WriteByte('\n')
		}
		if boxed {
			line = inner
		}
		out.WriteString(line)
		joinable = boxed || strings.HasPrefix(trimmed, "×") || strings.HasPrefix(trimmed, "├")
	}
	return out.String()
}
