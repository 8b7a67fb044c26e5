package view

import (
	"encoding/json"
	"errors"

	"github.com/mcpx-diag/mcpx/schema"
)

// Flags are what a row of history says of its server as it is now, since they change how the row is read.
type Flags struct {
	// Stale is true while the proxy's heartbeats are overdue.
	Stale bool `json:"stale,omitempty"`
	Muted bool `json:"muted,omitempty"`
}

// Event is an event on record.
type Event struct {
	schema.Event
	Flags
}

// MarshalJSON joins the two objects. The embedded event's own method would leave the flags out.
func (e Event) MarshalJSON() ([]byte, error) {
	object := e.AppendJSON(nil)
	if e.Flags == (Flags{}) {
		return object, nil
	}
	flags, err := json.Marshal(e.Flags)
	if err != nil {
		return nil, err
	}
	return append(append(object[:len(object)-1], ','), flags[1:]...), nil
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (e *Event) UnmarshalJSON(data []byte) error {
	return errors.Join(e.Event.UnmarshalJSON(data), json.Unmarshal(data, &e.Flags))
}
