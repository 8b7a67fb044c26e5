package render

import (
	"bytes"
	"encoding/csv"
	"io"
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
		records := append([][]string{rows.Header}, rows.Cells...)
		return writeShares(w, len(records), func(part *bytes.Buffer, from, to int) error { return writeCSV(part, records[from:to]) })
	}
	return WriteTable(w, rows)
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
