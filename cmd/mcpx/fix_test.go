//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// repairShop is a home whose .mcp.json has a command for each name.
type repairShop struct {
	*testrig.Home
	t    *testing.T
	fake string
}

func newRepairShop(t *testing.T) repairShop {
	t.Parallel()
	return repairShop{testrig.NewHome(t), t, testrig.Binary(t, fakemcp.Program)}
}

func (s repairShop) launcher(path string, mode os.FileMode) string {
	return s.WriteFile(path, "#!/bin/sh\nexec "+s.fake+"\n", mode)
}

func (s repairShop) configure(commands map[string]string) string {
	entries := map[string]any{}
	for name, command := range commands {
		entries[name] = map[string]string{"command": command}
	}
	text, _ := json.MarshalIndent(map[string]any{"mcpServers": entries}, "", "  ")
	s.WriteFile(".mcp.json", string(text), 0o644)
	return string(text)
}

func (s repairShop) config() string {
	content, err := os.ReadFile(filepath.Join(s.WorkDir, ".mcp.json"))
	testrig.Must(s.t, err)
	return string(content)
}

func (s repairShop) doctor(status int, args ...string) (report doctor.Report) {
	s.t.Helper()
	s.Run(append([]string{"doctor", "--config", ".mcp.json", "-o", "json"}, args...)...).Want(status).JSON(&report)
	return report
}

func (s repairShop) fix(status int, args ...string) (ended bus.FixEnded) {
	s.t.Helper()
	s.Run(append([]string{"fix", "-o", "json"}, args...)...).Want(status).JSON(&ended)
	return ended
}

func (s repairShop) row(server string) view.Server {
	s.t.Helper()
	var rows []view.Server
	s.Report("servers", "--server", server, "-o", "json").Want(0).JSON(&rows)
	return append(rows, view.Server{})[0]
}

func (s repairShop) dial(service *testrig.Service) *bus.Bus {
	b, err := bus.Dial(s.t.Context(), service.NATSURL)
	testrig.Must(s.t, err)
	s.t.Cleanup(b.Close)
	return b
}

func TestFixPreviewsExecutesAndUndoes(t *testing.T) {
	s := newRepairShop(t)
	s.launcher(filepath.Join(s.Dir, ".local/bin/notes-mcp"), 0o755)
	original := s.configure(map[string]string{"notes": "notes-mcp"})
	s.doctor(1)

	shown := s.fix(0, "notes")
	if shown.Mode != fixer.ModeDryRun || !strings.Contains(shown.Preview, `-      "command": "notes-mcp"`) || s.config() != original {
		t.Fatalf("the preview is %+v", shown)
	}
	s.fix(1, "notes", "--execute", "--plan", "0123")
	done := s.fix(0, "notes", "--execute", "--plan", shown.Plan)
	var incidents []view.Incident
	s.Report("incidents", "-o", "json").Want(0).JSON(&incidents)
	if row := s.row("notes"); row.Status != schema.StatusHealthy || len(incidents) != 1 || incidents[0].FixID != done.ID {
		t.Fatalf("after %+v the server is %+v, with the incidents %+v", done, row, incidents)
	}

	s.fix(0, "--undo", done.ID)
	if row := s.row("notes"); row.Code != schema.STDIOSpawnENOENT || s.config() != original {
		t.Errorf("after the undo the server is %+v, and the config\n%s", row, s.config())
	}
	for _, wrongUse := range [][]string{{}, {"nobody"}, {"notes", "--key", "nothing"}, {"--undo", "nothing"}, {"--all", "--code", "NOTHING"}} {
		s.Run(append([]string{"fix"}, wrongUse...)...).Want(2)
	}
}

func TestFixAllTakesOnlyTheMatchingCodes(t *testing.T) {
	s := newRepairShop(t)
	s.configure(map[string]string{"a": s.launcher("a", 0o644), "b": s.launcher("b", 0o644), "c": s.fake + " -page-size 1"})
	s.doctor(1)
	var results []bus.FixEnded
	s.Run("fix", "--all", "--code", "MCPX_STDIO_*", "--execute", "-o", "json").Want(0).JSON(&results)
	if len(results) != 2 || s.row("b").Status != schema.StatusHealthy || s.row("c").Status != schema.StatusFailing {
		t.Errorf("got %+v", results)
	}
}

func TestDoctorHealsOneFaultBehindAnother(t *testing.T) {
	s := newRepairShop(t)
	s.WriteFile(filepath.Join(s.Dir, "layers"), "#!/bin/sh\r\nexec "+s.fake+"\r\n", 0o644)
	config := s.configure(map[string]string{"layers": "~/layers -x", "sound": s.fake, "absent": "no-such-mcp-anywhere"})
	s.WriteFile(".mcp.json", strings.Replace(config, "}\n  }", "},\n  }", 1), 0o644)

	report := s.doctor(1, "--heal")
	outcomes := map[string]string{}
	for _, repair := range report.Repairs {
		outcomes[repair.Server] = repair.Outcome
	}
	want := map[string]string{"(config)": "repaired", "layers": "repaired", "sound": "nothing to repair", "absent": "needs you"}
	if fmt.Sprint(outcomes) != fmt.Sprint(want) {
		t.Errorf("got %+v", report.Repairs)
	}
	for _, server := range report.Servers {
		if server.Failed() != (server.Server == "absent") {
			t.Errorf("after healing: %+v", server)
		}
	}
}

func TestTheNextStartRollsBackAFixThatWasKilled(t *testing.T) {
	s := newRepairShop(t)
	started := filepath.Join(s.Dir, "started")
	// It ends with its stdin, and so with mcpx.
	s.WriteFile(filepath.Join(s.Dir, ".local/bin/mute-mcp"), "#!/bin/sh\nexec "+s.fake+" -ignore initialize -pid-file "+started+"\n", 0o755)
	original := s.configure(map[string]string{"mute": "mute-mcp"})
	s.doctor(1)

	fixing := s.Start("fix", "mute", "--execute", "--timeout", "5m")
	testrig.Eventually(t, "the verification", func() bool { _, err := os.Stat(started); return err == nil })
	testrig.Must(t, syscall.Kill(fixing.Pid(), syscall.SIGKILL))
	if fixing.Wait(); s.config() == original {
		t.Fatal("the fix had changed nothing")
	}
	if s.doctor(1); s.config() != original {
		t.Errorf("the config is\n%s", s.config())
	}
}

func TestTheServiceAnswersABareRequest(t *testing.T) {
	s := newRepairShop(t)
	s.configure(map[string]string{"notes": s.launcher("notes", 0o644)})
	b := s.dial(s.Serve())
	asked := bus.FixAsked{ID: "bare", Proxy: s.doctor(1).Servers[0].Proxy, Server: "notes"}
	testrig.Must(t, b.Conn().Publish(bus.FixRequest.Subject(asked.Proxy, "notes", "me"), []byte(`{"id":"bare","mode":"execute"}`)))

	var ended bus.FixEnded
	testrig.Eventually(t, "its result", func() (found bool) {
		var err error
		ended, err = fixbus.Result(t.Context(), b, asked)
		return err == nil
	})
	if ended.Outcome != fixer.OutcomeSuccess || ended.FixerKey != "stdio_make_executable" || ended.Asker != "me" {
		t.Errorf("got %+v", ended)
	}
}

func TestTheServiceHealsWithinItsBudget(t *testing.T) {
	s := newRepairShop(t)
	b := s.dial(s.Serve("--heal", "--heal-attempts", "2", "--heal-backoff", "1s"))
	var hopeless, others atomic.Int32
	restart := func(ctx context.Context, req fixer.FixRequest) (fixer.FixResult, error) {
		if req.ServerID == "hopeless" {
			hopeless.Add(1)
			return fixer.FixResult{Outcome: fixer.OutcomeFailed, FailureMsg: "still down"}, nil
		}
		others.Add(1)
		return fixer.FixResult{Outcome: fixer.OutcomeSuccess}, b.PublishEvents(ctx, []schema.Event{{Proxy: "edge", Server: req.ServerID, Kind: schema.KindOK}})
	}
	stop, err := (&fixer.Host{Proxy: "edge", Fixers: map[string]fixer.FixerFunc{"session_restart": restart}}).Start(b.Conn())
	testrig.Must(t, err)
	defer stop()

	const lost = "MCPX_STDIO_CONNECTION_LOST"
	testrig.Must(t, b.PublishEvents(t.Context(), []schema.Event{
		{Proxy: "edge", Server: "from old logs", Code: lost, Backfill: true},
		{Proxy: "edge", Server: "not retryable", Code: schema.STDIOSpawnEACCES},
		{Proxy: "edge", Server: "flaky", Code: lost},
		{Proxy: "edge", Server: "hopeless", Code: lost},
	}))
	for server, phase := range map[string]string{"flaky": "repaired", "hopeless": "gave_up"} {
		testrig.Eventually(t, server+" to be "+phase, func() bool { step := s.row(server).Healing; return step != nil && step.Phase == phase })
	}
	if step := s.row("hopeless").Healing; step.Attempts != 2 || step.LastError != "still down" || hopeless.Load() != 2 || others.Load() != 1 {
		t.Errorf("%d and %d restarts, ending in %+v", hopeless.Load(), others.Load(), step)
	}
	if step := s.row("not retryable").Healing; step != nil {
		t.Errorf("healed a code outside the policy: %+v", step)
	}
}
