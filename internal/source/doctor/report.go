package doctor

import (
	"slices"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// Result is the first word of a check's line.
type Result string

// Only Fail makes the doctor exit with 1.
const (
	OK   Result = "ok"
	Fail Result = "FAIL"
	Info Result = "info"
)

// Check is one line of a report.
type Check struct {
	Result Result      `json:"result"`
	Text   string      `json:"text"`
	Code   schema.Code `json:"code"`
	// Details are further lines, such as the server's last output.
	Details []string `json:"details,omitempty"`
	// topic stands in the name column of a check that belongs to no server.
	topic string
}

// Server is what the pipeline made of one server. Its first check is the verdict.
type Server struct {
	Server   string           `json:"server"`
	Proxy    string           `json:"proxy"`
	Client   string           `json:"client,omitempty"`
	Path     string           `json:"path,omitempty"`
	Line     int              `json:"line,omitempty"`
	Status   schema.Status    `json:"status"`
	Code     schema.Code      `json:"code"`
	Cause    string           `json:"cause"`
	FixSteps []schema.FixStep `json:"fix_steps"`
	Checks   []Check          `json:"checks"`
	// Fixer is the key that Doctor.Offer gave.
	Fixer string `json:"-"`
}

// Repair says what healing did about one server.
type Repair struct {
	Proxy  string `json:"proxy"`
	Server string `json:"server"`
	// Outcome is a phrase such as "repaired" or "needs you".
	Outcome string   `json:"outcome"`
	Text    string   `json:"text,omitempty"`
	FixIDs  []string `json:"fix_ids,omitempty"`
	// Outdated is true if a fixer saw the server other than the check had.
	Outdated bool `json:"-"`
}

// Changed reports whether the server may be other than it was.
func (r Repair) Changed() bool { return r.Outcome == repaired || r.Outdated || len(r.FixIDs) > 0 }

const repaired = "repaired"

// Report is a whole run. Checks are those that belong to no one server.
type Report struct {
	Checks  []Check  `json:"checks"`
	Servers []Server `json:"servers"`
	Repairs []Repair `json:"repairs,omitempty"`
}

// Failed reports whether any check says FAIL.
func (r Report) Failed() bool {
	return anyFail(r.Checks) || slices.ContainsFunc(r.Servers, Server.Failed)
}

// Failed reports whether one of the server's checks says FAIL.
func (s Server) Failed() bool { return anyFail(s.Checks) }

func anyFail(checks []Check) bool {
	return slices.ContainsFunc(checks, func(c Check) bool { return c.Result == Fail })
}

// Untreated lists the servers that healing has not yet looked at.
func (r Report) Untreated() (names []view.Name) {
	for _, server := range r.Servers {
		if !slices.ContainsFunc(r.Repairs, func(p Repair) bool { return p.Proxy == server.Proxy && p.Server == server.Server }) {
			names = append(names, view.Name{Proxy: server.Proxy, Server: server.Server})
		}
	}
	return names
}

// Update takes in a later run over some of the servers.
func (r *Report) Update(later Report) {
	stale := func(c Check) bool { return c.topic != "processes" }
	r.Checks = append(slices.DeleteFunc(r.Checks, stale), slices.DeleteFunc(later.Checks, func(c Check) bool { return !stale(c) })...)
	for _, server := range later.Servers {
		if i := slices.IndexFunc(r.Servers, func(s Server) bool { return s.Proxy == server.Proxy && s.Server == server.Server }); i >= 0 {
			r.Servers[i] = server
		} else {
			r.Servers = append(r.Servers, server)
		}
	}
}
