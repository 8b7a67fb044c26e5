// Package view declares what can be read from the projection: the rows that
// reports, the HTTP API and the MCP tools show, and the queries for them.
package view

import (
	"context"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// Reader answers queries, from SQLite or from a remote service. Lists are never nil.
type Reader interface {
	// Servers and ServerList list the worst first.
	Servers(ctx context.Context, f Filter) ([]Server, error)
	ServerList(ctx context.Context, f Filter) (List[Server], error)
	// Events, Incidents, Fixes and Rejected list the newest first.
	Events(ctx context.Context, f Filter) ([]Event, error)
	Incidents(ctx context.Context, f Filter) ([]Incident, error)
	Fixes(ctx context.Context, f Filter) ([]Fix, error)
	Rejected(ctx context.Context, f Filter) ([]schema.Rejected, error)
	// Codes and UnknownShapes list the most frequent first.
	Codes(ctx context.Context, f Filter) ([]CodeCount, error)
	UnknownShapes(ctx context.Context, f Filter) ([]Shape, error)
	// Outages lists the causes that several servers have in common now.
	Outages(ctx context.Context, f Filter) ([]Outage, error)
	FixerRates(ctx context.Context, f Filter) ([]FixerRate, error)
	// Reliability measures each server of the filter over the time since f.Since,
	// which selects no servers here. The order is that of Servers.
	Reliability(ctx context.Context, f Filter) ([]Reliability, error)
	// Trend counts failures by code in steps of time since f.Since.
	Trend(ctx context.Context, f Filter, step time.Duration) ([]TrendPoint, error)
	Proxies(ctx context.Context) ([]Proxy, error)
	Totals(ctx context.Context) (Totals, error)
}

// Server is the state of one (proxy, server).
type Server struct {
	Proxy  string        `json:"proxy"`
	Server string        `json:"server"`
	Status schema.Status `json:"status"`
	Code   schema.Code   `json:"code"`
	Cause  string        `json:"cause"`
	// Since is when the open incident began, or else when the status did.
	Since time.Time `json:"since,omitzero"`
	// Failures counts all time, trimmed events too.
	Failures    int64     `json:"failures"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	// LastError is the message of the active failure.
	LastError  string                   `json:"last_error,omitempty"`
	Diagnostic *schema.DiagnosticError  `json:"diagnostic,omitempty"`
	Confidence schema.Confidence        `json:"confidence,omitempty"`
	Evidence   string                   `json:"evidence,omitempty"`
	FixSteps   []schema.FixStep         `json:"fix_steps,omitempty"`
	Transport  string                   `json:"transport,omitempty"`
	Client     string                   `json:"client,omitempty"`
	Connection *schema.ConnectionDetail `json:"connection,omitempty"`
	// Stale is true while the proxy's heartbeats are overdue.
	Stale    bool             `json:"stale,omitempty"`
	Flapping bool             `json:"flapping,omitempty"`
	Mute     *bus.Muted       `json:"mute,omitempty"` // only while it is in force
	Healing  *bus.HealingStep `json:"healing,omitempty"`
}

// Incident runs from a first failure to the next ok.
type Incident struct {
	Proxy  string    `json:"proxy"`
	Server string    `json:"server"`
	Start  time.Time `json:"start"`
	// End is zero while the incident is open.
	End             time.Time     `json:"end,omitzero"`
	DurationSeconds float64       `json:"duration_seconds"`
	Codes           []schema.Code `json:"codes"`
	Failures        int64         `json:"failures"`
	// FixID and FixerKey name the fix that ended it.
	FixID    string `json:"fix_id,omitempty"`
	FixerKey string `json:"fixer_key,omitempty"`
	// Regression is true if a code that a fix had ended came back.
	Regression bool `json:"regression,omitempty"`
	Flags
}

// Fix is one attempt. Its Outcome is empty until it has ended.
type Fix struct {
	bus.FixEnded
	// Held is set for a successful execution: false if its code came back or it was undone.
	Held *bool `json:"held,omitempty"`
	Flags
}

// FixerRate says how often a fixer's executions worked.
type FixerRate struct {
	FixerKey    string  `json:"fixer_key"`
	Executed    int64   `json:"executed"`
	Succeeded   int64   `json:"succeeded"`
	SuccessRate float64 `json:"success_rate"`
}

// CodeCount says how often a code occurred.
type CodeCount struct {
	Code     schema.Code     `json:"code"`
	Severity schema.Severity `json:"severity"`
	Count    int64           `json:"count"`
	Servers  int64           `json:"servers"`
	LastSeen time.Time       `json:"last_seen"`
}

// Shape groups unclassified failures that differ only in numbers, paths and names.
type Shape struct {
	Shape    string    `json:"shape"`
	Count    int64     `json:"count"`
	Servers  int64     `json:"servers"`
	Example  string    `json:"example"`
	LastSeen time.Time `json:"last_seen"`
}

// Outage is one cause that is active on several servers.
type Outage struct {
	Code  schema.Code `json:"code"`
	Cause string      `json:"cause"`
	Since time.Time   `json:"since"`
	Count int         `json:"count"`
	// Proxies is the number of proxies that the servers are on.
	Proxies int `json:"proxies"`
	// Stale counts the servers among them that are stale.
	Stale   int    `json:"stale,omitempty"`
	Servers []Name `json:"servers"`
}

// Name identifies a server.
type Name struct {
	Proxy  string `json:"proxy"`
	Server string `json:"server"`
}

// Reliability is a server's record over a stretch of time.
type Reliability struct {
	Name
	// Availability is the share, from 0 to 1, of the observed time outside incidents.
	Availability        float64 `json:"availability"`
	Incidents           int     `json:"incidents"`
	MeanRecoverySeconds float64 `json:"mean_recovery_seconds"`
	// Strip cuts the stretch into equal parts, oldest first. Each is the share
	// of it spent in incidents, or -1 before the server was first seen.
	Strip []float64 `json:"strip"`
	Flags
}

// TrendPoint counts one code's failures in one step of time.
type TrendPoint struct {
	Time  time.Time   `json:"time"`
	Code  schema.Code `json:"code"`
	Count int64       `json:"count"`
}

// Proxy is what a proxy's latest heartbeat said.
type Proxy struct {
	Proxy    string    `json:"proxy"`
	LastBeat time.Time `json:"last_beat"`
	// State is "connected", "stale", or "ended" for one that stopped on purpose.
	State      string `json:"state"`
	Dropped    uint64 `json:"dropped"`
	SpoolBytes int64  `json:"spool_bytes"`
}

// Totals are the projection's counters.
type Totals struct {
	// Position is the last message of the log that has been projected.
	Position uint64                  `json:"position"`
	Servers  map[schema.Status]int64 `json:"servers"`
	// Stale counts the servers that are stale, whatever their status.
	Stale int64 `json:"stale"`
	// Failures counts all time, by code.
	Failures map[schema.Code]int64 `json:"failures"`
	Rejected int64                 `json:"rejected"`
	// Fixes counts executions by outcome.
	Fixes map[string]int64 `json:"fixes"`
}
