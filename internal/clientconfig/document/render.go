package document

import (
	"fmt"
	"regexp"
	"strings"
)

// Raw is a value that is written as it stands.
type Raw string

// Pair is a member of Pairs.
type Pair struct {
	Key   string
	Value any
}

// Pairs is an object whose members keep their order.
type Pairs []Pair

// quote writes a string that is valid in both JSON and TOML.
func quote(s string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(s) {
		switch named := strings.IndexByte("\"\\\n\r\t", c); {
		case named >= 0:
			quoted = append(quoted, '\\', `"\nrt`[named])
		case c < ' ' || c == 0x7f:
			quoted = fmt.Appendf(quoted, `\u%04x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

var bareTOMLKey = regexp.MustCompile(`^[\w-]+$`)

func (e *Editor) key(key string) string {
	if e.doc.Format == TOML && bareTOMLKey.MatchString(key) {
		return key
	}
	return quote(key)
}

func (e *Editor) pair(key string, value any, indent string, ownLine bool) string {
	separator := ": "
	if e.doc.Format == TOML {
		separator = " = "
	}
	return e.key(key) + separator + e.render(value, indent, ownLine)
}

// render writes a value. An object takes several lines where its key has one of its own.
func (e *Editor) render(value any, indent string, ownLine bool) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return quote(value)
	case []string:
		for _, word := range value {
			parts = append(parts, quote(word))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Pairs:
		ownLine = ownLine && e.doc.Format == JSON
		inner := indent + e.indentUnit()
		for _, member := range value {
			parts = append(parts, e.pair(member.Key, member.Value, inner, ownLine))
		}
		if br := newline(e.doc.Text); ownLine {
			return "{" + br + inner + strings.Join(parts, ","+br+inner) + br + indent + "}"
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return fmt.Sprint(value)
}

// indentUnit is the file's step of indentation.
func (e *Editor) indentUnit() string {
	for _, member := range e.doc.Root.Members() {
		if indent, first := indentAt(e.doc.Text, member.lead); first && indent != "" {
			return indent
		}
	}
	return "  "
}
