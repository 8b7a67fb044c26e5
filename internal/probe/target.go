// Package probe opens an MCP server as a client would, and reports what
// happened as a raw event. It speaks stdio, Streamable HTTP and legacy SSE.
//
// It is written by hand because the SDKs hide what a diagnosis needs: they
// stop at the first stray line on stdout, look commands up in the wrong PATH,
// and flatten statuses and exit codes into text.
package probe

import (
	"encoding/json"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// The transports.
const (
	Stdio = "stdio"
	HTTP  = "http"
	SSE   = "sse"
)

// DefaultTimeout applies where a Target names none.
const DefaultTimeout = 10 * time.Second

// Target is a server as its client would open it, with all variables expanded.
type Target struct {
	// Transport is Stdio, HTTP or SSE. If empty, a URL means HTTP.
	Transport string

	Command string
	Args    []string
	// Env is the child's whole environment; nil means this process's. For a
	// remote server it gives the variables that name further CAs.
	Env []string
	// Dir is the child's working directory; empty means this process's.
	Dir string
	// NoShims is true for a client that cannot start .cmd and .bat files on Windows.
	NoShims bool
	// Filtered is true if a wrapper takes the noise out of stdout before the client reads it.
	Filtered bool

	URL string
	// Headers are sent to the origin of URL, and nowhere else.
	Headers map[string]string
	// SSEFallback is true for a client that tries legacy SSE when HTTP is refused.
	SSEFallback bool

	// Timeout bounds the handshake, and then each request.
	Timeout time.Duration
	// InstallTimeout, if longer, takes Timeout's place while a package runner
	// says that it is downloading.
	InstallTimeout time.Duration
	// OnInstall, if set, is called once when a download outlasts Timeout.
	OnInstall func()
	// Secrets are values to remove from all that the server says.
	Secrets []string
}

// Result is what a probe found.
type Result struct {
	// OK is true if the server shook hands and listed its tools.
	OK bool
	// Event is raw, and names neither proxy nor server. If OK, it is of kind
	// ok, or else a failure that the server survived.
	Event schema.Event
	// Info is zero unless the handshake worked.
	Info    Info
	Tools   []Tool
	Hints   Hints
	Elapsed time.Duration
}

// Info is what a server says of itself in the handshake.
type Info struct {
	Name, Version string
	// Protocol is the agreed revision, such as "2025-11-25".
	Protocol string
}

// Modern is true for a server that has no initialize, and opens with server/discover.
func (i Info) Modern() bool { return i.Protocol == modernVersion }

// Tool is one entry of tools/list.
type Tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

// Hints are what the probe saw by looking one step further than a client.
type Hints struct {
	// Path is the file that Command led to; empty if there is none.
	Path string
	// Noise is the first text on stdout that was no JSON-RPC.
	Noise string
	// NotUTF8 is true if a message on stdout was in another encoding.
	NotUTF8 bool
	// Installing is true if a package runner was downloading past Timeout.
	Installing bool
	// ToolProblems says what clients may refuse in the tools' names and schemas.
	ToolProblems []string

	// Answers is a place on the same host where the handshake does work.
	Answers *Endpoint
	// OAuth is set if the server asked for a sign-in.
	OAuth *OAuth
}

// Endpoint is an alternative to a Target's URL and transport. URL may hold
// secrets of the Target's own.
type Endpoint struct {
	Transport, URL string
	// Change says how it differs from the Target. After a change of path, the
	// transport may differ as well.
	Change Change
}

// Change is a kind of correction to a remote Target.
type Change string

// The corrections that the probe tries.
const (
	ChangeTransport Change = "transport"
	ChangePath      Change = "path"
	ChangeRedirect  Change = "redirect"
	ChangeLoopback  Change = "loopback"
)

// OAuth describes a server's demand for a sign-in.
type OAuth struct {
	// Issuer is the authorization server, where it is known.
	Issuer string
	// Problem says what is wrong with the metadata; empty if it is sound.
	Problem string
	// NeedsClientID is true if a client cannot register itself.
	NeedsClientID bool
}
