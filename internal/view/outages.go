package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// OutageCounter groups failing servers by their cause. Its zero value is ready for use.
type OutageCounter struct {
	// Named keeps which servers, and on how many proxies.
	Named  bool
	groups map[fault]*Outage
}

type fault struct {
	code  schema.Code
	cause string
}

// isMachineWide reports whether code is one fault, whichever host or image each server names.
func isMachineWide(code schema.Code) bool {
	return code.Domain() == "NETWORK" || code == schema.DockerDaemonDown || code == schema.DockerNoPermission
}

// Add counts a server by its name, code, cause, since and stale.
func (c *OutageCounter) Add(s *Server) {
	if s.Code == "" {
		return
	}
	key := fault{s.Code, s.Cause}
	if isMachineWide(s.Code) {
		key.cause = ""
	}
	outage := c.groups[key]
	if outage == nil {
		if c.groups == nil {
			c.groups = map[fault]*Outage{}
		}
		outage = &Outage{Code: s.Code, Cause: s.Cause, Since: s.Since}
		c.groups[key] = outage
	}
	outage.Count, outage.Cause = outage.Count+1, min(outage.Cause, s.Cause)
	if s.Since.Before(outage.Since) {
		outage.Since = s.Since
	}
	if c.Named {
		outage.Servers = append(outage.Servers, Name{s.Proxy, s.Server})
	}
	if s.Stale {
		outage.Stale++
	}
}

// Outages lists the causes that several servers have in common, the widest first.
func (c *OutageCounter) Outages() (outages []Outage) {
	for _, outage := range c.groups {
		if entry, _ := schema.Get(outage.Code); outage.Count < 2 || entry.Symptom { // a symptom says nothing of a cause
			continue
		}
		slices.SortFunc(outage.Servers, CompareNames)
		counted := *outage
		for i, member := range outage.Servers {
			if i == 0 || member.Proxy != outage.Servers[i-1].Proxy {
				counted.Proxies++
			}
		}
		outages = append(outages, counted)
	}
	slices.SortFunc(outages, func(a, b Outage) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Cause, b.Cause))
	})
	return outages
}

// CompareNames orders servers by proxy, and then by name.
func CompareNames(a, b Name) int {
	if a.Proxy != b.Proxy {
		return strings.Compare(a.Proxy, b.Proxy)
	}
	return strings.Compare(a.Server, b.Server)
}
