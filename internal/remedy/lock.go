package remedy

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

var errBusy = errors.New("another fix of this server is running; ask again when it has ended")

// lock gives one process at a time the right to change a server. The system
// frees it when that process dies, which is how a crashed fix is told from a slow one.
func (j journal) lock(proxy, server string) (unlock func(), err error) {
	path := j.dir.Private("locks", "server-"+digest(proxy, server))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, errBusy
	}
	return func() { _ = lock.Close() }, nil
}

// reserve waits for the fixes that are changing one of these files, and keeps
// others out until release. One fix then never rests on what another rolls back.
func (j journal) reserve(ctx context.Context, paths []string) (release func(), err error) {
	var locks []*flock.Flock
	release = func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		lock := flock.New(j.dir.Private("locks", "shared-"+digest(path)))
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			release()
			return nil, err
		}
		locks = append(locks, lock)
	}
	return release, nil
}
