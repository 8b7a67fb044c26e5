package document

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxDepth = 200
	maxFlaws = 2000
	eof      = -1
)

// jsonParser is written by hand because libraries stop at the first error, and
// the servers behind that error are wanted too.
type jsonParser struct {
	text  []byte
	pos   int
	end   int // just past the last token
	flaws []Flaw
	lost  int    // how many flaws have cost a part of the content
	open  []rune // the closers that are awaited
	// byIndent lets indentation tell where a container ends.
	byIndent bool
}

func parseJSON(text []byte) (root *Node, extra []*Node, flaws []Flaw) {
	p := &jsonParser{text: text}
	root, extra = p.document()
	if !slices.ContainsFunc(p.flaws, func(f Flaw) bool { return f.Kind == Structure }) || len(extra) > 0 {
		return root, extra, p.flaws
	}
	// Brackets only show at the end that one is missing; indentation shows where.
	indented := &jsonParser{text: text, byIndent: true}
	if better, rest := indented.document(); indented.lost == 0 && len(rest) == 0 {
		return better, nil, indented.flaws
	}
	return root, extra, p.flaws
}

// mend notes a flaw that has one reading.
func (p *jsonParser) mend(kind FlawKind, offset int, text string, repair ...splice) {
	if len(p.flaws) < maxFlaws || kind != Comment {
		p.flaws = append(p.flaws, Flaw{Kind: kind, Offset: offset, Text: text, Sure: true, repair: repair})
	}
}

// lose notes a flaw whose meaning only its author knows.
func (p *jsonParser) lose(kind FlawKind, offset int, text string) {
	p.flaws = append(p.flaws, Flaw{Kind: kind, Offset: offset, Text: text})
	if p.lost++; p.lost > maxFlaws {
		p.pos = len(p.text)
	}
}

func (p *jsonParser) document() (root *Node, extra []*Node) {
	switch first := p.peek(); {
	case first == eof:
		p.flaws = append(p.flaws, Flaw{Kind: Empty, Text: "the file is empty"})
		return nil, nil
	case p.atMember() && closingQuotes(first) != "":
		p.mend(Syntax, p.pos, "the braces around the whole file are missing",
			insert(p.pos, "{"), insert(len(p.text), newline(p.text)+"}"))
		root = &Node{Kind: Object, Span: Span{p.pos, len(p.text)}}
		p.items(root, eof)
		return root, nil
	case first != '{' && first != '[':
		p.lose(Syntax, p.pos, `the file does not start with "{"`)
		brace := bytes.IndexByte(p.text[p.pos:], '{')
		if brace < 0 {
			return nil, nil
		}
		p.pos += brace
	}
	root = p.value()
	for next := p.peek(); next != eof; next = p.peek() {
		switch {
		case next == '{':
			p.lose(Structure, p.pos, "a second JSON value follows the first; merge them into one")
			extra = append(extra, p.value())
		case len(bytes.Trim(p.text[p.pos:], "}],; \t\r\n\x00\x1a")) == 0:
			p.mend(Structure, p.pos, fmt.Sprintf("a stray %q follows the end of the JSON", next), remove(p.end, len(bytes.TrimRight(p.text, " \t\r\n"))))
			return root, extra
		default:
			p.lose(Structure, p.pos, "text follows the end of the JSON")
			return root, extra
		}
	}
	return root, extra
}

// peek skips all that carries no meaning, and returns the next character.
func (p *jsonParser) peek() rune {
	for p.pos < len(p.text) {
		rest := p.text[p.pos:]
		r, size := utf8.DecodeRune(rest)
		switch {
		case r == ' ' || r == '\n' || r == '\t' || r == '\r':
			p.pos++
		case bytes.HasPrefix(rest, []byte("//")):
			p.discard(Comment, lineEnd(p.text, p.pos), "a comment, which plain JSON does not allow")
		case bytes.HasPrefix(rest, []byte("/*")):
			length := bytes.Index(rest[2:], []byte("*/"))
			if length < 0 {
				p.lose(Syntax, p.pos, "a comment is never closed")
				p.pos = len(p.text)
				return eof
			}
			p.discard(Comment, p.pos+length+4, "a comment, which plain JSON does not allow")
		case r == '#':
			p.discard(Syntax, lineEnd(p.text, p.pos), "a # comment, which JSON does not allow")
		case bytes.HasPrefix(rest, []byte("```")):
			p.discard(Syntax, lineEnd(p.text, p.pos), "a Markdown code fence was pasted with the JSON")
		case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r):
			blank := ""
			if unicode.IsSpace(r) {
				blank = " "
			}
			p.mend(Syntax, p.pos, fmt.Sprintf("an invisible character (%U) stands between values", r), splice{Span{p.pos, p.pos + size}, blank})
			p.pos += size
		default:
			return r
		}
	}
	return eof
}

func (p *jsonParser) discard(kind FlawKind, end int, text string) {
	p.mend(kind, p.pos, text, removeTidily(p.text, p.pos, end))
	p.pos = end
}

func (p *jsonParser) take(size int) { p.pos += size; p.end = p.pos }

var (
	memberStart = regexp.MustCompile(`^(?:"[^"\r\n]*"|'[^'\r\n]*'|[“”„"][^“”"\r\n]*[“”"]|[\w$-]+)\s*:`)
	bareWord    = regexp.MustCompile(`^[\w$.+-]+`)
	jsonNumber  = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$`)
)

func (p *jsonParser) atMember() bool { return memberStart.Match(p.text[p.pos:]) }

// value reads one value, or notes why there is none and returns nil.
func (p *jsonParser) value() *Node {
	first := p.peek()
	n := &Node{Span: Span{Start: p.pos}, lead: p.pos}
	lost := p.lost
	switch {
	case (first == '{' || first == '[') && len(p.open) >= maxDepth:
		p.lose(Syntax, p.pos, fmt.Sprintf("values are nested more than %d deep", maxDepth))
		p.pos = len(p.text)
		return nil
	case first == '{':
		n.Kind = Object
		p.take(1)
		p.items(n, '}')
	case first == '[':
		n.Kind = Array
		p.take(1)
		p.items(n, ']')
	case closingQuotes(first) != "":
		n.Kind, n.Text = String, p.quoted()
	default:
		if !p.literal(n) {
			return nil
		}
	}
	n.End, n.Broken = max(p.end, n.Start), p.lost > lost
	return n
}

func (p *jsonParser) literal(n *Node) bool {
	word := string(bareWord.Find(p.text[p.pos:]))
	n.Text = strings.Replace(strings.ToLower(word), "none", "null", 1)
	switch {
	case jsonNumber.MatchString(word):
		n.Kind, n.Text = Number, word
	case n.Text == "true" || n.Text == "false":
		n.Kind = Bool
	case n.Text == "null":
		n.Kind = Null
	default:
		p.skipJunk("a value is missing, or is text without quotes")
		return false
	}
	if n.Text != word {
		p.mend(Syntax, p.pos, "JSON spells this value "+n.Text, splice{Span{p.pos, p.pos + len(word)}, n.Text})
	}
	p.take(len(word))
	return true
}

// skipJunk gives up on the text up to the next place where reading can go on.
func (p *jsonParser) skipJunk(why string) {
	if rest := p.text[p.pos:]; bytes.HasPrefix(rest, []byte("...")) || bytes.HasPrefix(rest, []byte("…")) {
		why = `an example's "..." was left in`
	}
	p.lose(Syntax, p.pos, why)
	for nested := 0; p.pos < len(p.text); p.take(1) {
		switch c := p.text[p.pos]; {
		case c == '{' || c == '[':
			nested++
		case nested > 0 && (c == '}' || c == ']'):
			nested--
		case nested == 0 && strings.IndexByte(",}]\r\n", c) >= 0:
			return
		}
	}
}
