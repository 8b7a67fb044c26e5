package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// Scope is what the user asked about. Its zero value is all of this machine.
type Scope struct {
	// Config is one file to read in place of all.
	Config string
	Client string
	Proxy  string
	Names  []string
}

// Survey is the configs of a Scope, read and not yet checked.
type Survey struct {
	Files []clientconfig.File
	// Entries holds one entry for each server in scope.
	Entries []clientconfig.Entry
	// Gone are the servers that have left their files.
	Gone []view.Name
	// Whole is false if only some servers were asked for.
	Whole bool
}

// Read reads the configs of scope, and starts nothing.
func Read(env clientconfig.Env, scope Scope) (Survey, error) {
	files, err := readFiles(env, scope)
	if err != nil {
		return Survey{}, err
	}
	if scope.Proxy != "" {
		files = slices.DeleteFunc(files, func(f clientconfig.File) bool {
			return f.Proxy != scope.Proxy && !slices.ContainsFunc(f.Entries, func(e clientconfig.Entry) bool { return e.Proxy == scope.Proxy })
		})
	}
	survey := Survey{Files: files, Whole: len(scope.Names) == 0}
	for _, file := range files {
		for _, entry := range file.Entries {
			if scope.Proxy == "" || scope.Proxy == entry.Proxy {
				survey.add(entry)
			}
		}
	}
	if survey.Whole {
		return survey, nil
	}
	err = survey.keep(scope.Names)
	return survey, err
}

func readFiles(env clientconfig.Env, scope Scope) ([]clientconfig.File, error) {
	if scope.Config == "" {
		return clientconfig.Discover(env, scope.Client)
	}
	file, err := clientconfig.Load(env, scope.Config, scope.Client)
	return []clientconfig.File{file}, err
}

// add keeps, of two entries for one server, the one that the client starts.
func (s *Survey) add(entry clientconfig.Entry) {
	twin := slices.IndexFunc(s.Entries, func(e clientconfig.Entry) bool { return nameOf(e) == nameOf(entry) })
	if twin < 0 {
		s.Entries = append(s.Entries, entry)
	} else if s.Entries[twin].Disabled != "" && entry.Disabled == "" {
		s.Entries[twin] = entry
	}
}

func nameOf(entry clientconfig.Entry) view.Name {
	return view.Name{Proxy: entry.Proxy, Server: entry.Name}
}

func (s *Survey) keep(names []string) error {
	var known []string
	for _, entry := range s.Entries {
		known = append(known, entry.Name)
	}
	// A file that does not parse may well hold the name, and its fault is the answer.
	broken := slices.ContainsFunc(s.Files, func(f clientconfig.File) bool { return len(f.Entries) == 0 && fileFault(f) != nil })
	for _, name := range names {
		if !slices.Contains(known, name) && name != clientconfig.FileServer && !broken {
			return unknownServer(name, known)
		}
	}
	s.Entries = slices.DeleteFunc(s.Entries, func(e clientconfig.Entry) bool { return !slices.Contains(names, e.Name) })
	if allFound := !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }); allFound {
		s.Files = slices.DeleteFunc(slices.Clone(s.Files), func(f clientconfig.File) bool {
			return !slices.ContainsFunc(s.Entries, func(e clientconfig.Entry) bool { return e.Path == f.Path && e.Client == f.Client })
		})
	}
	return nil
}

func unknownServer(name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("no config has a server %q, or any other; 'mcpx doctor' says where it looks", name)
	}
	const shown = 12
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	if len(known) > shown {
		known = append(known[:shown], "…")
	}
	return fmt.Errorf("no config has a server %q; there are: %s", name, strings.Join(known, ", "))
}

// refused is true if the entry's client cannot use its file at all.
func (s Survey) refused(entry clientconfig.Entry) bool {
	return slices.ContainsFunc(s.Files, func(file clientconfig.File) bool {
		fault := fileFault(file)
		return file.Path == entry.Path && file.Client == entry.Client && fault != nil && fault.Level == clientconfig.Fatal
	})
}

// fileFault is the worst fault of the file as a whole, or nil.
func fileFault(file clientconfig.File) *clientconfig.Finding {
	for _, level := range []clientconfig.Level{clientconfig.Fatal, clientconfig.Degraded} {
		for _, finding := range file.Findings {
			if finding.Level == level {
				return &finding
			}
		}
	}
	return nil
}

// CheckFile gives the raw event for the server "(config)" of a file.
func CheckFile(file clientconfig.File) Finding {
	f := Finding{Event: schema.Event{Kind: schema.KindOK, Proxy: file.Proxy, Server: clientconfig.FileServer, Client: file.Client}}
	fault := fileFault(file)
	if fault == nil {
		return f
	}
	f.Event = fault.Event(file.Proxy, clientconfig.FileServer, file.Client)
	return f
}

// Repaired narrows a fresh survey to what healing has changed, and to the
// servers that a repaired file has brought to light since the report.
func (s Survey) Repaired(report Report, repairs []Repair) Survey {
	s.Entries = slices.DeleteFunc(slices.Clone(s.Entries), func(e clientconfig.Entry) bool {
		seen := slices.ContainsFunc(report.Servers, func(s Server) bool { return s.Proxy == e.Proxy && s.Server == e.Name })
		return seen && !slices.ContainsFunc(repairs, func(r Repair) bool {
			return r.Changed() && r.Proxy == e.Proxy && (r.Server == e.Name || r.Server == clientconfig.FileServer)
		})
	})
	return s
}
