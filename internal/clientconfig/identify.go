package clientconfig

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

// identify finds the client and place that a path stands for: a user's file, a
// project's, or a copy that has kept a telling name.
func (l *loader) identify(path string, candidates []*client) (*client, place) {
	for _, c := range candidates {
		for _, p := range l.placesOf(c) {
			if p.project == "" && samePath(p.path, path) {
				return c, p
			}
		}
	}
	for _, c := range candidates {
		for i, p := range c.projectPlaces {
			if folder, ok := cutPath(path, p.path); ok && (!p.borrowed || len(candidates) == 1) {
				return c, projectPlaces(c, folder)[i]
			}
		}
	}
	for _, c := range candidates {
		for _, ending := range c.paths {
			if folder, ok := cutPath(path, ending); ok {
				p := place{path: path, scope: ScopeProject, project: folder}
				if len(c.projectPlaces) > 0 {
					p.variant = filepath.Base(path)
				}
				return c, p
			}
		}
	}
	return nil, place{}
}

// cutPath removes whole last elements from path.
func cutPath(path, ending string) (folder string, ok bool) {
	folder, ok = strings.CutSuffix(filepath.ToSlash(path), "/"+ending)
	return filepath.Clean(filepath.FromSlash(folder + "/")), ok
}

// guessClient picks the client that has the fewest objections to a file.
func guessClient(path string, content []byte) (*client, error) {
	format := document.JSON
	if strings.EqualFold(filepath.Ext(path), ".toml") || strings.Contains(string(content), "[mcp_servers") {
		format = document.TOML
	}
	doc := document.Parse(content, format)
	var fitting []*client
	for _, c := range clients {
		servers := doc.Root.Get(c.serversKey)
		if c.format == format && (format == document.TOML || servers != nil && servers.Is(document.Array) == c.listed) {
			fitting = append(fitting, c)
		}
	}
	// The entries decide among the clients that share a key. The syntax does not:
	// a trailing comma is no sign that a file is meant for a lenient client.
	var best *client
	fewest := 0
	for _, c := range fitting {
		objections := 0
		for _, entry := range newLoader(Env{}).read(c, place{path: path}, doc).Entries {
			if slices.ContainsFunc(entry.Findings, func(f Finding) bool { return f.Code == codeInvalid && f.Level == Fatal }) {
				objections++
			}
		}
		// Of two that accept a bare URL, the one that tries both transports raises no false alarm.
		safer := best != nil && !best.dialect.fallsBack && c.dialect.fallsBack && hasBareURL(doc.Root.Get(c.serversKey))
		if best == nil || objections < fewest || objections == fewest && safer {
			best, fewest = c, objections
		}
	}
	switch {
	case best != nil:
		return best, nil
	case slices.ContainsFunc(doc.Flaws, func(f document.Flaw) bool { return f.Kind != document.Comment }), holdsEntries(doc.Root):
		return clients[0], nil // broken for any client, and worth a report of where
	}
	return nil, fmt.Errorf("neither the name nor the content of %s tells which client reads it; name one with --client (%s)", path, strings.Join(Clients(), ", "))
}

func hasBareURL(servers *document.Node) bool {
	return slices.ContainsFunc(servers.Members(), func(entry *document.Node) bool { return entry.Get("url") != nil && entry.Get("type") == nil })
}
