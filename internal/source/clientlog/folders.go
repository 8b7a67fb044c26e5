package clientlog

import (
	"os"
	"path/filepath"
	"time"
)

// folders lists folders, and reads one again only when it has changed.
type folders struct{ known, used map[string]listing }

type listing struct {
	modified time.Time
	paths    []string
}

func (f *folders) list(folder string) []string {
	info, err := os.Stat(folder)
	if err != nil || !info.IsDir() {
		return nil
	}
	l, ok := f.known[folder]
	if !ok || !l.modified.Equal(info.ModTime()) {
		l = listing{modified: info.ModTime()}
		entries, _ := os.ReadDir(folder) // what cannot be listed holds no logs for this user
		for _, entry := range entries {
			l.paths = append(l.paths, filepath.Join(folder, entry.Name()))
		}
	}
	// A file system's clock is coarse: a change just after this look may leave the time as it is.
	if f.used != nil && time.Since(l.modified) > 3*time.Second {
		f.used[folder] = l
	}
	return l.paths
}

// nextRound forgets the folders that the last round did not ask for.
func (f *folders) nextRound() { f.known, f.used = f.used, map[string]listing{} }
