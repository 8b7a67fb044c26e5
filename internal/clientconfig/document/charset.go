package document

import (
	"bytes"
	"unicode/utf8"

	"github.com/mcpx-diag/mcpx/internal/textfile"
)

// charset is how a file's text is stored, so that an edit can store it the same way.
type charset struct {
	textfile.Encoding
	lossy bool // encoding the text again would not give the file back
}

func decode(content []byte) ([]byte, charset, []Flaw) {
	text, saved := textfile.Decode(content)
	stored := charset{Encoding: saved}
	switch {
	case saved.UTF16:
		stored.lossy = !bytes.Equal(saved.Encode(text), content)
		return text, stored, []Flaw{{Kind: Encoding, Text: "the file is saved as UTF-16, not UTF-8", Sure: !stored.lossy}}
	case saved.BOM:
		return text, stored, []Flaw{{Kind: ByteOrderMark, Text: "the file starts with a byte order mark (BOM)", Sure: true}}
	}
	return text, stored, nil
}

// NotUTF8 reports whether a string was written in a legacy code page, such as Windows-1252.
func (d *Document) NotUTF8(n *Node) bool {
	return n.Is(String) && !utf8.Valid(d.Text[n.Start:n.End])
}
