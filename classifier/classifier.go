// Package classifier names the root cause of an MCP server's failure.
//
// A verdict is a pure function of the event and the rules: no clock, file or
// network takes part, so a replay agrees with the first run. The rules are
// data, in the files under rules/; docs/rules.md describes their format.
// A small model of words, words.model, gives a second opinion on them.
package classifier

import (
	"embed"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/mcpx-diag/mcpx/classifier/internal/phrase"
	"github.com/mcpx-diag/mcpx/internal/textfile"
	"github.com/mcpx-diag/mcpx/schema"
)

// A Classifier gives verdicts by a fixed set of rules. It is safe for concurrent use.
type Classifier struct {
	// ruleSet compiles the rules on first use, so that a process in which nothing fails never pays for them.
	ruleSet func() *ruleSet
}

// ruleSet is rules compiled into one index, whose tags are positions in rules.
type ruleSet struct {
	rules []*rule
	index *phrase.Index
	// These tell a line's log level; see the sets of those names.
	relay, warning, trouble, gaveUp phrase.Pattern
	// quoting marks a line in which a client quotes output that it could not read.
	quoting phrase.Pattern
	// surmise starts the part of a line in which a program guesses at causes.
	surmise phrase.Pattern
}

//go:embed rules/*.rules
var builtinFiles embed.FS

var builtin = &Classifier{ruleSet: sync.OnceValue(func() *ruleSet {
	set, err := compile(builtinSources())
	if err != nil {
		panic(err) // the files are part of the program, and its tests load them
	}
	return set
})}

// Default is the classifier with the built-in rules.
func Default() *Classifier { return builtin }

// Load gives a classifier with the built-in rules and those of ruleFiles. It
// runs the files' examples. An error names the file and line of each mistake.
func Load(ruleFiles ...string) (*Classifier, error) {
	if len(ruleFiles) == 0 {
		return builtin, nil
	}
	sources := builtinSources()
	for _, path := range ruleFiles {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the rules: %w", err)
		}
		content, _ = textfile.Decode(content)
		sources = append(sources, source{name: path, text: lineEnds.Replace(string(content)), withExamples: true, ofTeam: true})
	}
	set, err := compile(sources)
	if err != nil {
		return nil, err
	}
	loaded := &Classifier{ruleSet: func() *ruleSet { return set }}
	if err := loaded.checkExamples(); err != nil {
		return nil, err
	}
	return loaded, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// builtinSources come in the order of their names, which puts the shared sets of common.rules first.
func builtinSources() []source {
	entries, _ := builtinFiles.ReadDir("rules") // embedded files cannot fail to open
	sources := make([]source, len(entries))
	for i, entry := range entries {
		content, _ := builtinFiles.ReadFile("rules/" + entry.Name())
		sources[i] = source{name: entry.Name(), text: string(content)}
	}
	return sources
}

// ClassifierHints say what the caller knows about an error beyond its text.
type ClassifierHints struct { //nolint:revive // the name that users of mcpproxy's diagnostics package know
	// Transport is "stdio", "http", "sse" or "docker".
	Transport string
	ServerID  string
}

// Classify gives err's code by the built-in rules: a pinned code first, then
// typed errors, then text. It gives "" for nil and for harmless output, and
// schema.UnknownUnclassified if nothing matches. The same error sent as an
// event gets the same code.
func Classify(err error, hints ClassifierHints) schema.Code {
	if err == nil {
		return ""
	}
	event := schema.EventFromError(err)
	event.Transport, event.Server = hints.Transport, hints.ServerID
	return builtin.Stamp(event.Sanitized()).Code
}

// DiagnoseHTTPStatus gives the code that a status stands for when nothing else
// is known, and "" for a status that is no known failure.
func DiagnoseHTTPStatus(status int) schema.Code {
	switch status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return "MCPX_HTTP_400"
	case http.StatusUnauthorized:
		return schema.HTTPUnauth
	case http.StatusForbidden:
		return schema.HTTPForbidden
	case http.StatusNotFound:
		return schema.HTTPNotFound
	case http.StatusTooManyRequests:
		return "MCPX_HTTP_429"
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return "MCPX_HTTP_REDIRECT"
	case http.StatusMethodNotAllowed:
		return "MCPX_PROTOCOL_TRANSPORT_MISMATCH"
	case http.StatusNotAcceptable, http.StatusUnsupportedMediaType:
		return "MCPX_PROTOCOL_HEADERS_REJECTED"
	case http.StatusProxyAuthRequired:
		return schema.NetworkProxyMisconfig
	case http.StatusRequestTimeout:
		return "MCPX_HTTP_TIMEOUT"
	case http.StatusRequestEntityTooLarge:
		return "MCPX_PROTOCOL_LIMIT_EXCEEDED"
	case http.StatusMisdirectedRequest:
		return "MCPX_HTTP_HOST_REJECTED"
	}
	if status >= 500 && status <= 599 {
		return schema.HTTPServerErr
	}
	return ""
}
