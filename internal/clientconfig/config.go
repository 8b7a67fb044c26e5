// Package clientconfig finds and reads the MCP config files of AI clients, and
// judges each as its client would: what it accepts, what it expands, and with
// which environment it starts a server. It also edits entries in place.
//
// All that is particular to a client is in its client_*.go file.
package clientconfig

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/wrapline"
	"github.com/mcpx-diag/mcpx/schema"
)

// FileServer is the server that the faults of a whole file belong to.
const FileServer = "(config)"

// Scope says whose file an entry is in.
type Scope string

// The scopes. Only a project's file can come from someone else's repository.
const (
	ScopeManaged Scope = "managed"
	ScopeLocal   Scope = "local" // the user's own, for one project
	ScopeProject Scope = "project"
	ScopeUser    Scope = "user"
	ScopePlugin  Scope = "plugin"
)

// File is one config file, with as many of its entries as could be read.
type File struct {
	Path, Client string
	// Proxy is the proxy of the file's FileServer.
	Proxy    string
	Findings []Finding
	Entries  []Entry

	source *source
}

// Entry finds an entry by name: the one that the client uses, if there are two.
func (f File) Entry(name string) (Entry, bool) {
	for _, entry := range f.Entries {
		if entry.Name == name {
			return entry, true
		}
	}
	return Entry{}, false
}

// Entry is one server in a config file.
type Entry struct {
	Name, Proxy, Client string
	Path                string
	Line                int
	Scope               Scope
	// Project is the folder that the entry applies in; empty if it applies everywhere.
	Project string

	// Transport is probe.Stdio, HTTP or SSE; empty if the entry does not tell.
	Transport string
	// Command, Args, Env, Dir, URL and Headers are as written, with nothing
	// expanded. Command and Args are those inside 'mcpx wrap', if that is used.
	Command string
	Args    []string
	Env     map[string]string
	Dir     string
	URL     string
	Headers map[string]string
	Wrapped *wrapline.Line
	// Timeout is how long the client waits for a start; 0 if that is unknown.
	Timeout time.Duration
	// ShellPrefix is the program through which the client starts the command.
	ShellPrefix string

	// Disabled says why the client does not start the entry; empty if it does.
	Disabled string
	// NeedsApproval is true for a project's entry that the user is not known to have approved in the client.
	NeedsApproval bool
	// NotChecked lists what only the client knows. A probe without it would raise a false alarm.
	NotChecked []string
	Findings   []Finding
	// Suspects are common slips that a working server may have too, and so are only worth showing once it fails.
	Suspects []Finding
	// Secrets are values to remove from whatever the server says.
	Secrets []string

	source    *source
	layout    layout
	indirect  map[string]any // settings that shape the launch from afar, such as envFile
	target    probe.Target
	asWritten []string // the expanded command line, wrapper included
	variables []Variable
}

// layout is where an entry's settings stand in its file.
type layout struct {
	// body holds the command or URL. It is the entry itself in all but two dialects.
	entry, body        document.Locator
	commandKey, urlKey string
	// timeoutKey and timeoutUnit are set if the entry uses others than its dialect does.
	timeoutKey  string
	timeoutUnit time.Duration
}

// Variable is all that may be shown of a value under env or headers.
type Variable struct {
	// Kind is "env" or "header".
	Kind, Name string
	Set        bool
}

// Variables lists the entry's environment variables and headers.
func (e Entry) Variables() []Variable { return slices.Clone(e.variables) }

// Launch is the server as its client would open it, but directly: with no shell
// prefix, and of a wrapped entry the command inside.
func (e Entry) Launch() probe.Target {
	target := e.target
	target.Args, target.Env, target.Headers = slices.Clone(target.Args), slices.Clone(target.Env), maps.Clone(target.Headers)
	target.Timeout, target.Secrets = e.Timeout, e.Secrets
	return target
}

// LaunchAsWritten is Launch with 'mcpx wrap' left in place.
func (e Entry) LaunchAsWritten() probe.Target {
	target := e.Launch()
	if len(e.asWritten) > 0 {
		target.Command, target.Args = e.asWritten[0], slices.Clone(e.asWritten[1:])
	}
	return target
}

// LaunchThroughPrefix is Launch by way of ShellPrefix, which gets the whole
// command line as one shell-quoted argument. It reports whether there is a prefix.
func (e Entry) LaunchThroughPrefix() (probe.Target, bool) {
	target := e.Launch()
	if e.ShellPrefix == "" {
		return target, false
	}
	line := shellJoin(append([]string{target.Command}, target.Args...))
	prefix := []string{e.ShellPrefix}
	if words := splitWords(e.ShellPrefix); len(words) > 1 && !exists(e.ShellPrefix) {
		prefix = words
	}
	target.Command, target.Args = prefix[0], append(prefix[1:], line)
	return target, true
}

// Fingerprint changes when the entry is changed in what it starts or reaches,
// and not with the file's layout or the values of variables.
func (e Entry) Fingerprint() string {
	wrapper := ""
	if e.Wrapped != nil {
		wrapper = e.Wrapped.Binary
	}
	// Marshal cannot fail on these types, and sorts the keys of maps.
	content, _ := json.Marshal([]any{e.Transport, wrapper, e.Command, e.Args, e.Env, e.Dir, e.URL, e.Headers, e.indirect})
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Expand replaces variables in text as the entry's client would.
func (e Entry) Expand(text string) string {
	if e.source == nil {
		return text
	}
	return e.source.expand(text).text
}

// HomeVariable is how the entry's client spells the home folder; empty if it cannot.
func (e Entry) HomeVariable() string {
	if e.source == nil {
		return ""
	}
	name := "HOME"
	if e.source.env.windows() {
		name = "USERPROFILE"
	}
	spelling := e.source.client.variables.spelling(name)
	spelling = cmp.Or(e.source.client.variables.home, spelling)
	if e.Expand(spelling) != e.source.env.Home {
		return ""
	}
	return spelling
}

// Fatal is the first finding that makes a probe pointless.
func (e Entry) Fatal() (Finding, bool) { return firstFatal(e.Findings) }

// Fatal is the first finding that keeps the client from loading the file.
func (f File) Fatal() (Finding, bool) { return firstFatal(f.Findings) }

// Explain finds the mistake in the entry that accounts for a probe that failed with code.
func (e Entry) Explain(code schema.Code) (Finding, bool) {
	for _, finding := range e.Findings {
		if finding.Code == code && finding.explains != nil || slices.Contains(finding.explains, code) {
			finding.Level = Fatal
			return finding, true
		}
	}
	return Finding{}, false
}
