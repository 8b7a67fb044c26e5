package clientconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/wrapline"
	"github.com/mcpx-diag/mcpx/schema"
)

// entryReader turns one entry's node into an Entry, in its client's dialect.
type entryReader struct {
	*source
	entry   Entry
	dialect dialect
	// key is where the entry's name stands; body is the node at layout.body.
	key, node, body *document.Node
	// words are the command and its arguments, less any wrapper.
	words []*document.Node
	url   *document.Node
	// child is the environment that the server gets.
	child environment
	// expanded are the values of secret-looking variables that were put into the entry.
	expanded []string
	// foreign are the settings that stand under another client's key.
	foreign map[role]*document.Node
}

func (s *source) newEntryReader(g group, n named, proxy string) *entryReader {
	r := &entryReader{source: s, dialect: s.client.dialect, node: n.node, body: n.node, key: keyOf(n.node), foreign: map[role]*document.Node{}}
	r.entry = Entry{
		Name: n.name, Proxy: proxy, Client: s.client.id, Path: s.path, Line: s.line(r.key),
		Scope: g.scope, Project: g.project, NeedsApproval: g.scope == ScopeProject, Timeout: r.dialect.timeout,
		source: s, layout: layout{entry: n.at, body: n.at, commandKey: "command"}, indirect: map[string]any{},
	}
	return r
}

// keyOf is a stand-in that makes a finding point at a member's key, not its value.
func keyOf(member *document.Node) *document.Node {
	if member.KeyAt.End == 0 {
		return member
	}
	return &document.Node{Span: member.KeyAt}
}

func (r *entryReader) note(code schema.Code, level Level, at *document.Node, format string, args ...any) *Finding {
	r.entry.Findings = append(r.entry.Findings, r.finding(Finding{Code: code, Level: level}, cmp.Or(at, r.key).Start, format, args...))
	return &r.entry.Findings[len(r.entry.Findings)-1]
}

// refuse notes that the client does not accept the entry.
func (r *entryReader) refuse(at *document.Node, format string, args ...any) *Finding {
	return r.note(codeInvalid, Fatal, at, format, args...)
}

func (r *entryReader) cannotKnow(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(r.entry.NotChecked, reason) {
		r.entry.NotChecked = append(r.entry.NotChecked, reason)
	}
}

func (r *entryReader) disable(format string, args ...any) {
	r.entry.Disabled = cmp.Or(r.entry.Disabled, fmt.Sprintf(format, args...))
}

// get is a setting of the entry; null counts as absent.
func (r *entryReader) get(key string) *document.Node {
	if n := cmp.Or(r.body.Get(key), r.node.Get(key)); key != "" && !n.Is(document.Null) {
		return n
	}
	return nil
}

// descend makes a member of the entry the holder of its command or URL.
func (r *entryReader) descend(key string) {
	r.body, r.entry.layout.body = r.node.Get(key), r.entry.layout.entry.In(key)
}

func (r *entryReader) read() Entry {
	switch {
	case r.node.Broken:
		r.cannotKnow("a syntax error lies within this entry")
	case !r.node.Is(document.Object):
		r.refuse(r.node, "the entry is %s, and must be an object", r.node.Kind)
	default:
		r.readSettings()
	}
	sortFindings(r.entry.Findings)
	return r.entry
}

func (r *entryReader) readSettings() {
	if r.client.reshape != nil {
		r.client.reshape(r)
	}
	r.checkSpelling()
	r.readSwitch()
	r.readTimeout()
	r.readCommand()
	r.entry.Env = r.readMap(r.dialect.envKey)
	r.entry.Headers = r.readMap(r.dialect.headersKey)
	r.entry.Dir = r.readString(r.dialect.dirKey).Str()
	r.readTransport()
	r.checkForeignKeys()
	r.prepareLaunch()
	if r.client.finish != nil {
		r.client.finish(r)
	}
	r.entry.target.Env = r.child.list()
	r.collectSecrets()
}

// checkSpelling finds text that is valid, and yet not read as it was meant.
func (r *entryReader) checkSpelling() {
	r.node.Walk(func(n *document.Node) {
		if r.doc.NotUTF8(n) {
			r.note(codeParse, Degraded, n, "this text is not UTF-8, so %s misreads its accented letters; save the file as UTF-8", r.client.title).
				explaining(vagueFailures, pathFailures, []schema.Code{schema.STDIOSpawnENOENT})
		}
		for _, flaw := range r.doc.Flaws {
			if flaw.Kind == document.LostBackslash && n.Is(document.String) && n.Start <= flaw.Offset && flaw.Offset < n.End {
				r.note(codeParse, Fatal, &document.Node{Span: document.Span{Start: flaw.Offset}}, "%s", flaw.Text)
			}
		}
		for _, member := range n.Items {
			if n.Is(document.Object) && n.Get(member.Key) != member {
				r.note(codeInvalid, Degraded, keyOf(n.Get(member.Key)), "%q is a duplicate key; its value on line %d is ignored", member.Key, r.line(member))
			}
		}
	})
}

func (r *entryReader) readSwitch() {
	for _, key := range []string{"disabled", "enabled", "isActive"} {
		n := r.get(key)
		switch {
		case n != nil && key == r.dialect.offKey && !n.Is(document.Bool):
			r.refuse(n, "%q is %s, and must be true or false", key, n.Kind)
		case !n.Equals(key == "disabled"):
		case key == r.dialect.offKey:
			r.disable("switched off with %q", key)
		default:
			// Starting what its owner has marked as off would be the worse error.
			r.disable("marked as off with %q, a key that %s may ignore", key, r.client.title)
		}
	}
}

func (r *entryReader) readTimeout() {
	n := r.get(r.dialect.timeoutKey)
	if n == nil {
		return
	}
	wait, err := time.ParseDuration(n.Text)
	if r.dialect.timeoutUnit != 0 {
		var count float64
		count, err = strconv.ParseFloat(strings.ReplaceAll(n.Text, "_", ""), 64)
		wait = time.Duration(min(count*float64(r.dialect.timeoutUnit), float64(1000*time.Hour)))
	}
	if err != nil || wait < 0 {
		r.note(codeInvalid, Degraded, n, "%q is not a length of time that %s can read", n.Key, r.client.title)
	} else if wait > 0 {
		r.entry.Timeout = wait
	}
}

func (r *entryReader) readString(key string) *document.Node {
	n := r.get(key)
	if n != nil && !n.Is(document.String) {
		r.refuse(n, "%q is %s, and must be a string", key, n.Kind)
		return nil
	}
	return n
}

func isScalar(n *document.Node) bool {
	return n.Is(document.String) || n.Is(document.Number) || n.Is(document.Bool)
}

func (r *entryReader) readMap(key string) map[string]string {
	n := r.get(key)
	if n != nil && !n.Is(document.Object) {
		r.refuse(n, "%q is %s, and must be an object of names and values", key, n.Kind)
	}
	var values map[string]string
	body := r.entry.layout.body
	for _, member := range n.Members() {
		switch {
		case member.Is(document.Null) && r.dialect.scalars:
			continue
		case !isScalar(member):
			r.refuse(member, "%q under %q is %s, and must be a string", member.Key, key, member.Kind)
			continue
		case !member.Is(document.String) && !r.dialect.scalars:
			r.refuse(member, "%q under %q is %s, and must be a string; put it in quotes", member.Key, key, member.Kind).
				mendedBy(func(e *document.Editor) { e.Set(body.In(key), member.Key, member.Text, "") })
		}
		if values == nil {
			values = map[string]string{}
		}
		values[member.Key] = member.Text
	}
	return values
}

func (r *entryReader) readCommand() {
	command, args := r.get(r.entry.layout.commandKey), r.get("args")
	if command == nil {
		return
	}
	if r.words = command.Elements(); !command.Is(document.Array) {
		r.words = []*document.Node{command}
	}
	r.words = slices.Concat(r.words, args.Elements())
	if len(r.words) == 0 || strings.TrimSpace(r.words[0].Text) == "" {
		r.refuse(command, "%q is empty, or is no string", command.Key)
		r.words = nil
		return
	}
	var line []string
	for _, word := range r.words {
		line = append(line, word.Text)
	}
	r.checkCommandShape(command, args, line)
	for _, word := range line {
		r.entry.asWritten = append(r.entry.asWritten, r.expand(word).text)
	}
	if wrapped, ok := wrapline.Parse(line[0], line[1:]); ok {
		inner := len(line) - len(wrapped.Args) - 1
		r.entry.Wrapped, r.words, line = &wrapped, r.words[inner:], line[inner:]
	}
	r.entry.Command = line[0]
	if len(line) > 1 {
		r.entry.Args = line[1:]
	}
}

func (r *entryReader) checkCommandShape(command, args *document.Node, line []string) {
	entry := r.entry
	rewrite := func(line ...string) func(*document.Editor) {
		return func(e *document.Editor) { SetCommandLine(line[0], line[1:])(entry, e) }
	}
	wrong := slices.IndexFunc(r.words, func(word *document.Node) bool { return !word.Is(document.String) })
	switch {
	case slices.ContainsFunc(r.words, func(word *document.Node) bool { return !isScalar(word) }):
		r.refuse(r.words[wrong], "part of the command line is %s, and must be a string", r.words[wrong].Kind)
	case args.Is(document.String):
		words := splitWords(args.Text)
		if exists(args.Text) {
			words = []string{args.Text}
		}
		if f := r.refuse(args, `"args" is a string, and must be a list with one string for each argument`); words != nil || args.Text == "" {
			f.mendedBy(rewrite(append(line, words...)...))
		}
	case args != nil && !args.Is(document.Array):
		r.refuse(args, `"args" is %s, and must be a list of strings`, args.Kind)
	case r.dialect.commandList && (args != nil || !command.Is(document.Array)):
		r.refuse(command, `%s wants "command" as one list, with the arguments in it`, r.client.title).mendedBy(rewrite(line...))
	case !r.dialect.commandList && command.Is(document.Array):
		r.refuse(command, `%s wants "command" as a string, and the arguments in "args"`, r.client.title).mendedBy(rewrite(line...))
	case wrong >= 0:
		r.refuse(r.words[wrong], "an argument is %s, and must be a string; put it in quotes", r.words[wrong].Kind).mendedBy(rewrite(line...))
	}
}

func (r *entryReader) isStdio() bool { return r.entry.Transport == probe.Stdio }
