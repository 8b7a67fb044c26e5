// Package atomicfile replaces a file so that a crash leaves the old or the new one.
package atomicfile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write replaces path with a file of the given content and mode. The prepare
// functions see the new file before it takes the old one's place, and can stop that.
func Write(path string, data []byte, mode fs.FileMode, prepare ...func(*os.File) error) (err error) {
	file, err := os.CreateTemp(filepath.Dir(path), draftPrefix(path)+"*.tmp")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
			_ = os.Remove(file.Name())
		}
	}()
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(mode), file.Sync()); err != nil {
		return err
	}
	for _, step := range prepare {
		if err = step(file); err != nil {
			return err
		}
	}
	if err = file.Close(); err != nil {
		return err
	}
	if err = os.Rename(file.Name(), path); err != nil {
		return err
	}
	// Not every system can sync a folder; the rename is atomic all the same.
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// Sweep removes the drafts of path that a crash has left. No Write of path may be running.
func Sweep(path string) {
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix(path)) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
}

func draftPrefix(path string) string {
	return fmt.Sprintf(".mcpx-%08x-", crc32.ChecksumIEEE([]byte(filepath.Base(path))))
}
