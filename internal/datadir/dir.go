// Package datadir knows the data folder: where it is, what lies in it, and who holds it.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Dir is the absolute path of a data folder.
type Dir string

// Resolve picks the data folder: path if given, else $MCPX_DATA, else the user's state folder.
func Resolve(path string) (Dir, error) {
	if path == "" {
		path = os.Getenv("MCPX_DATA")
	}
	if path == "" {
		state, err := stateFolder()
		if err != nil {
			return "", fmt.Errorf("cannot find a place for the data folder (%w); name one with --data or MCPX_DATA", err)
		}
		path = filepath.Join(state, "mcpx")
	}
	absolute, err := filepath.Abs(path)
	return Dir(absolute), err
}

func stateFolder() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return state, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// Path is a path inside the folder.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Private is a path inside the part that holds secrets and grants.
func (d Dir) Private(names ...string) string {
	return d.Path(append([]string{"private"}, names...)...)
}

// Database is the path of the SQLite projection.
func (d Dir) Database() string { return d.Path("mcpx.db") }

// Config is where the service looks for its config file.
func (d Dir) Config() string { return d.Path("config.toml") }

// Log is the folder of the embedded NATS server's store.
func (d Dir) Log() string { return d.Path("log") }

// Spool is the folder where local emitters keep events while no service runs.
func (d Dir) Spool() string { return d.Path("spool") }

// Create makes the folder, for its owner only, if it is not there.
func (d Dir) Create() error {
	if err := os.MkdirAll(d.Private(), 0o700); err != nil {
		return d.unusable(err)
	}
	return nil
}

func (d Dir) unusable(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot write to the data folder %s: %w; name another with --data or MCPX_DATA", d, err)
}

// Machine is this machine's name in proxy names: the host name, noted on first
// use so that a renamed laptop keeps its history.
func (d Dir) Machine() (string, error) {
	type machine struct {
		Name string `json:"name"`
	}
	file := Record[machine]{Path: d.Path("machine.json"), Version: 1}
	noted, err := file.Load()
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return "", d.unusable(err)
	} else if err != nil || noted.Name != "" {
		return noted.Name, err
	}
	if err := d.Create(); err != nil {
		return "", err
	}
	noted, err = file.Update(func(m *machine) error {
		if m.Name == "" {
			m.Name, _ = os.Hostname()
		}
		if m.Name == "" {
			m.Name = "localhost"
		}
		return nil
	})
	if err != nil {
		return "", d.unusable(err)
	}
	return noted.Name, nil
}
