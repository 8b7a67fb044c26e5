// Package fileedit changes files that belong to the user: atomically, keeping
// mode, owner and symlinks, and never over a change that someone else made.
package fileedit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// ErrChanged means that a file no longer holds what the edit was made for.
var ErrChanged = errors.New("the file has changed since it was read")

// ModeBits are the parts of a file's mode that chmod sets.
const ModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// Writable says why replace could not write path. It changes nothing.
func Writable(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	// A rename would get round the file's own permissions.
	if err := mayWrite(target); err != nil {
		return fmt.Errorf("%s is read-only (%w)", target, err)
	}
	if err := mayWrite(filepath.Dir(target)); err != nil {
		return fmt.Errorf("the folder of %s is read-only (%w)", target, err)
	}
	return nil
}

// replace writes after to path if it still holds before, and else returns
// ErrChanged. A symlink stays, and its target is replaced.
func replace(path string, before, after []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if err := Writable(path); err != nil {
		return err
	}
	mode := info.Mode() & ModeBits
	return atomicfile.Write(target, after, mode, func(file *os.File) error {
		if err := keepOwner(file, info); err != nil {
			return fmt.Errorf("cannot keep the owner of %s: %w", path, err)
		}
		if err := file.Chmod(mode); err != nil { // a change of owner clears setuid
			return err
		}
		// Clients rewrite their files without our lock, so look at the last moment.
		now, err := os.ReadFile(target)
		if err == nil && !bytes.Equal(now, before) {
			err = fmt.Errorf("%s: %w", path, ErrChanged)
		}
		return err
	})
}

// Update replaces a file's content with what edit makes of it. It holds the
// file's lock meanwhile, so that two edits never lose one another.
func Update(ctx context.Context, dir datadir.Dir, path string, edit func(content []byte) ([]byte, error)) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if target, err = filepath.Abs(target); err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(target))
	lockPath := dir.Private("locks", fmt.Sprintf("file-%x", sum[:12]))
	if err := os.MkdirAll(filepath.Dir(lockPath), 0o700); err != nil {
		return err
	}
	lock := flock.New(lockPath)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another edit of %s: %w", path, err)
	}
	defer lock.Close()
	atomicfile.Sweep(target)
	before, err := os.ReadFile(target)
	if err != nil {
		return err
	}
	after, err := edit(before)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return replace(path, before, after)
}
