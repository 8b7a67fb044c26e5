// Package clientlog turns the logs that MCP clients write into raw events, and
// tells the doctor how a client's own last try of a server ended.
package clientlog

import "time"

// Outcome is how a client's latest try of a server ended.
type Outcome struct {
	OK bool
	// Connected is true if the log shows no end of the session that the try began.
	Connected bool
	Time      time.Time
	// Message is the client's word on a failure, and Stderr the server's last output. Both are redacted.
	Message, Stderr string
	// Path is the log file.
	Path string
}
