package document

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const singleBackslashText = `a single backslash in a double-quoted string; write \\ for each, or use single quotes`

// mendTOML knows the errors that have one reading. It rewrites text so that it
// is read as it was meant, with every byte at its old offset.
func mendTOML(text []byte, offset int) (flaw Flaw, mended bool) {
	flaw = Flaw{Kind: Syntax, Offset: offset, Sure: true}
	if isLoneReturn(text, offset) {
		flaw.Text = "a carriage return without a line feed, which TOML does not allow"
		for i := range text {
			if !isLoneReturn(text, i) {
				continue
			}
			if bytes.HasPrefix(bytes.TrimLeft(text[i:], "\r"), []byte("\n")) {
				flaw.repair, text[i] = append(flaw.repair, remove(i, i+1)), ' '
			} else {
				flaw.repair, text[i] = append(flaw.repair, insert(i+1, "\n")), '\n'
			}
		}
		return flaw, true
	}
	start := lineStart(text, offset)
	for _, token := range tomlToken.FindAllIndex(text[start:lineEnd(text, offset)], -1) {
		at := Span{start + token[0], start + token[1]}
		if body := text[at.Start:at.End]; at.Start <= offset && offset < at.End && body[0] == '"' && windowsPath.Match(body[1:]) && !bytes.ContainsRune(body, '\'') {
			flaw.Text, flaw.repair = singleBackslashText, []splice{requote(text, at)}
			text[at.Start], text[at.End-1] = '\'', '\''
			return flaw, true
		}
	}
	return flaw, false
}

// tomlToken matches a string or a comment, to a reader for whom backslashes escape nothing.
var tomlToken = regexp.MustCompile(`"[^"]*"|'[^']*'|#.*`)

func isLoneReturn(text []byte, offset int) bool {
	return bytes.HasPrefix(text[offset:], []byte("\r")) && !bytes.HasPrefix(text[offset:], []byte("\r\n"))
}

// requote doubles the backslashes of a quoted path.
func requote(text []byte, quoted Span) splice {
	return splice{quoted, quote(literally(string(text[quoted.Start+1 : quoted.End-1])))}
}

var pathInQuotes = regexp.MustCompile(`"[^"]*\\`)

func explainTOML(line []byte, err error) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	switch {
	case bytes.ContainsAny(line, "“”‘’"):
		return "curly quotes, where TOML wants straight ones"
	case pathInQuotes.Match(line) && (strings.Contains(message, "escape") || strings.Contains(message, "hex") || strings.Contains(message, "unicode")):
		return singleBackslashText
	case bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")):
		return "this is JSON, and the file must be TOML"
	}
	return "not valid TOML: " + message
}

// validateTOML applies the rules on redefinition that the tree does not.
func validateTOML(text []byte) []Flaw {
	var discard map[string]any
	err := toml.Unmarshal(text, &discard)
	if err == nil {
		return nil
	}
	flaw := Flaw{Kind: Syntax, Text: explainTOML(nil, err)}
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := located.Position()
		for ; line > 1; line-- {
			flaw.Offset += bytes.IndexByte(text[flaw.Offset:], '\n') + 1
		}
		flaw.Offset += column - 1
	}
	return []Flaw{flaw}
}
