package schema

import "strings"

// value is a stretch of the text, without its quotes.
type value struct {
	from, to int
	quoted   bool
	// partial is true if a bare value goes on past the window in which it was judged.
	partial bool
}

func (v value) in(s string) string { return s[v.from:v.to] }

// windowSize bounds every look ahead that may end in no mask, which keeps the time linear.
const windowSize = 128

func window(s string, from int) string { return s[from:min(len(s), from+windowSize)] }

func (r *redactor) hideValue(v value) {
	if v.partial {
		v.to = v.from + bareLength(r.text[v.from:])
	}
	r.hide(v.from, v.to)
}

// valueAt finds the value that starts at i: quoted, bare, or the first of a list.
func valueAt(s string, i int) value {
	if strings.HasPrefix(s[i:], mask) {
		return value{from: i, to: i + len(mask)}
	}
	if c := byteAt(s, i); c == '[' || c == 'b' && byteAt(s, i+1) == '\'' {
		i++
		if strings.HasPrefix(s[i:], mask[1:]) {
			return value{from: i, to: i}
		}
	}
	if quote := quoteLength(s, i); quote > 0 {
		from := i + quote
		if c := byteAt(s, from); c == ' ' || strings.IndexByte(",]})", c) >= 0 && !alnumBytes[byteAt(s, from+1)] {
			return value{from: from, to: from} // that quote closed an outer string
		}
		return value{from: from, to: closingQuote(s, from, s[from-1], quote-1), quoted: true}
	}
	ahead := window(s, i)
	if end := strings.IndexByte(ahead, '}'); end > 0 && ahead[0] == '{' && s[i-1] == '=' && ahead[1] != '{' {
		return value{from: i + 1, to: i + end, quoted: true} // ODBC's quotes
	}
	size := bareLength(ahead)
	return value{from: i, to: i + size, partial: size > windowSize/2}
}

// quoteLength measures the quote at i, with the backslashes that JSON inside JSON gives it.
func quoteLength(s string, i int) int {
	const maxBackslashes = 7
	n := 0
	for n < maxBackslashes && byteAt(s, i+n) == '\\' {
		n++
	}
	if c := byteAt(s, i+n); c == '"' || c == '\'' || c == '`' {
		return n + 1
	}
	return 0
}

// closingQuote finds the end of a string whose opening quote had that many
// backslashes. A string that never closes ends with its line.
func closingQuote(s string, i int, quote byte, backslashes int) int {
	run := 0
	for ; i < len(s) && !lineEnds[s[i]]; i++ {
		if s[i] == quote && run%(2*backslashes+2) <= backslashes {
			return i - min(run, backslashes)
		}
		if run++; s[i] != '\\' {
			run = 0
		}
	}
	return i
}

// bareLength measures the unquoted value at the start of s. Punctuation
// belongs to it, as passwords have some, unless it leads on to something else.
func bareLength(s string) int {
	n := 0
	for n < len(s) && s[n] > ' ' && !endsBare(s, n) {
		n++
	}
	if strings.HasPrefix(s, "${") || strings.HasSuffix(s[:n], mask) {
		return n
	}
	return len(strings.TrimRight(s[:n], ".,;)]}>:"))
}

func endsBare(s string, i int) bool {
	switch next := byteAt(s, i+1); s[i] {
	case '"', '\'', '`':
		return !alnumBytes[next] || i == 0 || !alnumBytes[s[i-1]]
	case '\\':
		if strings.HasPrefix(s[i:], `\u0026`) { // how Go's JSON writes &
			return startsSetting(s, i+len(`\u0026`))
		}
		return strings.IndexByte(`nrt"'\`, next) >= 0 || strings.HasPrefix(s[i:], escapedColour) || strings.HasPrefix(s[i:], escapedEndTag)
	case '<':
		return next == '/'
	case '&', ';', ',':
		return startsSetting(s, i+1)
	}
	return false
}

// startsSetting reports whether name= starts at i. In a connection string, a name may have two words.
func startsSetting(s string, i int) bool {
	end := wordBytes.skip(s, i)
	if s[i-1] == ';' && byteAt(s, end) == ' ' {
		end = letterBytes.skip(s, end+1)
	}
	return end > i && byteAt(s, end) == '='
}

var lineEnds = setOf("\r\n")

// toLineEnd widens a bare value to the end of its line, or of the string that holds it.
func (v value) toLineEnd(s string) value {
	if v.quoted {
		return v
	}
	end := v.from
	for end < len(s) && !lineEnds[s[end]] && !strings.HasPrefix(s[end:], `\n`) && !strings.HasPrefix(s[end:], `\r`) {
		quote := quoteLength(s, end)
		if quote > 0 && s[end-1] != '=' {
			break
		}
		if quote > 0 {
			end = closingQuote(s, end+quote, s[end+quote-1], quote-1)
			quote = quoteLength(s, end)
			end += quote
			continue
		}
		end++
	}
	return value{from: v.from, to: end}
}

// endsEntry reports whether the line, string or list entry ends at i.
func endsEntry(s string, i int) bool {
	i = skipBlanks(s, i)
	return i == len(s) || strings.IndexByte("\r\n,;}]\"'\\#", s[i]) >= 0
}

// skipBlanks passes over spaces, tabs and colour codes.
func skipBlanks(s string, i int) int {
	for {
		switch i = blankBytes.skip(s, i); {
		case strings.HasPrefix(s[i:], colour):
			i += len(colour)
		case strings.HasPrefix(s[i:], escapedColour):
			i += len(escapedColour)
		default:
			return i
		}
		if i = colourBytes.skip(s, i); letterBytes[byteAt(s, i)] {
			i++
		}
	}
}

const colour, escapedColour, escapedEndTag = "\x1b[", `\u001b[`, `\u003c/`

// skipSpace passes over line breaks too, also escaped ones.
func skipSpace(s string, i int) int {
	for {
		switch i = skipBlanks(s, i); {
		case lineEnds[byteAt(s, i)]:
			i++
		case strings.HasPrefix(s[i:], `\n`):
			i += 2
		default:
			return i
		}
	}
}

var (
	blankBytes  = setOf(" \t")
	colourBytes = setOf(digits + ";")
	dottedBytes = setOf(letters + "_.")
)

// isPlaceholder reports whether text stands for a secret: a variable, a hint or a mask.
func isPlaceholder(text string) bool {
	switch {
	case strings.Trim(text, "*•.… ") == "", strings.Trim(text, "*[]") == "REDACTED":
		return true
	case text[0] == '$':
		return strings.HasPrefix(text, "${") || strings.HasPrefix(text, "$(") || strings.HasPrefix(text, "$env:") ||
			len(text) > 1 && isUpper(text[1]) && variableBytes.holdsAll(text[1:])
	case text[0] == '%':
		return len(text) > 2 && variableBytes.skip(text, 1) == len(text)-1 && strings.HasSuffix(text, "%")
	case text[0] == '<':
		return !strings.ContainsAny(text, digits)
	case text[0] == '{':
		return len(text) == 1 || text[1] == '{' || dottedBytes.holdsAll(strings.TrimRight(text[1:], "}"))
	}
	return false
}

// stateWords follow the name of a secret in messages, help and settings, and are none.
var stateWords = wordsOf(`a absent access an and any are arg argument as auth authentication authorization bad basic be
	bearer blank boolean but can cannot could denied deprecated disabled does eof empty enabled environment error expected
	expired failed failure false field flag for forbidden format found from has have header headers hidden if in include
	incorrect instead int invalid is malformed may mismatch missing must needed needs nil no none not notpresent null number oauth
	oauth2 object of ok omit on only option optional or parameter please prefix present provided redacted refused
	rejected required requires revoked same-origin scheme set should str string success text that the timeout to token
	tokens true unauthenticated unauthorized unavailable undefined unknown unset unsupported using valid value via was
	when with without wrong yes you your access_denied challenge credential credentials expects takes`)

func isStateWord(text string) bool {
	return stateWords.has(text) || text == "not set" ||
		isWordy(text) && (strings.HasPrefix(text, "invalid_") || strings.HasPrefix(text, "insufficient_") ||
			strings.HasPrefix(text, "unauthorized_") || strings.HasPrefix(text, "unsupported_"))
}

// isWordy reports whether text is made of words, in any language, and so could be prose or a name.
func isWordy(text string) bool {
	const longestWord = 15
	length, words := 0, 1
	for i := range len(text) {
		switch c := text[i]; {
		case c == '_' || c == '-' || c == '.' || c == '\'':
			length, words = 0, words+1
		case isUpper(c) && isLower(byteAt(text, i-1)):
			if length < 3 && words > 1 {
				return false // case changes too often for camelCase
			}
			length, words = 1, words+1
		case letterBytes[c]:
			if length++; length > longestWord && !longWords.has(text) {
				return false
			}
		case c < 0x80:
			return false
		}
	}
	return true
}

// longWords are those of error messages that are as long as a key.
var longWords = wordsOf("reauthentication reauthenticating misconfiguration incompatibilities reinitialization")

// looksGenerated reports whether text is long and mixed enough to be a key, whatever its name.
func looksGenerated(text string) bool {
	if len(text) < 16 || strings.Contains(text, " ") || isCode(text) || isWordy(text) {
		return false
	}
	return digitSwitches(text) >= 3 || longestRun(text) >= 16
}

// digitSwitches counts the places where a letter and a digit meet.
func digitSwitches(text string) (switches int) {
	for i := 1; i < len(text); i++ {
		if alnumBytes[text[i-1]] && alnumBytes[text[i]] && isDigit(text[i-1]) != isDigit(text[i]) {
			switches++
		}
	}
	return switches
}

// longestRun measures the longest stretch of letters and digits.
func longestRun(text string) (longest int) {
	for i := 0; i < len(text); i++ {
		end := alnumBytes.skip(text, i)
		longest, i = max(longest, end-i), end
	}
	return longest
}

// isLocation reports whether text is a path or a URL.
func isLocation(text string) bool {
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/") || strings.HasPrefix(text, "./") ||
		strings.HasPrefix(text, "../") || strings.Contains(text, "://") || strings.Index(text, `:\`) == 1
}

// isCode reports whether text is an expression from a line of source, such as os.environ["KEY"].
func isCode(text string) bool {
	end := dottedBytes.skip(text, 0)
	if next := byteAt(text, end); next == '(' || next == '[' {
		return end > 0 && (end == len(text)-1 || strings.Contains(text[:end], "."))
	}
	return strings.HasPrefix(text, "process.env.") || strings.HasPrefix(text, "self.") || strings.HasPrefix(text, "this.")
}

var challengeParams = wordsOf("authorization_uri charset error error_description realm resource resource_metadata scope service")

// isChallenge reports whether text, after Bearer, is a parameter of WWW-Authenticate.
func isChallenge(text string) bool {
	param, rest, found := strings.Cut(text, "=")
	return found && (challengeParams.has(param) || isWordy(param) && strings.Trim(rest, "=") != "")
}
