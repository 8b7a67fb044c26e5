package datadir

import (
	"errors"
	"fmt"
	"os"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process holds a lock of the data folder.
var ErrLocked = errors.New("in use by another mcpx")

// Lock is held until Release, or until the process ends.
type Lock struct{ file *flock.Flock }

// Release frees the lock.
func (l *Lock) Release() { _ = l.file.Close() }

// TryLock takes the folder's lock. NATS does not guard its store: two servers
// on one folder would both acknowledge events, and lose half of them.
func (d Dir) TryLock() (*Lock, error) { return d.try("lock") }

// ProjectorPart is held by the one process that writes a folder's database.
const ProjectorPart = "projector"

// TryLockPart takes the lock on a job that one of the folder's processes does at a time.
func (d Dir) TryLockPart(name string) (*Lock, error) { return d.try(name + ".lock") }

// Held reports whether some process has the lock of TryLockPart. Asking takes
// it for an instant, so whoever wants it must try more than once.
func (d Dir) Held(name string) bool {
	probe := flock.New(d.Path(name+".lock"), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

func (d Dir) try(name string) (*Lock, error) {
	if err := d.Create(); err != nil {
		return nil, err
	}
	file := flock.New(d.Path(name))
	switch taken, err := file.TryLock(); {
	case err != nil:
		return nil, d.unusable(err)
	case !taken:
		return nil, fmt.Errorf("the data folder %s is %w", d, ErrLocked)
	}
	return &Lock{file}, nil
}
