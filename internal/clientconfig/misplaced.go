package clientconfig

import (
	"slices"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

func isServersKey(key string) bool {
	return slices.ContainsFunc(clients, func(c *client) bool { return squash(c.serversKey) == squash(key) }) || squash(key) == "mcpserver"
}

// looksLikeEntry reports whether n names a command or URL in any client's spelling.
func looksLikeEntry(n *document.Node) bool {
	return slices.ContainsFunc(n.Members(), func(member *document.Node) bool {
		role := roleOf(member.Key)
		return (role == roleCommand || role == roleURL) && (!member.Is(document.Object) || member.Get("path") != nil)
	})
}

func holdsEntries(n *document.Node) bool {
	return n != nil && slices.ContainsFunc(n.Items, looksLikeEntry)
}

// mainGroup finds the servers, also where they stand under a key that the client does not read.
func (s *source) mainGroup() group {
	root, key, title := s.doc.Root, s.serversKey, s.client.title
	proper := root.Get(key)
	if inner := nestedServers(proper); inner != nil {
		s.faultOfFile(Fatal, inner.KeyAt.Start, "%q is one level too many: %s wants the servers directly under %q", inner.Key, title, key).
			mendedBy(func(e *document.Editor) { e.Hoist(document.At(key), inner.Key) })
		if len(proper.Items) == 1 {
			return s.group(key, inner.Key)
		}
	}
	for _, other := range root.Members() {
		if other == proper || !isServersKey(other.Key) || !holdsEntries(other) && nestedServers(other) == nil {
			continue
		}
		if proper == nil || len(proper.Items) == 0 {
			s.faultOfFile(Fatal, other.KeyAt.Start, "%s reads servers from %q, not from %q, and so loads none", title, key, other.Key).
				mendedBy(func(e *document.Editor) {
					e.Delete(document.At(), key)
					e.Rename(document.At(), other.Key, key)
				})
			if inner := nestedServers(other); inner != nil {
				return s.group(other.Key, inner.Key)
			}
			return s.group(other.Key)
		}
		if slices.ContainsFunc(other.Members(), func(entry *document.Node) bool { return proper.Get(entry.Key) == nil }) {
			s.faultOfFile(Degraded, other.KeyAt.Start, "%s ignores the servers under %q; move them under %q", title, other.Key, key)
		}
	}
	return s.unwrappedGroup(proper)
}

// unwrappedGroup looks for servers at the top level of the file.
func (s *source) unwrappedGroup(proper *document.Node) group {
	root, key := s.doc.Root, s.serversKey
	bare := proper == nil && holdsEntries(root) && !slices.ContainsFunc(root.Items, func(n *document.Node) bool { return !looksLikeEntry(n) })
	// Settings such as a status line or a formatter have a command too.
	stray := slices.IndexFunc(root.Items, func(n *document.Node) bool { return looksLikeEntry(n) && n.Get("args") != nil })
	switch {
	case bare && s.plugin != "":
		return s.group()
	case bare:
		s.faultOfFile(Fatal, root.Items[0].KeyAt.Start, "the servers stand at the top level, and %s reads them only inside %q", s.client.title, key).
			mendedBy(func(e *document.Editor) { e.Nest(document.At(), key) })
		return s.group()
	case proper == nil && root.Get("command") != nil && root.Get("args") != nil:
		s.faultOfFile(Fatal, root.Start, "the file holds one bare entry; give it a name, inside %q", key)
	case stray >= 0:
		s.faultOfFile(Degraded, root.Items[stray].KeyAt.Start, "%q looks like a server, and %s ignores it outside %q", root.Items[stray].Key, s.client.title, key)
	}
	return s.group(key)
}

func nestedServers(n *document.Node) *document.Node {
	for _, member := range n.Members() {
		if isServersKey(member.Key) && !looksLikeEntry(member) && holdsEntries(member) {
			return member
		}
	}
	return nil
}
