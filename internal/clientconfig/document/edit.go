package document

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Locator finds a node. An edit moves all that follows it, so nodes are found anew for each.
type Locator func(root *Node) *Node

// At locates the node that keys lead to from the root.
func At(keys ...string) Locator { return func(root *Node) *Node { return root.Get(keys...) } }

// In locates the node that keys lead to from l's.
func (l Locator) In(keys ...string) Locator {
	return func(root *Node) *Node { return l(root).Get(keys...) }
}

// Editor changes a document step by step, and leaves every other byte as it is.
// After a step fails, the later ones do nothing and Bytes returns the error.
type Editor struct {
	doc *Document
	err error
}

// Edit starts an edit of content.
func Edit(content []byte, format Format) *Editor {
	e := &Editor{doc: Parse(content, format)}
	if e.doc.charset.lossy {
		e.err = errors.New("the file is damaged UTF-16; save it as UTF-8 first")
	}
	return e
}

// Bytes is the edited file, in the encoding that it had.
func (e *Editor) Bytes() ([]byte, error) {
	if e.err != nil {
		return nil, e.err
	}
	return e.doc.charset.Encode(e.doc.Text), nil
}

// Node is the node as it is now, or nil.
func (e *Editor) Node(at Locator) *Node { return at(e.doc.Root) }

// Source is a value as it is written now.
func (e *Editor) Source(n *Node) Raw { return e.doc.Source(n) }

// Fail ends the edit with err, unless it has failed before.
func (e *Editor) Fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

var errLayout = errors.New("this part of the file is laid out in a way that cannot be edited safely; change it by hand")

func (e *Editor) apply(splices ...splice) {
	if e.err != nil {
		return
	}
	before := e.doc.faults()
	e.doc.Text = applySplices(e.doc.Text, splices)
	if e.doc.parse(); e.doc.faults() > before {
		e.err = errLayout
	}
}

func (d *Document) faults() (count int) {
	for _, flaw := range d.Flaws {
		if flaw.Kind&(Syntax|Structure) != 0 {
			count++
		}
	}
	return count
}

func (e *Editor) object(at Locator) *Node {
	n := e.Node(at)
	if !n.Is(Object) || n.Broken {
		e.Fail(errors.New("the part to edit is not in the file, or cannot be read; repair the file's syntax first"))
	}
	if e.err != nil {
		return nil
	}
	return n
}

// Set gives key a value in an object: a string, bool, number, []string, Pairs
// or Raw. A new key goes after the member named by after, else last.
func (e *Editor) Set(in Locator, key string, value any, after string) {
	parent := e.object(in)
	if parent == nil {
		return
	}
	old := parent.Get(key)
	words, isList := value.([]string)
	switch {
	case old == nil:
		e.add(parent, parent.Get(after), key, value)
	case old.table != nil:
		e.Fail(errLayout)
	case old.Is(String) && value == any(old.Text):
	case isList && len(words) > 0 && len(old.Elements()) > 0 && !slices.ContainsFunc(old.Items, func(n *Node) bool { return !n.Is(String) }):
		e.setList(in.In(key), words)
	default:
		e.Replace(in.In(key), value)
	}
}

// Replace writes value in the place of a node.
func (e *Editor) Replace(at Locator, value any) {
	old := e.Node(at)
	if old == nil || old.table != nil {
		e.Fail(errLayout)
		return
	}
	indent, first := indentAt(e.doc.Text, old.lead)
	e.apply(splice{old.Span, e.render(value, indent, first)})
}

// setList touches only the elements that differ, so that the rest keep their lines and comments.
func (e *Editor) setList(at Locator, want []string) {
	for i := 0; e.err == nil; {
		list := e.Node(at)
		have := list.Strings()
		switch {
		case i >= len(want) && i >= len(have):
			return
		case i >= len(want):
			e.cut(list, list.Items[i])
		case i >= len(have):
			e.put(list, len(have), quote(want[i]))
		case have[i] == want[i]:
			i++
		case len(have) < len(want) && slices.Contains(want[i:], have[i]):
			e.put(list, i, quote(want[i]))
			i++
		case len(have) > len(want) && slices.Contains(have[i:], want[i]):
			e.cut(list, list.Items[i])
		default:
			e.apply(splice{list.Items[i].Span, quote(want[i])})
			i++
		}
	}
}

func (e *Editor) add(parent, after *Node, key string, value any) {
	text := e.doc.Text
	if parent.table != nil {
		if parent.table.tail == 0 {
			e.Fail(errLayout)
			return
		}
		tail := parent.table.tail
		if after != nil && after.table == nil {
			tail = after.End
		}
		indent, _ := indentAt(text, tail)
		e.apply(insert(lineEnd(text, tail), newline(text)+indent+parent.table.prefix+e.pair(key, value, "", false)))
		return
	}
	indent, ownLine := indentAt(text, parent.lead)
	if len(parent.Items) == 0 {
		e.apply(e.fill(parent, key, value, indent, ownLine))
		return
	}
	index := len(parent.Items)
	if after != nil {
		index = slices.Index(parent.Items, after) + 1
	}
	indent, ownLine = indentAt(text, parent.Items[index-1].lead)
	e.put(parent, index, e.pair(key, value, indent, ownLine))
}

// fill puts the first member into a pair of braces.
func (e *Editor) fill(parent *Node, key string, value any, indent string, ownLine bool) splice {
	text := e.doc.Text
	if !ownLine || e.doc.Format == TOML {
		return insert(parent.Start+1, e.pair(key, value, "", false))
	}
	inner := indent + e.indentUnit()
	member := newline(text) + inner + e.pair(key, value, inner, true)
	if lineEnd(text, parent.Start) >= parent.End {
		member += newline(text) + indent
	}
	return insert(parent.Start+1, member)
}

// put inserts an item into a container that has some, in the style of its neighbour.
func (e *Editor) put(parent *Node, index int, item string) {
	text := e.doc.Text
	neighbour := parent.Items[min(index, len(parent.Items)-1)]
	indent, ownLine := indentAt(text, neighbour.lead)
	gap := " "
	if ownLine {
		gap = newline(text) + indent
	} else if first := parent.Items[0]; first.comma > 0 && len(parent.Items) > 1 && text[first.comma] == '"' {
		gap = ""
	}
	if index < len(parent.Items) {
		e.apply(insert(neighbour.lead, item+","+gap))
		return
	}
	at := max(neighbour.End, neighbour.comma)
	if rest := bytes.TrimSpace(text[at:lineEnd(text, at)]); ownLine && (bytes.HasPrefix(rest, []byte("//")) || bytes.HasPrefix(rest, []byte("#"))) {
		at = lineEnd(text, at) // the comment stays with its item
	}
	if neighbour.comma > 0 {
		e.apply(insert(at, gap+item+","))
	} else {
		e.apply(insert(neighbour.End, ","), insert(at, gap+item))
	}
}

// Delete removes key from an object, if it is there.
func (e *Editor) Delete(in Locator, key string) {
	for parent := e.object(in); parent.Get(key) != nil; parent = e.object(in) {
		e.cut(parent, parent.Get(key))
	}
}

func (e *Editor) cut(parent, item *Node) {
	text := e.doc.Text
	index := slices.Index(parent.Items, item)
	switch {
	case item.table != nil:
		e.Fail(errLayout)
	case parent.table != nil || index == 0 && item.comma == 0:
		e.apply(removeTidily(text, item.lead, item.End))
	case item.comma > 0:
		e.apply(removeTidily(text, item.lead, item.comma))
	default:
		comma := parent.Items[index-1].comma
		if comma == 0 {
			e.apply(removeTidily(text, item.lead, item.End))
		} else if len(bytes.TrimSpace(text[comma:item.lead])) == 0 {
			e.apply(remove(comma-1, item.End))
		} else {
			e.apply(remove(comma-1, comma), removeTidily(text, item.lead, item.End))
		}
	}
}

// Rename gives a member another key, which must be free.
func (e *Editor) Rename(in Locator, from, to string) {
	parent := e.object(in)
	member := parent.Get(from)
	if member == nil {
		return
	}
	if parent.Get(to) != nil {
		e.Fail(fmt.Errorf("both %q and %q are set; merge them by hand", from, to))
		return
	}
	names := []Span{member.KeyAt}
	if member.table != nil && member.Is(Object) {
		names = member.table.names
	}
	var splices []splice
	for _, name := range names {
		splices = append(splices, splice{name, e.key(to)})
	}
	e.apply(splices...)
}

// Nest moves all members of a JSON object into a new member called key.
func (e *Editor) Nest(at Locator, key string) {
	if n := e.object(at); n != nil {
		_, ownLine := indentAt(e.doc.Text, n.lead)
		body := string(e.Source(n))
		if ownLine = ownLine && strings.ContainsAny(body, "\r\n"); ownLine {
			body = reindent(body, "", e.indentUnit())
		}
		indent, _ := indentAt(e.doc.Text, n.lead)
		e.apply(splice{n.Span, e.render(Pairs{{key, Raw(body)}}, indent, ownLine)})
	}
}

// Hoist replaces the member key of a JSON object by that member's own members.
func (e *Editor) Hoist(in Locator, key string) {
	parent := e.object(in)
	inner := parent.Get(key)
	if !inner.Is(Object) || inner.table != nil || len(inner.Items) == 0 {
		e.Fail(errLayout)
		return
	}
	for _, member := range inner.Items {
		if member.Key != key && parent.Get(member.Key) != nil {
			e.Fail(fmt.Errorf("%q is there twice; merge the two by hand", member.Key))
		}
	}
	last := inner.Items[len(inner.Items)-1]
	tail := strings.TrimRight(string(e.doc.Text[max(last.End, last.comma):inner.End-1]), " \t\r\n")
	outer, _ := indentAt(e.doc.Text, inner.lead)
	deep, _ := indentAt(e.doc.Text, inner.Items[0].lead)
	body := reindent(strings.TrimLeft(string(e.doc.Text[inner.Start+1:last.End]), " \t\r\n"), deep, outer)
	if tail != "" && inner.comma > 0 { // a comment follows the last member, so the comma must come before it
		e.apply(splice{Span{inner.lead, inner.comma}, body + "," + reindent(tail, deep, outer)})
		return
	}
	e.apply(splice{Span{inner.lead, inner.End}, body + reindent(tail, deep, outer)})
}

// reindent swaps the indentation of every line but the first and the blank ones.
func reindent(text, from, to string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines[1:] {
		if rest, ok := strings.CutPrefix(line, from); ok && strings.TrimSpace(line) != "" {
			lines[i+1] = to + rest
		}
	}
	return strings.Join(lines, "\n")
}
