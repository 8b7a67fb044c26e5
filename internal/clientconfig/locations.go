package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// ErrNotLocal means that a server is in none of this machine's config files, as far as they were noted.
var ErrNotLocal = errors.New("not in any config file that is known on this machine")

// Server names a server.
type Server struct{ Proxy, Name string }

// Location is the file that a local server comes from. A fixer takes what it
// touches from here, and never from an event.
type Location struct {
	Proxy   string `json:"proxy"`
	Server  string `json:"server"`
	Client  string `json:"client"`
	Path    string `json:"path"`
	Project string `json:"project,omitempty"`
	// WorkDir is where the client was taken to run.
	WorkDir string `json:"work_dir"`
}

func locations(dir datadir.Dir) datadir.Record[[]Location] {
	return datadir.Record[[]Location]{Path: dir.Private("locations.json"), Version: 1}
}

// Noted lists the locations of all local servers.
func Noted(dir datadir.Dir) ([]Location, error) { return locations(dir).Load() }

// Note records where the servers of files come from. It forgets, and returns,
// those that have left one of these files, or whose file is no more.
func Note(dir datadir.Dir, files []File) (gone []Server, err error) {
	if noted, err := Noted(dir); err != nil || len(noted) == 0 && len(files) == 0 {
		return nil, err
	}
	_, err = locations(dir).Update(func(noted *[]Location) error {
		present := locate(files)
		for _, old := range *noted {
			server := Server{old.Proxy, old.Server}
			if _, ok := present[server]; ok {
				continue
			}
			if hasLeft(old, files) {
				gone = append(gone, server)
			} else {
				present[server] = old
			}
		}
		*noted = slices.SortedFunc(maps.Values(present), func(a, b Location) int {
			return cmp.Or(cmp.Compare(a.Proxy, b.Proxy), cmp.Compare(a.Server, b.Server))
		})
		return nil
	})
	return gone, err
}

func locate(files []File) map[Server]Location {
	present := map[Server]Location{}
	for _, file := range files {
		at := Location{Proxy: file.Proxy, Server: FileServer, Client: file.Client, Path: file.Path}
		if file.source != nil {
			at.WorkDir = file.source.env.WorkDir
		}
		if slices.ContainsFunc(file.Findings, func(f Finding) bool { return f.Level != Info }) {
			present[Server{at.Proxy, at.Server}] = at
		}
		for _, entry := range file.Entries {
			at.Proxy, at.Server, at.Project, at.WorkDir = entry.Proxy, entry.Name, entry.Project, entry.source.env.WorkDir
			present[Server{at.Proxy, at.Server}] = at
		}
	}
	return present
}

func hasLeft(old Location, files []File) bool {
	if _, err := os.Stat(old.Path); err != nil || old.Server == FileServer {
		return errors.Is(err, fs.ErrNotExist)
	}
	i := slices.IndexFunc(files, func(f File) bool { return f.Path == old.Path && f.Client == old.Client })
	if i >= 0 {
		s := files[i].source
		return s != nil && s.whole() && slices.Contains(s.projects, old.Project)
	}
	// Discover leaves out a file that has lost its last entry.
	env := Env{WorkDir: old.WorkDir}
	if len(files) > 0 && files[0].source != nil {
		env = files[0].source.env
		env.WorkDir = old.WorkDir
	}
	file, err := Load(env, old.Path, old.Client)
	return err == nil && len(file.Entries) == 0 && file.source.whole()
}

// Find reads a local server's file as it is now. For FileServer the Entry is zero.
func Find(dir datadir.Dir, env Env, proxy, server string) (File, Entry, error) {
	noted, err := Noted(dir)
	if err != nil {
		return File{}, Entry{}, err
	}
	i := slices.IndexFunc(noted, func(l Location) bool { return l.Proxy == proxy && l.Server == server })
	if i < 0 {
		return File{}, Entry{}, fmt.Errorf("%q of %s is %w; run 'mcpx doctor' where it is used", server, proxy, ErrNotLocal)
	}
	at := noted[i]
	env.WorkDir = cmp.Or(at.WorkDir, env.WorkDir)
	file, err := Load(env, at.Path, at.Client)
	if err != nil || server == FileServer {
		return file, Entry{}, err
	}
	for _, entry := range file.Entries {
		if entry.Name == server && entry.Project == at.Project {
			return file, entry, nil
		}
	}
	return file, Entry{}, fmt.Errorf("%q has left %s, and is %w", server, at.Path, ErrNotLocal)
}
