//go:build !cgo

package projector

import "errors"

var errNoSQLite = errors.New("this mcpx was built without cgo, and SQLite needs it; install a C compiler and build again with CGO_ENABLED=1")

func isDamaged(err error) bool { return errors.Is(err, errDamaged) }

func isUnwritable(error) bool { return false }

func isBusy(error) bool { return false }
