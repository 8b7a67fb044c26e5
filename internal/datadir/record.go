package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
)

// Record is a versioned JSON file that only its owner may read.
type Record[T any] struct {
	Path string
	// Version is the newest that this release knows. A newer file is refused.
	Version int
}

type envelope[T any] struct {
	V    int `json:"v"`
	Data T   `json:"data"`
}

// Load reads the file. One that does not exist gives T's zero value.
func (r Record[T]) Load() (T, error) {
	var value T
	content, err := os.ReadFile(r.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	var stored envelope[json.RawMessage]
	if err = json.Unmarshal(content, &stored); err == nil {
		if stored.V > r.Version {
			return value, NewerFormat(r.Path, stored.V, r.Version)
		}
		err = json.Unmarshal(stored.Data, &value)
	}
	if err != nil {
		return value, fmt.Errorf("%s is damaged (%w); restore it from a backup, or move it away to start anew", r.Path, err)
	}
	return value, nil
}

// Save replaces the file atomically.
func (r Record[T]) Save(value T) error {
	content, err := json.MarshalIndent(envelope[T]{r.Version, value}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(r.Path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(r.Path, append(content, '\n'), 0o600)
}

// Update loads, changes and saves the file under a lock, so that two processes
// lose none of each other's changes. Nothing is saved if change fails.
func (r Record[T]) Update(change func(*T) error) (value T, err error) {
	if err := os.MkdirAll(filepath.Dir(r.Path), 0o700); err != nil {
		return value, err
	}
	lock := flock.New(r.Path + ".lock")
	if err := lock.Lock(); err != nil {
		return value, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if value, err = r.Load(); err != nil {
		return value, err
	}
	if err := change(&value); err != nil {
		return value, err
	}
	return value, r.Save(value)
}

// NewerFormat is the error for anything stored by a later release.
func NewerFormat(what string, found, known int) error {
	return fmt.Errorf("%s has format version %d, and this mcpx reads up to %d; upgrade mcpx", what, found, known)
}
