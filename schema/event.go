package schema

import "time"

// Version is the newest message format that this release reads and writes.
const Version = 1

// Kind says what an event reports.
type Kind string

// The kinds of event. Only the classifier gives KindNoise, to output that is no failure.
const (
	KindFailure    Kind = "failure"
	KindOK         Kind = "ok"
	KindRegistered Kind = "registered"
	KindRemoved    Kind = "removed"
	KindNoise      Kind = "noise"
)

// Event is one thing that a proxy saw of one server. A raw event has an empty
// Verdict; the classifier fills it in and sets Code.
type Event struct {
	// V is the format's version; 0 means 1.
	V int `json:"v,omitempty"`
	// ID is unique within Proxy. The same ID twice is one event.
	ID     string    `json:"id,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	Proxy  string    `json:"proxy,omitempty"`
	Server string    `json:"server,omitempty"`
	// Kind is KindFailure when empty.
	Kind Kind `json:"kind,omitempty"`
	// Transport is "stdio", "http", "sse" or "docker".
	Transport string `json:"transport,omitempty"`
	// Phase is "config", "spawn", "auth", "handshake" or "call".
	Phase string `json:"phase,omitempty"`
	// Message is what the proxy reported.
	Message string `json:"message,omitempty"`
	// Stderr is the server's last output.
	Stderr   string `json:"stderr,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	// Signal and Errno are names, such as "SIGKILL" and "ENOENT".
	Signal     string `json:"signal,omitempty"`
	Errno      string `json:"errno,omitempty"`
	HTTPStatus int    `json:"http_status,omitempty"`
	// Survived is true if the server kept working despite this failure.
	Survived bool `json:"survived,omitempty"`
	// Backfill marks an event read from old records. It fills the history, and
	// sets off neither notifications nor healing.
	Backfill bool `json:"backfill,omitempty"`
	// Code is, in a raw event, a code that the sender is sure of.
	Code       Code              `json:"code,omitempty"`
	Client     string            `json:"client,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Connection *ConnectionDetail `json:"connection,omitempty"`
	Verdict
}

// Confidence says how well the evidence supports a verdict.
type Confidence string

// The levels of confidence.
const (
	ConfidenceHigh Confidence = "high"
	ConfidenceLow  Confidence = "low"
)

// Verdict is what the classifier adds to an event, beside its code.
type Verdict struct {
	Severity   Severity   `json:"severity,omitempty"`
	Confidence Confidence `json:"confidence,omitempty"`
	// Cause is one sentence with the specifics: which module, port or variable.
	Cause string `json:"cause,omitempty"`
	// Evidence is the line that decided the code.
	Evidence string `json:"evidence,omitempty"`
	// Rule names what decided: a rule, or "pinned" for the sender's own code.
	Rule     string    `json:"rule,omitempty"`
	FixSteps []FixStep `json:"fix_steps,omitempty"`
	// Revision counts the times that the event was classified anew; the highest wins.
	Revision int `json:"revision,omitempty"`
}
