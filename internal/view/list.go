package view

// List is a long result whose rows are made only when they are asked for, so
// that it can be printed on several processors and never stands whole in memory.
type List[T any] struct {
	Len int
	// Each passes on the rows from from up to to, and may run on several
	// goroutines at once. A row, and all that it points to but
	// strings, is valid only until use returns.
	Each func(from, to int, use func(*T)) error
}

// ListOf wraps rows that are made already.
func ListOf[T any](rows []T) List[T] {
	return List[T]{Len: len(rows), Each: func(from, to int, use func(*T)) error {
		for i := from; i < to; i++ {
			use(&rows[i])
		}
		return nil
	}}
}
