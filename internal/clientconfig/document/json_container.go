package document

import (
	"fmt"
	"slices"
	"strconv"
)

// items reads the content of an object or list, through its closer.
func (p *jsonParser) items(n *Node, closer rune) {
	p.open = append(p.open, closer)
	defer func() { p.open = p.open[:len(p.open)-1] }()
	var last *Node // nil at the start, and after text that could not be read
	comma := -1    // the offset of a comma that no item has followed yet
	for {
		next := p.peek()
		switch {
		case p.isSurplus(n, next, closer):
			p.mend(Structure, p.pos, fmt.Sprintf("a %q too many", next), removeTidily(p.text, p.pos, p.pos+1))
			p.pos++
		case p.endsUnclosed(n, next, closer):
			p.closeFor(n, closer, comma)
			return
		case next == closer:
			if comma >= 0 {
				p.mend(TrailingComma, comma, "a trailing comma", remove(comma, comma+1))
			}
			if closer != eof {
				p.take(1)
			}
			return
		case next == ',' && (comma >= 0 || len(n.Items) == 0 && p.lost == 0):
			p.mend(Syntax, p.pos, "a comma too many", remove(p.pos, p.pos+1))
			p.pos++
		case next == ',':
			comma = p.pos
			if p.pos++; last != nil {
				last.comma = p.pos
			}
		case next == '}' || next == ']':
			p.lose(Structure, p.pos, fmt.Sprintf("a %q closes nothing", next))
			p.pos = min(p.pos+1, len(p.text))
		default:
			last = p.item(n, last, comma >= 0)
			comma = -1
		}
	}
}

func (p *jsonParser) item(n, last *Node, separated bool) *Node {
	start, previousEnd := p.pos, p.end
	var item *Node
	if n.Kind == Object {
		item = p.member()
	} else {
		item = p.value()
	}
	switch {
	case item == nil:
		return nil
	case last == nil || separated:
	case start == previousEnd && item.Kind == String && n.Kind == Array:
		// "a""b" is more likely a quote within one string than two strings.
		p.lose(Syntax, start, `a comma is missing, or a quote inside a string lacks its backslash`)
	default:
		p.mend(Syntax, previousEnd, "a comma is missing", insert(previousEnd, ","))
	}
	n.Items = append(n.Items, item)
	return item
}

func (p *jsonParser) member() *Node {
	start := p.pos
	var key string
	switch {
	case closingQuotes(p.peek()) != "":
		key = p.quoted()
	case p.atMember():
		key = string(bareWord.Find(p.text[p.pos:]))
		p.take(len(key))
		p.mend(Syntax, start, "a key without quotes", splice{Span{start, p.pos}, strconv.Quote(key)})
	default:
		p.skipJunk("a key in double quotes is expected here")
		return nil
	}
	keyAt := Span{start, p.end}
	switch p.peek() {
	case ':':
		p.take(1)
	case '=':
		p.mend(Syntax, p.pos, `"=" stands where JSON wants ":"`, splice{Span{p.pos, p.pos + 1}, ":"})
		p.take(1)
	case '{', '[':
		p.mend(Syntax, p.end, "a colon is missing after the key", insert(p.end, ":"))
	default:
		p.skipJunk("a colon is missing after the key")
		return nil
	}
	value := p.value()
	if value != nil {
		value.Key, value.KeyAt, value.lead = key, keyAt, start
	}
	return value
}

// deeper compares the indentation of the next token with that of the line that
// opened n. It is only known for a token that starts its line.
func (p *jsonParser) deeper(n *Node) (by int, known bool) {
	if !p.byIndent || p.pos == len(p.text) {
		return 0, false
	}
	// Looking back over a long line for every token would take quadratic time.
	if before := p.text[p.end:p.pos]; lineStart(before, len(before)) == 0 {
		return 0, false
	}
	here, first := indentAt(p.text, p.pos)
	opened, _ := indentAt(p.text, n.Start)
	return len(here) - len(opened), first
}

func (p *jsonParser) isSurplus(n *Node, next, closer rune) bool {
	if next != '}' && next != ']' {
		return false
	}
	by, known := p.deeper(n)
	return known && by > 0 && closer != eof
}

// endsUnclosed reports whether n is over although its closer has not come.
func (p *jsonParser) endsUnclosed(n *Node, next, closer rune) bool {
	isCloser := next == '}' || next == ']'
	by, known := p.deeper(n)
	switch {
	case closer == eof || next == ',':
		return false
	case next == eof:
		return true
	case known && len(p.open) > 1 && (by < 0 || by == 0 && !isCloser):
		return true
	case isCloser:
		return next != closer && slices.Contains(p.open, next)
	}
	return n.Kind == Array && slices.Contains(p.open, '}') && closingQuotes(next) != "" && p.atMember()
}

// closeFor supplies a missing closer. A comma before it goes back to the outer container.
func (p *jsonParser) closeFor(n *Node, closer rune, comma int) {
	text := fmt.Sprintf("this %q is never closed", rune(p.text[n.Start]))
	cutOff := p.pos == len(p.text) && (len(p.open) > 2 || p.text[p.end-1] != '}' && p.text[p.end-1] != ']')
	if cutOff {
		if len(p.flaws) == 0 || p.flaws[len(p.flaws)-1].Text != endsEarly {
			p.lose(Structure, p.end, endsEarly)
		}
		p.lost++
		return
	}
	closing := string(closer)
	if lineEnd(p.text, n.Start) < p.end {
		indent, _ := indentAt(p.text, n.Start)
		closing = newline(p.text) + indent + closing
	}
	p.mend(Structure, n.Start, text, insert(p.end, closing))
	if comma >= 0 {
		// What lies between is read again, and must not be reported twice.
		p.flaws = slices.DeleteFunc(p.flaws, func(f Flaw) bool { return f.Offset > comma })
		p.pos = comma
	}
}

const endsEarly = "the file ends in the middle of a value; it may have been cut off"
