package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Rows is a result as lines and columns. Cells hold text as it came: this
// package makes it safe.
type Rows struct {
	// Header names the columns in lower case. Tables show them in capitals.
	Header []string
	Cells  [][]string
	// Optional names the columns that a narrow terminal goes without, the least needed first.
	Optional []string
	// Below names optional columns that stand under their row if they do not
	// fit beside it. The last holds sentences, and a row with none gets no such line.
	Below []string
}

// Add appends a row.
func (r *Rows) Add(cells ...string) { r.Cells = append(r.Cells, cells) }

// Write prints rows as a table or CSV, or value as JSON.
func Write(w io.Writer, format Format, rows Rows, value any) error {
	switch format {
	case JSON:
		return WriteJSON(w, value)
	case CSV:
		records := append([][]string{rows.Header}, rows.Cells...)
		return writeShares(w, len(records), func(part *bytes.Buffer, from, to int) error { return writeCSV(part, records[from:to]) })
	}
	return WriteTable(w, rows)
}

// WriteJSON prints value as indented JSON that cannot steer a terminal. A long
// list has one row a line, since indenting costs twice as much as encoding.
func WriteJSON(w io.Writer, value any) error {
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice || list.Len() <= longTable {
		return writeJSON(w, value, "  ")
	}
	return writeLongList(w, list.Len(), func(part *bytes.Buffer, i int) error { return encodeInline(part, list.Index(i).Addr().Interface()) })
}

func writeLongList(w io.Writer, rows int, encode func(part *bytes.Buffer, row int) error) error {
	return writeShares(w, rows, func(part *bytes.Buffer, from, to int) error {
		for i := from; i < to; i++ {
			if i == 0 {
				part.WriteString("[\n  ")
			} else {
				part.WriteString(",\n  ")
			}
			if err := encode(part, i); err != nil {
				return err
			}
		}
		if to == rows {
			part.WriteString("\n]\n")
		}
		if safe := escapeControls(part.Bytes()); len(safe) != part.Len() {
			*part = *bytes.NewBuffer(safe)
		}
		return nil
	})
}

// encodeInline leaves out the line break that an encoder ends with.
func encodeInline(part *bytes.Buffer, value any) error {
	if err := newEncoder(part, "").Encode(value); err != nil {
		return err
	}
	part.Truncate(part.Len() - 1)
	return nil
}

// WriteJSONLine is WriteJSON on one line.
func WriteJSONLine(w io.Writer, value any) error { return writeJSON(w, value, "") }

func writeJSON(w io.Writer, value any, indent string) error {
	var encoded bytes.Buffer
	if err := newEncoder(&encoded, indent).Encode(value); err != nil {
		return err
	}
	_, err := w.Write(escapeControls(encoded.Bytes()))
	return err
}

func newEncoder(w io.Writer, indent string) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder
}

// escapeControls escapes what JSON allows in a string and terminals act on.
func escapeControls(encoded []byte) []byte {
	// The first bytes of all those characters in UTF-8.
	if !slices.ContainsFunc([]byte{0x7f, 0xc2, 0xd8, 0xe2}, func(first byte) bool { return bytes.IndexByte(encoded, first) >= 0 }) {
		return encoded
	}
	var safe []byte
	copied := 0
	for i := 0; i < len(encoded); {
		if encoded[i] < '\x7f' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(encoded[i:])
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			safe = fmt.Appendf(append(safe, encoded[copied:i]...), `\u%04x`, r)
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return encoded
	}
	return append(safe, encoded[copied:]...)
}

func writeCSV(w io.Writer, records [][]string) error {
	out := csv.NewWriter(w)
	var safe []string
	for _, record := range records {
		safe = safe[:0]
		for _, cell := range record {
			safe = append(safe, defuse(Text(cell)))
		}
		if err := out.Write(safe); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// defuse keeps a spreadsheet from running a cell as a formula.
func defuse(cell string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, unicode.IsSpace))
	if strings.HasPrefix(cell, "\t") || strings.ContainsRune("=+-@＝＋－＠", first) && !negativeNumber.MatchString(cell) {
		return "'" + cell
	}
	return cell
}
