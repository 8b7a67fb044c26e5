package projector

import (
	"context"
	"database/sql"
	"iter"
	"strconv"
	"strings"
)

// session is one connection. It keeps its first error and then does nothing,
// so that a run of statements is checked once, at its end.
type session struct {
	ctx      context.Context
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	err      error
	// version is that of the schema, once hasSchema has read it.
	version int
}

func newSession(ctx context.Context, db *sql.DB) (*session, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &session{ctx: ctx, conn: conn, prepared: map[string]*sql.Stmt{}}, nil
}

// close rolls back what is not committed.
func (s *session) close() {
	_, _ = s.conn.ExecContext(context.Background(), "ROLLBACK") // fails outside a transaction
	for _, statement := range s.prepared {
		_ = statement.Close()
	}
	_ = s.conn.Close()
}

func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// script runs statements that are not worth preparing.
func (s *session) script(statements string, args ...any) {
	if s.err == nil {
		_, s.err = s.conn.ExecContext(s.ctx, statements, args...)
	}
}

// exec runs one statement as a query: the driver then binds all arguments in
// one call into C, and not in one each.
func (s *session) exec(statement string, args ...any) { s.query(statement, args...).scan() }

func (s *session) query(statement string, args ...any) result {
	if s.err == nil && s.prepared[statement] == nil {
		prepared, err := s.conn.PrepareContext(s.ctx, statement)
		if s.fail(err); err == nil {
			s.prepared[statement] = prepared
		}
	}
	return result{session: s, statement: s.prepared[statement], args: args}
}

func (s *session) number(statement string, args ...any) int64 {
	var n sql.NullInt64
	s.query(statement, args...).scan(&n)
	return n.Int64
}

func (s *session) numbers(statement string, args ...any) []int64 {
	var all []int64
	var n int64
	for range s.query(statement, args...).each(&n) {
		all = append(all, n)
	}
	return all
}

// result is a query that runs when it is read.
type result struct {
	*session
	statement *sql.Stmt
	args      []any
}

// each scans one row after another into columns.
func (r result) each(columns ...any) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		if r.err != nil {
			return
		}
		rows, err := r.statement.QueryContext(r.ctx, r.args...)
		if r.fail(err); err != nil {
			return
		}
		defer rows.Close()
		for rows.Next() {
			if r.fail(rows.Scan(columns...)); r.err != nil || !yield(struct{}{}) {
				return
			}
		}
		r.fail(rows.Err())
	}
}

// scan reads the first row, and reports whether there is one.
func (r result) scan(columns ...any) bool {
	for range r.each(columns...) {
		return true
	}
	return false
}

// inBulk yields the text of some columns, none of them NULL, for each row of
// from. It fetches each column in one piece, which for thousands of short rows
// takes a third of the time. The slice is reused.
func (s *session) inBulk(from clause, columns ...string) iter.Seq[[]string] {
	const separator = "\xff" // is in no valid UTF-8
	return func(yield func([]string) bool) {
		var count int
		joined, selected, into := make([]string, len(columns)), "count(*)", []any{&count}
		for i, column := range columns {
			selected, into = selected+", coalesce(group_concat("+column+", x'ff'), '')", append(into, &joined[i])
		}
		s.selecting(selected, from).scan(into...)
		row := make([]string, len(columns))
		for range count {
			for i := range row {
				row[i], joined[i], _ = strings.Cut(joined[i], separator)
			}
			if s.err != nil || !yield(row) {
				return
			}
		}
	}
}

func (s *session) parse(number string) int64 {
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		s.fail(errDamaged)
	}
	return n
}

// inSet tests a value against the set that the next argument holds.
const inSet = " IN (SELECT value FROM json_each(?))"

// setOf makes one argument of any number of ids.
func setOf[T ~int64](ids []T) string {
	set := []byte{'['}
	for i, id := range ids {
		if i > 0 {
			set = append(set, ',')
		}
		set = strconv.AppendInt(set, int64(id), 10)
	}
	return string(append(set, ']'))
}
