package clientconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

// loader reads each file once for one call, since clients consult the same settings for every entry.
type loader struct {
	env  Env
	docs map[string]*document.Document
}

func newLoader(env Env) *loader {
	return &loader{env: env, docs: map[string]*document.Document{}}
}

func (l *loader) open(path string, format document.Format) (*document.Document, error) {
	if doc := l.docs[path]; doc != nil {
		return doc, nil
	}
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	l.docs[path] = document.Parse(content, format)
	return l.docs[path], nil
}

// settings is the content of a file that the client consults; nil if it cannot be read.
func (l *loader) settings(path string, format document.Format) *document.Node {
	doc, err := l.open(path, format)
	if err != nil || l.env.Home == "" {
		return nil
	}
	return doc.Root
}

func selectClients(name string) ([]*client, error) {
	if name == "" {
		return clients, nil
	}
	c, err := clientNamed(name)
	return []*client{c}, err
}

// Searched lists the paths at which Discover looks for servers.
func Searched(env Env, client string) []string {
	selected, err := selectClients(client)
	if err != nil {
		return nil
	}
	var paths []string
	for _, c := range selected {
		for _, p := range newLoader(env).placesOf(c) {
			if p.serversBelong == "" && (client != "" || !p.borrowed) && (p.project == "" || p.project == env.WorkDir) {
				paths = append(paths, p.path)
			}
		}
	}
	return paths
}

// Discover reads the files that one client, or with "" every client, would read
// in env.WorkDir. It leaves out those that have neither entries nor findings.
// A file that cannot be read is a finding, not an error.
func Discover(env Env, client string) ([]File, error) {
	selected, err := selectClients(client)
	if err != nil {
		return nil, err
	}
	l := newLoader(env)
	var all []File
	for _, c := range selected {
		var files []File
		for _, p := range l.placesOf(c) {
			if p.borrowed && client == "" {
				continue
			}
			if file := l.discover(c, p); len(file.Entries) > 0 || len(file.Findings) > 0 {
				files = append(files, file)
			}
		}
		markShadowed(files)
		all = append(all, files...)
	}
	return all, nil
}

func (l *loader) discover(c *client, p place) File {
	doc, err := l.open(p.path, c.format)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return File{}
	case err != nil:
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		finding := Finding{Code: codeParse, Level: Fatal, Path: p.path, Text: "the file cannot be read: " + err.Error()}
		return File{Path: p.path, Client: c.id, Proxy: p.proxy(l.env, c), Findings: []Finding{finding}}
	}
	file := l.read(c, p, doc)
	if others := file.source.otherProjects(); len(others) > 0 {
		text := fmt.Sprintf("it also holds servers of other projects, such as %s; run mcpx in their folder, or name this file with --config", others[0])
		file.Findings = append(file.Findings, Finding{Level: Info, Path: p.path, Text: text})
		file.Proxy = p.proxy(l.env, c)
	}
	return file
}

func (s *source) otherProjects() []string {
	if s.client.otherProjects == nil {
		return nil
	}
	return s.client.otherProjects(s)
}

// readWhole adds the servers of other projects, each as the client sees it in its folder.
func (l *loader) readWhole(c *client, p place) File {
	file := l.read(c, p, l.docs[p.path])
	for _, folder := range file.source.otherProjects() {
		there := &loader{env: l.env, docs: l.docs}
		there.env.WorkDir = folder
		for _, entry := range there.read(c, p, l.docs[p.path]).Entries {
			if entry.Project == folder {
				file.Entries = append(file.Entries, entry)
			}
		}
		file.source.projects = append(file.source.projects, folder)
	}
	return file
}

var strength = []Scope{ScopeManaged, ScopeLocal, ScopeProject, ScopeUser}

// markShadowed disables the entries for which a stronger scope, or a nearer
// project file, has one of the same name that the client is known to use.
func markShadowed(files []File) {
	var entries []*Entry
	for _, file := range files {
		for i := range file.Entries {
			entries = append(entries, &file.Entries[i])
		}
	}
	slices.SortStableFunc(entries, func(a, b *Entry) int { return slices.Index(strength, a.Scope) - slices.Index(strength, b.Scope) })
	winners := map[string]*Entry{}
	for _, entry := range entries {
		winner := winners[entry.Name]
		_, refused := entry.Fatal()
		switch {
		case entry.Disabled != "":
		case winner == nil && !entry.NeedsApproval:
			winners[entry.Name] = entry
		case winner != nil && !refused && (winner.Scope != entry.Scope || winner.Project != entry.Project):
			entry.Disabled = shadowedBy(winner.Scope, winner.Path)
		}
	}
}

func shadowedBy(scope Scope, path string) string {
	return fmt.Sprintf("shadowed by the %s entry of the same name in %s", scope, path)
}

// Load reads one file. If client is "", the path tells the client, or else the content does.
func Load(env Env, path, client string) (File, error) {
	path = env.absolute(path)
	content, err := readFile(path)
	if err != nil {
		return File{}, fmt.Errorf("cannot read the config: %w", err)
	}
	return Parse(env, path, client, content)
}

// Parse is Load for content that may not be on disk yet.
func Parse(env Env, path, client string, content []byte) (File, error) {
	path = env.absolute(path)
	candidates, err := selectClients(client)
	if err != nil {
		return File{}, err
	}
	l := newLoader(env)
	c, p := l.identify(path, candidates)
	if c == nil {
		p = place{path: path, scope: ScopeProject, project: filepath.Dir(path), variant: filepath.Base(path)}
		if c = candidates[0]; client == "" {
			if c, err = guessClient(path, content); err != nil {
				return File{}, err
			}
		}
	}
	if p.project != "" && !within(env.WorkDir, p.project) {
		l.env.WorkDir = p.project
	}
	l.docs[path] = document.Parse(content, c.format)
	p.path = path
	return l.readWhole(c, p), nil
}

func (e Env) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(e.WorkDir, path)
}
