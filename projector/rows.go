package projector

import "github.com/mcpx-diag/mcpx/internal/view"

// What a [Store] is asked, and its answers. As JSON, the rows are those of the HTTP API.
type (
	// Filter narrows a query by Proxy, Server, Code (a glob), Status, Search and
	// Since, and pages it by Limit and Offset. Its zero value matches all.
	Filter = view.Filter

	// Server is the state of one server on one proxy.
	Server = view.Server
	// Name identifies a server.
	Name = view.Name
	// Event is a schema.Event, and whether its server is now stale or muted.
	Event = view.Event
	// Incident runs from a first failure to the next ok.
	Incident = view.Incident
	// Outage is one cause that is active on several servers.
	Outage = view.Outage
	// Reliability is a server's availability and time to recover.
	Reliability = view.Reliability
	// CodeCount says how often a code occurred.
	CodeCount = view.CodeCount
	// TrendPoint counts one code's failures in one step of time.
	TrendPoint = view.TrendPoint
	// Shape groups unclassified failures that are worded alike.
	Shape = view.Shape
	// Fix is one attempt to repair a server.
	Fix = view.Fix
	// FixerRate says how often a fixer's executions worked.
	FixerRate = view.FixerRate
	// Proxy is what a proxy's latest heartbeat said.
	Proxy = view.Proxy
	// Totals are the projection's counters.
	Totals = view.Totals
)
