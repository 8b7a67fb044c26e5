//go:build unix

package doctor_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/internal/view"
)

// patiently keeps a busy machine from turning a healthy server into a time-out.
const patiently = "--timeout=80s"

type object = map[string]any

// user runs the built commands in an empty home.
type user struct {
	*testrig.Home
	t testing.TB
}

func newUser(t testing.TB) user { return user{testrig.NewHome(t), t} }

func (u user) fake(flags ...string) object {
	return object{"command": testrig.Binary(u.t, fakemcp.Program), "args": append([]string{}, flags...)}
}

func (u user) path(name string) string { return filepath.Join(u.Dir, name) }

func (u user) configure(path string, servers object) {
	content, err := json.MarshalIndent(object{"mcpServers": servers}, "", "  ")
	testrig.Must(u.t, err)
	u.WriteFile(path, string(content), 0o644)
}

// own writes the user's own servers of Claude Code, which need no approval.
func (u user) own(servers object) { u.configure(u.path(".claude.json"), servers) }

func (u user) doctor(status int, args ...string) (report doctor.Report) {
	u.t.Helper()
	u.Run(append([]string{"doctor", "-o", "json", patiently}, args...)...).Want(status).JSON(&report)
	return report
}

// want checks each server's "status CODE", without MCPX_.
func (u user) want(report doctor.Report, want map[string]string) {
	u.t.Helper()
	got := map[string]string{}
	for _, server := range report.Servers {
		got[server.Server] = state(server.Status, server.Code)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		u.t.Errorf("the doctor says %v\nwant %v\n%+v", got, want, report)
	}
}

// wantStored is want for what mcpx-report shows.
func (u user) wantStored(want map[string]string) {
	u.t.Helper()
	var rows []view.Server
	u.Report("-o", "json").Want(0).JSON(&rows)
	got := map[string]string{}
	for _, row := range rows {
		got[row.Server] = state(row.Status, row.Code)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		u.t.Errorf("the report says %v\nwant %v", got, want)
	}
}

func state(status, code any) string {
	return strings.TrimSpace(fmt.Sprint(status) + " " + strings.TrimPrefix(fmt.Sprint(code), "MCPX_"))
}

func wantCheck(t testing.TB, checks []doctor.Check, result doctor.Result, text string) {
	t.Helper()
	if !slices.ContainsFunc(checks, func(c doctor.Check) bool {
		return c.Result == result && strings.Contains(c.Text+"\n"+strings.Join(c.Details, "\n"), text)
	}) {
		t.Errorf("no %s check says %q: %+v", result, text, checks)
	}
}

func wantText(t testing.TB, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}
