// Package document reads JSON, JSON with comments and TOML as people save them,
// and edits them by byte range.
//
// Parsing never fails: it yields as much of the tree as can be made out, and a
// list of flaws. Which flaws matter is for the caller to say, since one program
// takes comments and the next refuses them.
package document

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"
)

// Format is a file's syntax.
type Format int

// The formats.
const (
	JSON Format = iota
	TOML
)

// Kind is the type of a value, worded for messages.
type Kind string

// The kinds of value.
const (
	Null   Kind = "null"
	Bool   Kind = "true or false"
	Number Kind = "a number"
	String Kind = "a string"
	Array  Kind = "a list"
	Object Kind = "an object"
)

// Span is a range of bytes in a document's text.
type Span struct{ Start, End int }

// Node is a value and where it stands. Its methods accept a nil Node, so that
// look-ups can be chained.
type Node struct {
	Kind Kind
	// Text is a string's value, or another scalar as it is written.
	Text string
	Span
	// Key is the node's name in its object, and KeyAt where that is written.
	Key   string
	KeyAt Span
	// Items are the members of an object, repeated keys included, or the elements of a list.
	Items []*Node
	// Broken is true if part of the value could not be read.
	Broken bool

	lead  int      // where the member starts: at its key, or for an element at its value
	comma int      // the offset just past the comma that follows, or 0
	table *section // set for a TOML table that has no braces
}

// Get follows keys down the tree. Of a repeated key it takes the last, as JSON readers do.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if !n.Is(Object) {
			return nil
		}
		var found *Node
		for _, member := range n.Items {
			if member.Key == key {
				found = member
			}
		}
		n = found
	}
	return n
}

// Is reports whether the node exists and is of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Str is the value of a string, and "" for anything else.
func (n *Node) Str() string {
	if n.Is(String) {
		return n.Text
	}
	return ""
}

// Equals reports whether the node is that boolean.
func (n *Node) Equals(value bool) bool { return n.Is(Bool) && (n.Text == "true") == value }

// Members are an object's members, less those that a later one of the same key replaces.
func (n *Node) Members() []*Node {
	if !n.Is(Object) {
		return nil
	}
	last := make(map[string]*Node, len(n.Items))
	for _, member := range n.Items {
		last[member.Key] = member
	}
	return slices.DeleteFunc(slices.Clone(n.Items), func(member *Node) bool { return last[member.Key] != member })
}

// Elements are a list's elements.
func (n *Node) Elements() []*Node {
	if n.Is(Array) {
		return n.Items
	}
	return nil
}

// Strings are the texts of a list's elements.
func (n *Node) Strings() []string {
	var texts []string
	for _, element := range n.Elements() {
		texts = append(texts, element.Text)
	}
	return texts
}

// Walk visits the node and all below it.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, item := range n.Items {
		item.Walk(visit)
	}
}

// FlawKind sorts flaws by how programs treat them.
type FlawKind int

// Some programs accept the first few kinds; none accepts Syntax or Structure.
const (
	ByteOrderMark FlawKind = 1 << iota
	Comment
	TrailingComma
	Empty
	// LostBackslash is valid syntax that cannot be meant: "C:\temp" holds a tab.
	LostBackslash
	Encoding
	Syntax
	// Structure is a bracket too many or too few.
	Structure
)

// Flaw is a departure from the strict syntax.
type Flaw struct {
	Kind   FlawKind
	Offset int
	// Text says what is wrong. It never quotes the file, which may hold secrets.
	Text string
	// Sure is true if the flaw has one reading, which Repair then writes.
	Sure bool

	repair []splice
}

// Document is a parsed file.
type Document struct {
	Format Format
	// Text is the content in UTF-8, without a byte order mark.
	Text []byte
	// Root is nil for a file with no value in it.
	Root *Node
	// Extra are further values that follow the first.
	Extra []*Node
	Flaws []Flaw

	charset charset
}

// Parse reads content, in UTF-8 or UTF-16.
func Parse(content []byte, format Format) *Document {
	d := &Document{Format: format}
	var flaws []Flaw
	d.Text, d.charset, flaws = decode(content)
	d.parse()
	d.Flaws = append(flaws, d.Flaws...)
	return d
}

func (d *Document) parse() {
	if d.Format == TOML {
		d.Root, d.Flaws = parseTOML(d.Text)
	} else {
		d.Root, d.Extra, d.Flaws = parseJSON(d.Text)
	}
	slices.SortStableFunc(d.Flaws, func(a, b Flaw) int { return cmp.Compare(a.Offset, b.Offset) })
}

// Position is the line and column of an offset, from 1. Columns count characters.
func (d *Document) Position(offset int) (line, column int) {
	before := d.Text[:min(offset, len(d.Text))]
	line = 1 + bytes.Count(before, []byte("\n"))
	if !bytes.Contains(d.Text, []byte("\n")) {
		line += bytes.Count(before, []byte("\r"))
	}
	return line, 1 + utf8.RuneCount(before[lineStart(before, len(before)):])
}

// Source is a value as it is written.
func (d *Document) Source(n *Node) Raw { return Raw(d.Text[n.Start:n.End]) }

func lineStart(text []byte, offset int) int { return bytes.LastIndexAny(text[:offset], "\r\n") + 1 }

func lineEnd(text []byte, offset int) int {
	if i := bytes.IndexAny(text[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(text)
}

// indentAt is the white space that starts the line of offset, and whether offset comes right after it.
func indentAt(text []byte, offset int) (indent string, first bool) {
	line := text[lineStart(text, offset):offset]
	rest := bytes.TrimLeft(line, " \t")
	return string(line[:len(line)-len(rest)]), len(rest) == 0
}

func newline(text []byte) string {
	switch end := lineEnd(text, 0); {
	case bytes.HasPrefix(text[end:], []byte("\r\n")):
		return "\r\n"
	case bytes.HasPrefix(text[end:], []byte("\r")):
		return "\r"
	}
	return "\n"
}
