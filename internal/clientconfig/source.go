package clientconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

// source is one file as one client reads it.
type source struct {
	*loader
	place
	client *client
	doc    *document.Document
	// vars is the client's own environment, from which it expands variables.
	vars     environment
	findings []Finding
	// layers are the settings files that bear on the entries, weakest first.
	layers []settingsFile
	// projects are those whose entries were looked for; "" is the user's.
	projects []string
}

// group is an object or list of entries.
type group struct {
	at      document.Locator
	node    *document.Node
	scope   Scope
	project string
	variant string
}

func (l *loader) read(c *client, p place, doc *document.Document) File {
	p.serversKey = cmp.Or(p.serversKey, c.serversKey)
	s := &source{loader: l, place: p, client: c, doc: doc, vars: l.env.environment(), projects: []string{p.project}}
	s.checkSyntax()
	if c.prepare != nil {
		c.prepare(s)
	}
	file := File{Path: p.path, Client: c.id, source: s}
	for _, g := range s.groups() {
		file.Entries = append(file.Entries, s.readGroup(g)...)
	}
	if c.allOrNothing {
		s.checkAllValid(file.Entries)
	}
	sortFindings(s.findings)
	file.Findings = s.findings
	if len(file.Entries) > 0 || len(file.Findings) > 0 || p.serversBelong == "" && doc.Root.Get(p.serversKey) != nil {
		file.Proxy = p.proxy(l.env, c)
	} else {
		// Naming a project claims its name, which a file without servers should not do.
		unnoted := l.env
		unnoted.Data = ""
		file.Proxy = p.proxy(unnoted, c)
	}
	return file
}

func sortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Level, a.Level) })
}

func (s *source) finding(f Finding, offset int, format string, args ...any) Finding {
	f.Path, f.Text = s.path, fmt.Sprintf(format, args...)
	f.Line, f.Column = s.doc.Position(offset)
	return f
}

// faultOfFile notes a mistake in the file's structure.
func (s *source) faultOfFile(level Level, offset int, format string, args ...any) *Finding {
	s.findings = append(s.findings, s.finding(Finding{Code: codeInvalid, Level: level}, offset, format, args...))
	return &s.findings[len(s.findings)-1]
}

// refused are the flaws that keep the client from reading the file.
func (s *source) refused() document.FlawKind {
	return ^(s.client.tolerates | document.LostBackslash)
}

const maxSyntaxFindings = 10

func (s *source) checkSyntax() {
	said := map[string]int{}
	for _, flaw := range s.doc.Flaws {
		if flaw.Kind&s.refused() == 0 || flaw.Kind == document.Empty && s.serversBelong != "" {
			continue
		}
		// A file typed in a word processor has the same flaw in every string.
		if said[flaw.Text]++; said[flaw.Text] <= 3 && len(s.findings) < maxSyntaxFindings {
			s.findings = append(s.findings, s.finding(Finding{Code: codeParse, Level: Fatal}, flaw.Offset, "%s cannot read this file: %s", s.client.title, flaw.Text))
		}
	}
}

// whole reports whether an entry that was not found is truly not there.
func (s *source) whole() bool {
	return !slices.ContainsFunc(s.doc.Flaws, func(f document.Flaw) bool { return !f.Sure && f.Kind&s.refused() != 0 })
}

func (s *source) group(keys ...string) group {
	return group{at: document.At(keys...), node: s.doc.Root.Get(keys...), scope: s.scope, project: s.project, variant: s.variant}
}

func (s *source) groups() []group {
	root := s.doc.Root
	switch {
	case root == nil:
		return nil
	case !root.Is(document.Object):
		s.faultOfFile(Fatal, root.Start, "the file holds %s, and %s wants an object with the key %q", root.Kind, s.client.title, s.serversKey)
		return nil
	case s.serversBelong != "":
		if servers := root.Get(s.serversKey); holdsEntries(servers) {
			s.faultOfFile(Degraded, servers.KeyAt.Start, "%s ignores servers in this file; move them to %s", s.client.title, s.serversBelong)
		}
		return nil
	}
	var groups []group
	if s.client.moreEntries != nil {
		groups = s.client.moreEntries(s)
	}
	main := s.mainGroup()
	for _, earlier := range root.Items {
		if earlier.Key == s.serversKey && earlier != root.Get(s.serversKey) && len(earlier.Items) > 0 {
			s.faultOfFile(Degraded, root.Get(s.serversKey).KeyAt.Start, "%q is a duplicate key, so the servers under the first one (line %d) are ignored; merge the two", s.serversKey, s.line(earlier))
		}
	}
	groups = append(groups, main)
	for _, pasted := range s.doc.Extra {
		servers := pasted.Get(s.serversKey)
		if servers != nil {
			servers.Items = slices.DeleteFunc(servers.Items, func(entry *document.Node) bool { return main.node.Get(entry.Key) != nil })
		}
		groups = append(groups, group{at: func(*document.Node) *document.Node { return nil }, node: servers, scope: s.scope, project: s.project, variant: s.variant})
	}
	return groups
}

func (s *source) line(n *document.Node) int {
	line, _ := s.doc.Position(max(n.KeyAt.Start, n.Start))
	return line
}

// named is an entry's node with its name, which in a list is one of its members.
type named struct {
	name string
	node *document.Node
	at   document.Locator
}

func (s *source) namedEntries(g group) (entries []named) {
	switch {
	case g.node == nil || g.node.Is(document.Null):
		return nil
	case !g.node.Is(document.Array) && !g.node.Is(document.Object):
		s.faultOfFile(Fatal, g.node.Start, "%q holds %s instead of servers", g.node.Key, g.node.Kind)
	case g.node.Is(document.Array) && !s.client.listed:
		s.faultOfFile(Fatal, g.node.Start, "%q is a list, and %s wants one entry for each server, under its name", g.node.Key, s.client.title)
	case g.node.Is(document.Object) && s.client.listed:
		s.faultOfFile(Fatal, g.node.Start, `%q is an object, and %s wants a list of entries that each have a "name"`, g.node.Key, s.client.title)
	}
	nested := nestedServers(g.node)
	for i, node := range g.node.Items {
		entry := named{name: node.Key, node: node, at: g.at.In(node.Key)}
		if g.node.Is(document.Array) {
			entry.name = node.Get("name").Str()
			entry.at = func(root *document.Node) *document.Node {
				if elements := g.at(root).Elements(); i < len(elements) && elements[i].Get("name").Str() == entry.name {
					return elements[i]
				}
				return nil
			}
		}
		switch {
		case node == nested:
		case strings.TrimSpace(entry.name) == "" || len(entry.name) > maxNameBytes || entry.name == FileServer:
			s.faultOfFile(Degraded, node.Start, "this entry has no usable name")
		default:
			entry.name = strings.ToValidUTF8(entry.name, "\uFFFD")
			entries = append(entries, entry)
		}
	}
	return entries
}

const maxNameBytes = 400

func (s *source) readGroup(g group) (entries []Entry) {
	all := s.namedEntries(g)
	if len(all) == 0 {
		return nil
	}
	proxy := place{project: g.project, variant: g.variant}.proxy(s.env, s.client)
	first, last := map[string]*document.Node{}, map[string]*document.Node{}
	for _, n := range all {
		first[n.name], last[n.name] = cmp.Or(first[n.name], n.node), n.node
	}
	for _, n := range all {
		if last[n.name] != n.node {
			continue
		}
		r := s.newEntryReader(g, n, proxy)
		if first[n.name] != n.node {
			r.note(codeInvalid, Degraded, r.key, "%q is a duplicate name: %s uses this entry and ignores the one on line %d", n.name, s.client.title, s.line(first[n.name]))
		}
		entries = append(entries, r.read())
	}
	return entries
}

const refusesAll = "; the client refuses the whole file for this"

func (s *source) checkAllValid(entries []Entry) {
	for _, entry := range entries {
		if f, ok := entry.Fatal(); ok && f.Code == codeInvalid {
			f.Text = fmt.Sprintf("in the entry %q, %s%s", entry.Name, f.Text, refusesAll)
			s.findings = append(s.findings, f)
		}
	}
}
