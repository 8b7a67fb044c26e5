package projector

import (
	"cmp"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// facts is the part of a server's state that no verdict bears on. Each field is
// the least or the greatest of what was seen, so order and repeats cannot matter.
type facts struct {
	FirstSeen      instant `json:"first_seen,omitempty"`
	LastRegistered instant `json:"last_registered,omitempty"`
	LastOK         instant `json:"last_ok,omitempty"`
	LastRemoved    instant `json:"last_removed,omitempty"`
	Transport      dated   `json:"transport,omitzero"`
	Client         dated   `json:"client,omitzero"`
	// ConnectionFrom holds the id of the event that carried Connection.
	ConnectionFrom dated                    `json:"connection_from,omitzero"`
	Connection     *schema.ConnectionDetail `json:"connection,omitempty"`
	Mute           *bus.Muted               `json:"mute,omitempty"`
	Healing        *bus.HealingStep         `json:"healing,omitempty"`
}

// dated is a value and when it was seen.
type dated struct {
	Time  instant `json:"time"`
	Value string  `json:"value"`
}

// raise takes other if that is later, and reports whether it did.
func (d *dated) raise(other dated) bool {
	if other.Value == "" || cmp.Or(cmp.Compare(other.Time, d.Time), cmp.Compare(other.Value, d.Value)) <= 0 {
		return false
	}
	if d.Time = other.Time; d.Value != other.Value {
		d.Value = strings.Clone(other.Value) // lets go of the message that it is a part of
	}
	return true
}

func factsOf(e *schema.Event) facts {
	at := instantOf(e.Time)
	f := facts{FirstSeen: at, Transport: dated{at, e.Transport}, Client: dated{at, e.Client}}
	if e.Connection != nil {
		f.Connection, f.ConnectionFrom = e.Connection, dated{at, e.ID}
	}
	switch e.Kind {
	case schema.KindRegistered:
		f.LastRegistered = at
	case schema.KindOK:
		f.LastOK = at
	case schema.KindRemoved:
		f.LastRemoved = at
	}
	return f
}

func (f *facts) merge(other facts) {
	f.FirstSeen = earliest(f.FirstSeen, other.FirstSeen)
	f.LastRegistered = max(f.LastRegistered, other.LastRegistered)
	f.LastOK = max(f.LastOK, other.LastOK)
	f.LastRemoved = max(f.LastRemoved, other.LastRemoved)
	f.Transport.raise(other.Transport)
	f.Client.raise(other.Client)
	if f.ConnectionFrom.raise(other.ConnectionFrom) {
		f.Connection = other.Connection
	}
	if m := other.Mute; m != nil && (f.Mute == nil || cmp.Or(m.Time.Compare(f.Mute.Time), cmp.Compare(m.ID, f.Mute.ID)) > 0) {
		f.Mute = m
	}
	if h := other.Healing; h != nil && (f.Healing == nil || cmp.Or(h.Time.Compare(f.Healing.Time), cmp.Compare(h.ID, f.Healing.ID)) > 0) {
		f.Healing = h
	}
}

// earliest is the least of those that are set.
func earliest[T ~int64](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// lastEnd is the latest event that ends an incident.
func (f *facts) lastEnd() instant { return max(f.LastOK, f.LastRemoved) }

func (f *facts) pack(p *packer) {
	for _, at := range [...]*instant{&f.FirstSeen, &f.LastRegistered, &f.LastOK, &f.LastRemoved} {
		packInt(p, at)
	}
	for _, d := range [...]*dated{&f.Transport, &f.Client, &f.ConnectionFrom} {
		packInt(p, &d.Time)
		packText(p, &d.Value)
	}
	packRare(p, &f.Connection)
	packRare(p, &f.Mute)
	packRare(p, &f.Healing)
}
