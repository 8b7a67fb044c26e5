package doctor

import (
	"maps"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// Pending is something that waits for the user's approval.
type Pending struct {
	Server string `json:"server"`
	Proxy  string `json:"proxy"`
	Path   string `json:"path"`
	// Code is that of an entry that waits, or of changed tools.
	Code schema.Code `json:"code"`
	// Details say what would be approved.
	Details  []string `json:"details"`
	Approved bool     `json:"approved"`

	entry clientconfig.Entry
	held  pins
}

// Known is Read with the servers that the doctor has checked in other folders, or by --config.
func Known(dir datadir.Dir, env clientconfig.Env, scope Scope) (Survey, error) {
	names := scope.Names
	scope.Names = nil
	survey, err := Read(env, scope)
	if err != nil {
		return survey, err
	}
	noted, err := clientconfig.Noted(dir)
	if err != nil {
		return survey, err
	}
	here := slices.Clone(survey.Entries)
	for _, at := range noted {
		wanted := slices.Contains(names, at.Server) && scope.Config == "" && (scope.Proxy == "" || scope.Proxy == at.Proxy)
		if !wanted || slices.ContainsFunc(here, func(e clientconfig.Entry) bool { return e.Name == at.Server }) {
			continue
		}
		if _, entry, err := clientconfig.Find(dir, env, at.Proxy, at.Server); err == nil && entry.Name != "" {
			survey.add(entry)
		}
	}
	if len(names) == 0 {
		return survey, nil
	}
	survey.Files = nil // a broken file excuses no unknown name here
	err = survey.keep(names)
	return survey, err
}

// ListPending finds what the entries wait for. It starts no server.
func ListPending(dir datadir.Dir, entries []clientconfig.Entry) ([]Pending, error) {
	granted, err := approvalRecord(dir).Load()
	if err != nil {
		return nil, err
	}
	list := []Pending{}
	for _, entry := range entries {
		pinned, err := pinRecord(dir, entry).Load()
		if err != nil {
			return nil, err
		}
		item := Pending{Server: entry.Name, Proxy: entry.Proxy, Path: entry.Path, entry: entry, held: pinned}
		if !granted.cover(entry) && entry.Disabled == "" {
			item.Code, item.Details = schema.QuarantinePendingApproval, []string{Describe(entry)}
			list = append(list, item)
		}
		if len(pinned.Held) > 0 {
			item.Code = schema.QuarantineToolChanged
			_, item.Details = pinned.difference(pinned.Held)
			list = append(list, item)
		}
	}
	return list, nil
}

// Grant approves p. For changed tools it returns the success that their probe
// was, had they been approved then; a later failure still outranks it.
func (p *Pending) Grant(dir datadir.Dir) (events []schema.Event, err error) {
	if p.Code == schema.QuarantinePendingApproval {
		err = Approve(dir, p.entry)
	} else {
		_, err = pinRecord(dir, p.entry).Update(func(stored *pins) error {
			if stored.Tools == nil {
				stored.Tools = map[string]string{}
			}
			maps.Copy(stored.Tools, p.held.Held)
			stored.Held = stored.changed(stored.Held)
			return nil
		})
		events = []schema.Event{{
			Kind: schema.KindOK, Time: p.held.HeldAt.Add(time.Millisecond), Proxy: p.Proxy, Server: p.Server, Client: p.entry.Client,
		}}
	}
	p.Approved = err == nil
	return events, err
}
