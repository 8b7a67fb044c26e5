package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

// ErrUnsupported means that the entry's client has no such setting.
var ErrUnsupported = errors.New("the client has no such setting")

// Change is one edit of an entry. Values are written as given, so build them
// from the Entry's own fields, and never from Launch, whose variables are expanded.
type Change func(Entry, *document.Editor)

// Edit applies changes to the entry within content, which is its file's. All
// other bytes stay as they are, and so does the encoding.
func (e Entry) Edit(content []byte, changes ...Change) ([]byte, error) {
	if e.source == nil {
		return nil, errors.New("there is no entry to edit")
	}
	editor := document.Edit(content, e.source.client.format)
	for _, change := range changes {
		change(e, editor)
	}
	edited, err := editor.Bytes()
	if err != nil {
		return nil, fmt.Errorf("cannot edit %q in %s: %w", e.Name, e.Path, err)
	}
	return edited, nil
}

func (e Entry) unsupported(what string) error {
	return fmt.Errorf("%w: an entry of %s cannot set %s", ErrUnsupported, e.source.client.title, what)
}

// SetCommand sets the server's own command line. A wrapper stays in front of it.
func SetCommand(command string, args []string) Change {
	return func(e Entry, editor *document.Editor) {
		line := append([]string{command}, args...)
		if e.Wrapped != nil {
			line = append(e.wrapperWords(editor), line...)
		}
		SetCommandLine(line[0], line[1:])(e, editor)
	}
}

// wrapperWords are the wrapper's own words, as they are written.
func (e Entry) wrapperWords(editor *document.Editor) []string {
	body := editor.Node(e.layout.body)
	words := body.Get(e.layout.commandKey).Strings()
	if words == nil {
		words = append([]string{body.Get(e.layout.commandKey).Str()}, body.Get("args").Strings()...)
	}
	for i, word := range words {
		if word == "--" {
			return words[:i+1]
		}
	}
	return nil
}

// SetCommandLine sets the whole command line, and so adds or removes a wrapper.
func SetCommandLine(command string, args []string) Change {
	return func(e Entry, editor *document.Editor) {
		body, key := e.layout.body, e.layout.commandKey
		if e.source.client.dialect.commandList {
			editor.Set(body, key, append([]string{command}, args...), "")
			editor.Delete(body, "args")
			return
		}
		editor.Set(body, key, command, "")
		if len(args) > 0 || editor.Node(body.In("args")) != nil {
			editor.Set(body, "args", append([]string{}, args...), key)
		}
	}
}

// DropEmptyArgs removes a list of arguments that holds none.
func DropEmptyArgs(e Entry, editor *document.Editor) {
	if args := editor.Node(e.layout.body.In("args")); args != nil && len(args.Strings()) == 0 {
		editor.Delete(e.layout.body, "args")
	}
}

// SetEnv sets one variable of the server's environment.
func SetEnv(name, value string) Change {
	return func(e Entry, editor *document.Editor) {
		key := e.source.client.dialect.envKey
		if env := e.layout.body.In(key); editor.Node(env).Is(document.Object) {
			written := environment{values: e.Env, foldCase: e.source.env.windows()}
			editor.Set(env, written.spelling(name), value, "")
		} else {
			editor.Set(e.layout.body, key, document.Pairs{{Key: name, Value: value}}, "")
		}
	}
}

// SetURL sets a remote server's address.
func SetURL(address string) Change {
	return func(e Entry, editor *document.Editor) {
		if e.layout.urlKey == "" {
			editor.Fail(e.unsupported("a URL here"))
			return
		}
		key := e.layout.urlKey
		if editor.Node(e.layout.body.In(key)) == nil { // SetTransport has renamed it
			key = e.source.client.dialect.urlKeys[0]
		}
		editor.Set(e.layout.body, key, address, "")
	}
}

// SetTransport makes the client speak probe.HTTP or probe.SSE to a remote server.
func SetTransport(transport string) Change {
	return func(e Entry, editor *document.Editor) {
		d := e.source.client.dialect
		name := d.typeFor(transport)
		switch {
		case name != "" && e.layout.urlKey != "":
			if e.layout.urlKey != d.urlKeys[0] { // a key that implies a transport would overrule the type
				editor.Rename(e.layout.body, e.layout.urlKey, d.urlKeys[0])
			}
			editor.Set(e.layout.body, d.typeKey, name, "")
		case transport != e.Transport && !d.fallsBack:
			editor.Fail(e.unsupported("the transport " + transport))
		}
	}
}

// SetTimeout sets how long the client waits for the server to start.
func SetTimeout(wait time.Duration) Change {
	return func(e Entry, editor *document.Editor) {
		d := e.source.client.dialect
		key := cmp.Or(e.layout.timeoutKey, d.timeoutKey)
		unit := cmp.Or(e.layout.timeoutUnit, d.timeoutUnit)
		switch {
		case key == "":
			editor.Fail(e.unsupported("the wait for a start"))
		case unit == 0:
			editor.Set(e.layout.entry, key, fmt.Sprintf("%.0fs", math.Ceil(wait.Seconds())), "")
		default:
			editor.Set(e.layout.entry, key, int64((wait+unit-1)/unit), "")
		}
	}
}

// SetDir sets the server's working directory.
func SetDir(dir string) Change {
	return func(e Entry, editor *document.Editor) {
		if key := e.source.client.dialect.dirKey; key != "" {
			editor.Set(e.layout.body, key, dir, "")
		} else {
			editor.Fail(e.unsupported("a working directory"))
		}
	}
}
