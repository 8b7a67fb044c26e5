package clientconfig

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Env is the machine as a client sees it. It is a parameter, so that one
// system's rules can be tested on another.
type Env struct {
	Home string
	// WorkDir is where the client would be started; it decides the project.
	WorkDir string
	GOOS    string
	// Machine starts every proxy name.
	Machine string
	Environ []string
	// Data is where the names of projects are noted. Without it, two projects
	// with one folder name are not told apart.
	Data datadir.Dir
	// Root stands before the paths of system-wide files; it is empty outside tests.
	Root string
}

// CurrentEnv describes this process's machine, user and folder.
func CurrentEnv(dir datadir.Dir) (Env, error) {
	env := Env{GOOS: runtime.GOOS, Environ: os.Environ(), Data: dir}
	var err error
	if env.Machine, err = dir.Machine(); err != nil {
		return env, err
	}
	// A service may run with no home, and then has no user's files to find.
	env.Home, _ = os.UserHomeDir()
	if env.WorkDir, err = os.Getwd(); err != nil {
		return env, fmt.Errorf("cannot tell the current folder: %w", err)
	}
	return env, nil
}

func (e Env) windows() bool { return e.GOOS == "windows" }

// Getenv is a variable's value in Environ.
func (e Env) Getenv(name string) string {
	value, _ := e.environment().lookup(name)
	return value
}

// InHome is a path below the home folder.
func (e Env) InHome(path string) string { return filepath.Join(e.Home, path) }

// Folder is the value of a variable that names a folder, or else a path below home.
func (e Env) Folder(variable, belowHome string) string {
	return cmp.Or(e.Getenv(variable), e.InHome(belowHome))
}

// InAppData is a path below the folder where desktop programs keep their settings.
func (e Env) InAppData(path string) string {
	switch e.GOOS {
	case "darwin":
		return filepath.Join(e.Home, "Library/Application Support", path)
	case "windows":
		return filepath.Join(e.Folder("APPDATA", "AppData/Roaming"), path)
	}
	return e.inXDGConfig(path)
}

func (e Env) inXDGConfig(path string) string {
	return filepath.Join(e.Folder("XDG_CONFIG_HOME", ".config"), path)
}

// system picks the system-wide folder for this GOOS.
func (e Env) system(linux, darwin, windows string) string {
	switch e.GOOS {
	case "darwin":
		return filepath.Join(e.Root, darwin)
	case "windows":
		return filepath.Join(e.Root, windows)
	}
	return filepath.Join(e.Root, linux)
}

// environment is a set of variables. On Windows their names ignore case.
type environment struct {
	values   map[string]string
	foldCase bool
}

func (e Env) environment() environment {
	vars := environment{values: make(map[string]string, len(e.Environ)), foldCase: e.windows()}
	for _, pair := range e.Environ {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			vars.set(name, value)
		}
	}
	return vars
}

func (v environment) spelling(name string) string {
	if v.foldCase {
		for known := range v.values {
			if strings.EqualFold(known, name) {
				return known
			}
		}
	}
	return name
}

func (v environment) lookup(name string) (string, bool) {
	value, ok := v.values[v.spelling(name)]
	return value, ok
}

func (v environment) get(name string) string { return v.values[v.spelling(name)] }

func (v environment) set(name, value string) { v.values[v.spelling(name)] = value }

func (v environment) unset(name string) { delete(v.values, v.spelling(name)) }

// filter is a copy with the variables that keep accepts, by their upper-case names on Windows.
func (v environment) filter(keep func(name string) bool) environment {
	v.values = maps.Clone(v.values)
	maps.DeleteFunc(v.values, func(name, _ string) bool {
		if v.foldCase {
			name = strings.ToUpper(name)
		}
		return !keep(name)
	})
	return v
}

// only is a copy with the listed variables; a name may end in *.
func (v environment) only(names string) environment {
	patterns := strings.Fields(names)
	return v.filter(func(name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return name == pattern || wild && strings.HasPrefix(name, prefix)
		})
	})
}

func (v environment) list() []string {
	pairs := make([]string, 0, len(v.values))
	for name, value := range v.values {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// sdkEnvironment is what the TypeScript SDK passes to a server unless told otherwise.
func sdkEnvironment(r *entryReader) environment {
	if r.env.windows() {
		return r.vars.only("APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PROCESSOR_ARCHITECTURE SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE PROGRAMFILES")
	}
	return r.vars.only("HOME LOGNAME PATH SHELL TERM USER")
}
