package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/view"
)

type diagnoseInput struct {
	Server     string `json:"server,omitempty" jsonschema:"the server's name, as in the client's config; leave it out for all"`
	Proxy      string `json:"proxy,omitempty" jsonschema:"only this proxy's, as list_connections names it"`
	RecordOnly bool   `json:"record_only,omitempty" jsonschema:"start nothing, and only read what is on record"`
}

func (t *tools) diagnose(ctx context.Context, _ *mcp.CallToolRequest, in diagnoseInput) (*mcp.CallToolResult, serverList, error) {
	list := serverList{Notice: notice, Servers: []summary{}}
	var report doctor.Report
	var err error
	if !in.RecordOnly {
		if report, err = t.check(ctx, in); err != nil {
			return nil, list, err
		}
	}
	filter := withLimit(view.Filter{Proxy: in.Proxy, Server: in.Server}, defaultLimit)
	rows, err := read(ctx, t, view.Reader.Servers, filter)
	if err != nil {
		return nil, list, err
	}
	rows, list.More = cut(rows, filter)
	for _, row := range rows {
		list.Servers = append(list.Servers, diagnosis(row, report))
	}
	// A server that is switched off has no row, and a file that does not parse hides all of its own.
	for _, checked := range report.Servers {
		if !list.More && !slices.ContainsFunc(rows, func(row view.Server) bool { return row.Proxy == checked.Proxy && row.Server == checked.Server }) {
			list.Servers = append(list.Servers, diagnosis(view.Server{
				Proxy: checked.Proxy, Server: checked.Server, Status: checked.Status, Code: checked.Code, Cause: checked.Cause, FixSteps: checked.FixSteps,
			}, report))
		}
	}
	switch {
	case len(list.Servers) > 0:
	case in.Server != "":
		err = fmt.Errorf("no server named %q is known; call diagnose with no arguments to see all", in.Server)
	default:
		list.Hint = "No server is known. 'mcpx doctor' in a terminal says where it looks for configs."
	}
	return nil, list, err
}

func diagnosis(row view.Server, report doctor.Report) summary {
	s := summaryOf(row)
	s.Untrusted.Evidence, s.Untrusted.Message, s.Untrusted.FixSteps = brief(row.Evidence), brief(row.LastError), row.FixSteps
	for _, checked := range report.Servers {
		if checked.Proxy != row.Proxy || checked.Server != row.Server {
			continue
		}
		s.Checked = true
		for _, check := range checked.Checks {
			lines := append([]string{string(check.Result) + ": " + check.Text}, check.Details...)
			s.Untrusted.Checks = append(s.Untrusted.Checks, brief(strings.Join(lines, "\n")))
		}
	}
	return s
}

// check runs the doctor on the local servers that in names. The doctor starts only approved ones.
func (t *tools) check(ctx context.Context, in diagnoseInput) (doctor.Report, error) {
	release, err := t.takeTurn(ctx)
	if err != nil {
		return doctor.Report{}, err
	}
	defer release()
	env, err := clientconfig.CurrentEnv(t.dir)
	if err != nil {
		return doctor.Report{}, err
	}
	d := doctor.Doctor{Options: doctor.Options{Dir: t.dir, Env: env}, Open: t.openForDoctor}
	survey, err := t.survey(d, in)
	if err != nil || len(survey.Files) == 0 {
		return doctor.Report{}, err
	}
	return d.Run(ctx, survey)
}

func (t *tools) survey(d doctor.Doctor, in diagnoseInput) (doctor.Survey, error) {
	survey, err := d.Prepare(doctor.Scope{Proxy: in.Proxy})
	if err != nil || in.Server == "" {
		return survey, err
	}
	named := doctor.Survey{Gone: survey.Gone}
	noted, err := clientconfig.Noted(t.dir)
	// Noted also has the servers of other projects, and of files that 'doctor --config' was given.
	for _, at := range noted {
		if at.Server != in.Server || at.Proxy != cmp.Or(in.Proxy, at.Proxy) {
			continue
		}
		file, entry, err := clientconfig.Find(t.dir, d.Env, at.Proxy, at.Server)
		if err != nil && !errors.Is(err, clientconfig.ErrNotLocal) {
			continue // its file is gone, and the record is all there is
		}
		if named.Files = append(named.Files, file); entry.Name != "" {
			named.Entries = append(named.Entries, entry)
		}
	}
	if len(named.Files) == 0 { // the name may be in a file that does not parse
		named.Files = slices.DeleteFunc(survey.Files, func(f clientconfig.File) bool { return len(f.Entries) > 0 || len(f.Findings) == 0 })
	}
	return named, err
}

func (t *tools) openForDoctor(ctx context.Context) (doctor.Pipeline, error) {
	p, err := service.Open(ctx, t.dir)
	if err != nil {
		return doctor.Pipeline{}, err
	}
	return doctor.Pipeline{Bus: p.Bus, Reader: p.Store, Settle: p.Settle, Close: p.Close, Embedded: p.Embedded, Healing: p.Healing}, nil
}
