package document

import (
	"bytes"
	"cmp"
	"slices"
)

// splice replaces a range of the text.
type splice struct {
	Span
	text string
}

func insert(at int, text string) splice { return splice{Span{at, at}, text} }

func remove(start, end int) splice { return splice{Span: Span{start, end}} }

// removeTidily also removes the line that would be left blank, or the spaces that would end it.
func removeTidily(text []byte, start, end int) splice {
	after := len(text) - len(bytes.TrimLeft(text[end:], " \t"))
	if after < len(text) && text[after] != '\r' && text[after] != '\n' {
		return remove(start, after)
	}
	start = len(bytes.TrimRight(text[:start], " \t"))
	if start == 0 || text[start-1] == '\n' || text[start-1] == '\r' {
		after = len(text) - len(bytes.TrimPrefix(bytes.TrimPrefix(text[after:], []byte("\r")), []byte("\n")))
	}
	return remove(start, after)
}

// applySplices keeps the order of those that start at one offset, insertions first.
func applySplices(text []byte, splices []splice) []byte {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) })
	var out []byte
	done := 0
	for _, s := range splices {
		out = append(append(out, text[done:max(done, s.Start)]...), s.text...)
		done = max(done, s.End)
	}
	return append(out, text[done:]...)
}

// Repair returns the file, in UTF-8, without its flaws of the given kinds.
// If one of them has no sure reading, that flaw is returned instead.
func (d *Document) Repair(kinds FlawKind) ([]byte, *Flaw) {
	var splices []splice
	stored := d.charset
	for _, flaw := range d.Flaws {
		switch {
		case flaw.Kind&kinds == 0:
		case !flaw.Sure:
			return nil, &flaw
		case flaw.Kind == ByteOrderMark || flaw.Kind == Encoding:
			stored = charset{}
		default:
			splices = append(splices, flaw.repair...)
		}
	}
	repaired := stored.Encode(applySplices(d.Text, splices))
	for _, left := range Parse(repaired, d.Format).Flaws {
		if left.Kind&kinds != 0 {
			return nil, &left
		}
	}
	return repaired, nil
}
