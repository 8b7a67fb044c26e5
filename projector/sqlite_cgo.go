//go:build cgo

package projector

import (
	"errors"
	"slices"

	"github.com/mattn/go-sqlite3"
)

var errNoSQLite error

func isDamaged(err error) bool {
	return errors.Is(err, errDamaged) || hasCode(err, sqlite3.ErrCorrupt, sqlite3.ErrNotADB)
}

// isUnwritable reports whether err is what a full or read-only disk gives.
func isUnwritable(err error) bool {
	return hasCode(err, sqlite3.ErrFull, sqlite3.ErrIoErr, sqlite3.ErrCantOpen, sqlite3.ErrReadonly)
}

func isBusy(err error) bool { return hasCode(err, sqlite3.ErrBusy) }

func hasCode(err error, codes ...sqlite3.ErrNo) bool {
	failure, ok := errors.AsType[sqlite3.Error](err)
	return ok && slices.Contains(codes, failure.Code)
}
