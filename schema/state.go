package schema

import "time"

// Status is a server's condition.
type Status string

// The statuses. A server is StatusUnknown when it is registered and not yet seen.
const (
	StatusHealthy   Status = "healthy"
	StatusUnknown   Status = "unknown"
	StatusRemoved   Status = "removed"
	StatusFailing   Status = "failing"
	StatusNeedsUser Status = "needs_user"
	StatusDegraded  Status = "degraded"
)

// StateChange tells that a server's status or active code changed.
type StateChange struct {
	V int `json:"v,omitempty"`
	// ID is the same whichever projector publishes the change, and however often.
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Proxy  string    `json:"proxy"`
	Server string    `json:"server"`
	Status Status    `json:"status"`
	// Previous is StatusUnknown for a server's first change.
	Previous Status `json:"previous"`
	Code     Code   `json:"code,omitempty"`
	Cause    string `json:"cause,omitempty"`
	// Muted is true if the server was muted when it changed.
	Muted bool `json:"muted,omitempty"`
	// Backfill is true if an event from old records caused the change.
	Backfill bool `json:"backfill,omitempty"`
}

// DiagnosticError is a server's active failure.
type DiagnosticError struct {
	Code       Code      `json:"code"`
	Severity   Severity  `json:"severity"`
	Cause      string    `json:"cause,omitempty"`
	CauseType  string    `json:"cause_type,omitempty"`
	ServerID   string    `json:"server_id"`
	DetectedAt time.Time `json:"detected_at"`
}

// Rejected stands in the log for input that could not be read as an event.
type Rejected struct {
	V      int       `json:"v,omitempty"`
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Proxy  string    `json:"proxy"`
	Reason string    `json:"reason"`
	// Start is the redacted start of the input.
	Start string `json:"start,omitempty"`
}
