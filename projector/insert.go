package projector

import (
	"slices"
	"strings"
)

// rowsAtOnce is how many rows one statement inserts. Most of a statement's cost
// is in getting to SQLite and in opening the table and its indexes.
const rowsAtOnce = 32

// inserter holds a table's new rows back until it has enough for one statement.
// Call flush before the table is read.
type inserter struct {
	session         *session
	columns         int
	oneRow, allRows string
	values          []any
}

// newInserter takes the start of a statement, such as "INSERT INTO events".
func newInserter(s *session, into string, columns int) *inserter {
	row := "(?" + strings.Repeat(", ?", columns-1) + ")"
	oneRow := into + " VALUES " + row
	return &inserter{session: s, columns: columns, oneRow: oneRow, allRows: oneRow + strings.Repeat(", "+row, rowsAtOnce-1)}
}

func (in *inserter) add(row ...any) {
	if in.values = append(in.values, row...); len(in.values) == rowsAtOnce*in.columns {
		in.session.exec(in.allRows, in.values...)
		in.values = in.values[:0]
	}
}

func (in *inserter) flush() {
	for row := range slices.Chunk(in.values, in.columns) {
		in.session.exec(in.oneRow, row...)
	}
	in.values = in.values[:0]
}
