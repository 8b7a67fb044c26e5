package document

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"
)

// closingQuotes are the characters that end a string that opener starts; none if it starts no string.
func closingQuotes(opener rune) string {
	switch opener {
	case '"':
		return `"`
	case '“', '”', '„':
		return `“”"`
	case '\'', '‘', '’':
		return `'‘’`
	}
	return ""
}

var (
	windowsPath = regexp.MustCompile(`(?:^|[\s=;])(?:[A-Za-z]:|\.\.?|%\w+%)\\`)
	// lostBackslash is a path such as C:\temp, whose only backslashes happen to be valid escapes.
	lostBackslash = regexp.MustCompile(`^[A-Za-z]:(?:\\\\[^\\"]*)*\\[bfnrt]`)
	afterString   = regexp.MustCompile(`^\s*(?:[,:}\]]|$)`)
	anyEscape     = regexp.MustCompile(`\\(?:u[0-9A-Fa-f]{4}|["\\/bfnrt])?`)
)

// quoted reads a string, whatever its quotes, and returns what its author meant.
func (p *jsonParser) quoted() string {
	start := p.pos
	opener, size := utf8.DecodeRune(p.text[start:])
	bodyEnd, end := p.stringEnd(start+size, closingQuotes(opener))
	body := p.text[start+size : bodyEnd]
	p.take(end - start)
	if end == bodyEnd {
		p.lose(Syntax, start, "a string is not closed on its line")
		return string(body)
	}
	value, kind, offset, problem := unescape(body, opener)
	switch closer, _ := utf8.DecodeRune(p.text[bodyEnd:]); {
	case opener == '\'':
		kind, offset, problem = Syntax, -size, "single quotes, where JSON wants double quotes"
	case opener != '"':
		kind, offset, problem = Syntax, -size, "curly quotes, where JSON wants straight double quotes"
	case closer != '"':
		kind, offset, problem = Syntax, len(body), "a curly quote, where JSON wants a straight double quote"
	}
	if problem != "" {
		p.mend(kind, start+size+offset, problem, splice{Span{start, end}, quote(value)})
	}
	if kind == LostBackslash {
		// Programs take the escapes at their word.
		_ = json.Unmarshal(p.text[start:end], &value)
	}
	return value
}

// stringEnd finds the end of a string's body and of its closing quote. They are
// equal if there is no such quote.
func (p *jsonParser) stringEnd(from int, closers string) (bodyEnd, end int) {
	guess := Span{} // the best place to end, should the proper quote not come
	i := from
	for i < len(p.text) && p.text[i] != '\n' && p.text[i] != '\r' {
		r, size := utf8.DecodeRune(p.text[i:])
		switch {
		case r == '\\' && i+1 < len(p.text) && strings.IndexByte(`"'\`, p.text[i+1]) >= 0:
			if p.text[i+1] == '"' && guess.End == 0 && windowsPath.Match(p.text[from:i+1]) && afterString.Match(p.text[i+2:]) {
				guess = Span{i + 1, i + 2} // "C:\dir\"
			}
			size = 2
		case strings.ContainsRune(closers, r):
			if guess.End > 0 && !afterString.Match(p.text[i+size:]) {
				return guess.Start, guess.End
			}
			return i, i + size
		case (r == '”' || r == '“') && guess.End == 0 && afterString.Match(p.text[i+size:]):
			guess = Span{i, i + size}
		}
		i += size
	}
	if guess.End > 0 {
		return guess.Start, guess.End
	}
	return i, i
}

// unescape decodes a string's body, and names its flaw with the offset in it.
func unescape(body []byte, opener rune) (value string, kind FlawKind, offset int, problem string) {
	if !bytes.ContainsFunc(body, func(r rune) bool { return r == '\\' || r < ' ' }) {
		return string(body), 0, 0, ""
	}
	if opener == '\'' {
		body = bytes.ReplaceAll(body, []byte(`\'`), []byte(`'`))
	}
	for _, escape := range anyEscape.FindAllIndex(body, -1) {
		if escape[1]-escape[0] == 1 {
			return literally(string(body)), Syntax, escape[0], `a single backslash in a string; write \\ for each`
		}
	}
	if found := lostBackslash.FindIndex(body); found != nil {
		return literally(string(body)), LostBackslash, found[1] - 2, lostBackslashText
	}
	value = anyEscape.ReplaceAllStringFunc(joinSurrogates(string(body)), func(escape string) (decoded string) {
		_ = json.Unmarshal([]byte(`"`+escape+`"`), &decoded)
		return decoded
	})
	if control := bytes.IndexFunc(body, func(r rune) bool { return r < ' ' }); control >= 0 {
		return value, Syntax, control, "a tab or other control character in a string"
	}
	return value, 0, 0, ""
}

const lostBackslashText = `a single backslash in a Windows path is read as a control character, such as \t or \n; write \\ for each`

var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][0-9A-Fa-f]{2}\\u[dD][c-fC-F][0-9A-Fa-f]{2}`)

func joinSurrogates(body string) string {
	return surrogatePair.ReplaceAllStringFunc(body, func(pair string) string {
		if pair != `\\` {
			_ = json.Unmarshal([]byte(`"`+pair+`"`), &pair)
		}
		return pair
	})
}

// literally reads a string whose author did not know that backslashes escape.
// Doubled ones count as one, except where they start a network path.
func literally(body string) string {
	share := ""
	if strings.HasPrefix(body, `\\`) && !strings.HasPrefix(body, `\\\`) {
		share, body = `\\`, body[2:]
	}
	return share + strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(body)
}
