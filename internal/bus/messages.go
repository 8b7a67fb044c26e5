package bus

import (
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// In every message below, the subject says whose it is. Readers overwrite
// Proxy, Server and Asker from it, and skip a body that has no ID: that is how
// an acknowledgement looks when a publisher names the subject as its reply.

// FixAsked is the body on FixRequest. It never holds a command, a path or a URL.
type FixAsked struct {
	V      int       `json:"v,omitempty"`
	ID     string    `json:"id"`
	Time   time.Time `json:"time,omitzero"`
	Proxy  string    `json:"proxy,omitempty"`
	Server string    `json:"server,omitempty"`
	Asker  string    `json:"asker,omitempty"`
	// FixerKey is empty to ask for the best fixer for the active code.
	FixerKey string `json:"fixer_key,omitempty"`
	// Code is the code that the asker saw as active, if it knows one.
	Code schema.Code `json:"code,omitempty"`
	// Mode is "dry_run", also when empty, or "execute".
	Mode string `json:"mode,omitempty"`
	// Plan is the hash that a preview returned.
	Plan   string `json:"plan,omitempty"`
	UndoOf string `json:"undo_of,omitempty"`
}

// FixEnded is the body on FixResult. Its ID is the request's.
type FixEnded struct {
	V        int         `json:"v,omitempty"`
	ID       string      `json:"id"`
	Time     time.Time   `json:"time"`
	Proxy    string      `json:"proxy"`
	Server   string      `json:"server"`
	Asker    string      `json:"asker,omitempty"`
	FixerKey string      `json:"fixer_key"`
	Code     schema.Code `json:"code,omitempty"`
	Mode     string      `json:"mode"`
	// Outcome is "success", "failed" or "blocked".
	Outcome    string `json:"outcome"`
	Plan       string `json:"plan,omitempty"`
	Preview    string `json:"preview,omitempty"`
	FailureMsg string `json:"failure_msg,omitempty"`
	UndoOf     string `json:"undo_of,omitempty"`
	// Changed says in a line each what an execution changed.
	Changed []string `json:"changed,omitempty"`
	// Next is what is left for a person to do, such as restarting the client.
	Next string `json:"next,omitempty"`
	// NextCode is the fault that showed once this one was gone.
	NextCode schema.Code `json:"next_code,omitempty"`
	// RetryAfterMS is set when the request was blocked for coming too soon after another.
	RetryAfterMS int64 `json:"retry_after_ms,omitempty"`
	DurationMS   int64 `json:"duration_ms"`
}

// Muted is the body on Mute. The latest by time counts; one with Off ends a mute.
type Muted struct {
	V      int       `json:"v,omitempty"`
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Proxy  string    `json:"proxy"`
	Server string    `json:"server"`
	// Until is zero for a mute with no end in time.
	Until          time.Time `json:"until,omitzero"`
	UntilRecovered bool      `json:"until_recovered,omitempty"`
	Off            bool      `json:"off,omitempty"`
}

// HealingStep is the body on Healing: where automatic repair of a server
// stands. The latest by time counts.
type HealingStep struct {
	V      int       `json:"v,omitempty"`
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Proxy  string    `json:"proxy"`
	Server string    `json:"server"`
	// Phase is "waiting", "repairing", "repaired" or "gave_up".
	Phase       string `json:"phase"`
	Attempts    int    `json:"attempts"`
	LastError   string `json:"last_error,omitempty"`
	SafeProfile bool   `json:"safe_profile,omitempty"`
}

// Beat is the body on Heartbeat. Only a proxy's latest is kept.
type Beat struct {
	V int `json:"v,omitempty"`
	// ID names the emitter that sent it.
	ID    string `json:"id"`
	Proxy string `json:"proxy"`
	// IntervalMS is the time to the next beat. It is 0 when none will come,
	// because the emitter ended on purpose.
	IntervalMS int64 `json:"interval_ms"`
	// Dropped counts the events that the emitter had to drop since it started.
	Dropped    uint64 `json:"dropped"`
	SpoolBytes int64  `json:"spool_bytes"`
}
