package document

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/pelletier/go-toml/v2/unstable"
)

// section is what an edit must know of a TOML table that has no braces.
type section struct {
	declared bool   // it has a header of its own
	tail     int    // the end of its last statement; 0 if it only holds other tables
	prefix   string // the dotted key that leads from its header to it
	names    []Span // each place where its name is written
}

const maxTOMLFlaws = 20

type tomlParser struct {
	text    []byte
	root    *Node
	current *Node // the table of the last header
	flaws   []Flaw
}

// parseTOML blanks each line that the library refuses and starts again, so that
// one bad line costs one table and not the file.
func parseTOML(original []byte) (*Node, []Flaw) {
	text := bytes.Clone(original)
	var flaws []Flaw
	var blanked []int
	for {
		p := &tomlParser{text: text, root: newTable(0)}
		offset, err := p.read(blanked)
		if err == nil || len(flaws) >= maxTOMLFlaws {
			if flaws = append(flaws, p.flaws...); len(flaws) == 0 {
				flaws = validateTOML(text)
			}
			return p.root, flaws
		}
		if flaw, mended := mendTOML(text, offset); mended {
			flaws = append(flaws, flaw)
			continue
		}
		line := Span{lineStart(text, offset), lineEnd(text, offset)}
		flaws = append(flaws, Flaw{Kind: Syntax, Offset: offset, Text: explainTOML(text[line.Start:line.End], err)})
		if len(bytes.TrimSpace(text[line.Start:line.End])) == 0 {
			p.current.Broken = true
			return p.root, flaws
		}
		copy(text[line.Start:], bytes.Repeat([]byte(" "), line.End-line.Start))
		blanked = append(blanked, line.Start)
	}
}

func newTable(at int) *Node { return &Node{Kind: Object, Span: Span{at, at}, table: &section{}} }

func (p *tomlParser) read(blanked []int) (offset int, err error) {
	var parser unstable.Parser
	parser.Reset(p.text)
	p.current = p.root
	headerAt := 0
	endSection := func(end int) {
		for _, at := range blanked {
			p.current.Broken = p.current.Broken || headerAt <= at && at < end
		}
		headerAt = end
	}
	for parser.NextExpression() {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			p.assign(p.current, expression)
		case unstable.Table, unstable.ArrayTable:
			keys := keysOf(expression)
			endSection(keys[0].KeyAt.Start)
			p.header(keys, expression.Kind == unstable.ArrayTable)
		}
	}
	endSection(len(p.text))
	if problem, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		offset = cap(p.text) - cap(problem.Highlight)
	}
	return min(max(offset, 0), len(p.text)), parser.Error()
}

func spanOf(n *unstable.Node) Span { return Span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)} }

func keysOf(expression *unstable.Node) (keys []Node) {
	for it := expression.Key(); it.Next(); {
		keys = append(keys, Node{Key: string(it.Node().Data), KeyAt: spanOf(it.Node())})
	}
	return keys
}

// descend finds or makes the table that key names in parent.
func (p *tomlParser) descend(parent *Node, key Node) *Node {
	child := parent.Get(key.Key)
	if elements := child.Elements(); len(elements) > 0 {
		child = elements[len(elements)-1]
	}
	if child == nil || child.table == nil {
		child = newTable(key.KeyAt.Start)
		child.Key, child.KeyAt = key.Key, key.KeyAt
		parent.Items = append(parent.Items, child)
	}
	child.table.names = append(child.table.names, key.KeyAt)
	return child
}

func (p *tomlParser) header(keys []Node, isList bool) {
	parent, last := p.root, keys[len(keys)-1]
	for _, key := range keys[:len(keys)-1] {
		parent = p.descend(parent, key)
	}
	if isList {
		list := parent.Get(last.Key)
		if !list.Is(Array) {
			list = &Node{Kind: Array, Key: last.Key, KeyAt: last.KeyAt, Span: last.KeyAt, table: &section{}}
			parent.Items = append(parent.Items, list)
		}
		p.current = newTable(last.KeyAt.Start)
		list.Items = append(list.Items, p.current)
	} else {
		p.current = p.descend(parent, last)
	}
	if p.current.table.declared {
		p.flaws = append(p.flaws, Flaw{Kind: Syntax, Offset: keys[0].KeyAt.Start, Text: "this table is declared twice"})
	}
	p.current.table.declared, p.current.table.tail = true, last.KeyAt.End
}

func (p *tomlParser) assign(table *Node, pair *unstable.Node) {
	keys, whole := keysOf(pair), spanOf(pair)
	last := keys[len(keys)-1]
	if table.table != nil {
		table.table.tail = whole.End
	}
	inBraces := table.table == nil
	for i, key := range keys[:len(keys)-1] {
		if table = p.descend(table, key); !inBraces {
			table.table.tail, table.table.prefix = whole.End, string(p.text[whole.Start:keys[i+1].KeyAt.Start])
		}
	}
	start := whole.End - len(bytes.TrimLeft(p.text[last.KeyAt.End:whole.End], " \t="))
	value := p.value(pair.Value())
	value.Span, value.lead = Span{start, whole.End}, whole.Start
	value.Key, value.KeyAt = last.Key, last.KeyAt
	value.comma = p.commaAfter(whole.End)
	table.Items = append(table.Items, value)
}

var commaAhead = regexp.MustCompile(`^(?:\s|#.*)*,`)

func (p *tomlParser) commaAfter(offset int) int {
	if found := commaAhead.Find(p.text[offset:]); found != nil && !bytes.Contains(found[lineStart(found, len(found)):], []byte("#")) {
		return offset + len(found)
	}
	return 0
}

func (p *tomlParser) value(v *unstable.Node) *Node {
	n := &Node{Kind: String, Text: string(v.Data), Span: spanOf(v), lead: spanOf(v).Start}
	switch v.Kind {
	case unstable.String:
		if found := lostBackslash.FindIndex(p.text[n.Start+1 : n.End]); found != nil && p.text[n.Start] == '"' {
			p.flaws = append(p.flaws, Flaw{
				Kind: LostBackslash, Offset: n.Start + found[1] - 1, Text: lostBackslashText,
				Sure: true, repair: []splice{requote(p.text, n.Span)},
			})
		}
	case unstable.Bool:
		n.Kind = Bool
	case unstable.Array:
		n.Kind = Array
		for it := v.Children(); it.Next(); {
			element := p.value(it.Node())
			element.comma = p.commaAfter(element.End)
			n.Items = append(n.Items, element)
		}
	case unstable.InlineTable:
		n.Kind = Object
		for it := v.Children(); it.Next(); {
			p.assign(n, it.Node())
		}
	default:
		n.Kind = Number
	}
	return n
}
