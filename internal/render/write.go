package render

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"regexp"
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
		return writeCSV(w, append([][]string{rows.Header}, rows.Cells...))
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
	out := bufio.NewWriterSize(w, 64<<10)
	var row bytes.Buffer
	encoder := newEncoder(&row, "")
	lead := "[\n  "
	for i := range list.Len() {
		row.Reset()
		if err := encoder.Encode(list.Index(i).Addr().Interface()); err != nil {
			return err
		}
		_, _ = out.WriteString(lead) // Flush reports a failed write.
		_, _ = out.Write(escapeControls(row.Bytes()[:row.Len()-1]))
		lead = ",\n  "
	}
	_, _ = out.WriteString("\n]\n")
	return out.Flush()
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
