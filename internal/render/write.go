package render

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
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
		out := bufio.NewWriterSize(w, bufferSize)
		return cmp.Or(writeCSV(out, append([][]string{rows.Header}, rows.Cells...)), out.Flush())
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
	// Encoding takes longer than the query, so each processor gets a share of the rows at a time.
	const share = 250
	parts := make([]bytes.Buffer, min(runtime.GOMAXPROCS(0), 4))
	for next := 0; next < list.Len(); {
		var encoding errgroup.Group
		for i := range parts {
			from, to := next, min(next+share, list.Len())
			encoding.Go(func() error { return encodeRows(&parts[i], list, from, to) })
			next = to
		}
		if err := encoding.Wait(); err != nil {
			return err
		}
		for _, part := range parts {
			if _, err := w.Write(escapeControls(part.Bytes())); err != nil {
				return err
			}
		}
	}
	_, err := io.WriteString(w, "\n]\n")
	return err
}

// encodeRows fills part with those rows of a JSON array, and what stands before each.
func encodeRows(part *bytes.Buffer, list reflect.Value, from, to int) error {
	part.Reset()
	encoder := newEncoder(part, "")
	for i := from; i < to; i++ {
		if i == 0 {
			part.WriteString("[\n  ")
		} else {
			part.WriteString(",\n  ")
		}
		if err := encoder.Encode(list.Index(i).Addr().Interface()); err != nil {
			return err
		}
		part.Truncate(part.Len() - 1) // the encoder's line break
	}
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
