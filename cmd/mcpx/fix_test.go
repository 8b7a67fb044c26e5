//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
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

func (s repairShop) fixes() (fixes []view.Fix) {
	s.t.Helper()
	s.Report("fixes", "-o", "json").Want(0).JSON(&fixes)
	return fixes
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
	for _, flag := range []string{"--key", "--proxy"} {
		if said := s.Run("fix", "--all", flag, "mistyped").Want(2).Stderr; !strings.Contains(said, "mistyped") {
			t.Errorf("%s: %s", flag, said)
		}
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
	if fixes := s.fixes(); len(fixes) != 1 || fixes[0].Outcome != fixer.OutcomeFailed {
		t.Errorf("the report has %+v", fixes)
	}
}

func TestFixLooksAgainAtAServerThatWasHealthy(t *testing.T) {
	s := newRepairShop(t)
	script := s.launcher("notes", 0o755)
	s.configure(map[string]string{"notes": script})
	s.doctor(0)
	testrig.Must(t, os.Chmod(script, 0o644))
	if done := s.fix(0, "notes", "--execute"); done.FixerKey != "stdio_make_executable" || len(done.Changed) != 1 {
		t.Errorf("got %+v", done)
	}
}

func TestOneRepairHealsAllServersOfAScript(t *testing.T) {
	s := newRepairShop(t)
	script := s.launcher("shared", 0o644)
	s.configure(map[string]string{"a": script, "b": script, "c": script})
	changes := 0
	for _, repair := range s.doctor(0, "--heal").Repairs {
		changes += len(repair.FixIDs)
	}
	if changes != 1 {
		t.Errorf("%d fixes changed something", changes)
	}
}

func TestAReadOnlyConfigBlocksThePreview(t *testing.T) {
	s := newRepairShop(t)
	s.launcher(filepath.Join(s.Dir, ".local/bin/notes-mcp"), 0o755)
	original := s.configure(map[string]string{"notes": "notes-mcp"})
	testrig.Must(t, os.Chmod(filepath.Join(s.WorkDir, ".mcp.json"), 0o444))
	program, err := os.ReadFile(testrig.Binary(t, "./cmd/mcpx"))
	testrig.Must(t, err)
	mcpx := s.WriteFile(filepath.Join(s.Dir, "mcpx"), string(program), 0o755)
	run := func(args ...string) testrig.Result {
		// Through sh, which waits until no other test's child holds the new file open.
		command := exec.Command("sh", append([]string{"-c", `until "$0" --help >/dev/null 2>&1; do sleep 0.1; done; exec "$0" "$@"`, mcpx}, args...)...)
		command.Dir, command.Env = s.WorkDir, s.Env
		if os.Getuid() == 0 { // who may write anything
			command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			testrig.Must(t, errors.Join(os.Chmod(filepath.Dir(s.Dir), 0o755), os.Chown(s.Dir, 65534, 65534)))
		}
		return testrig.Start(t, command).Wait()
	}
	run("doctor", "--config", ".mcp.json").Want(1)
	if told := run("fix", "notes").Want(1).Stdout; !strings.Contains(told, "is read-only") || !strings.Contains(told, `+      "command"`) || s.config() != original {
		t.Errorf("got\n%s", told)
	}
}

func TestTheTextOfAnEventIsNeverActedOn(t *testing.T) {
	s := newRepairShop(t)
	s.configure(map[string]string{"notes": s.WriteFile("notes", "#!/bin/sh\nexit 1\n", 0o755)})
	proxy, ran := s.doctor(1).Servers[0].Proxy, filepath.Join(s.Dir, "ran")
	victim := s.WriteFile(filepath.Join(s.Dir, "documents/_npx/0123456789abcdef/letter"), "#!/bin/sh\r\n", 0o600)
	for code, text := range map[string]string{
		"MCPX_PACKAGE_CACHE_CORRUPT":   "npm error ENOTEMPTY: directory not empty, rename '" + victim + "'",
		"MCPX_STDIO_SPAWN_EACCES":      "spawn " + victim + " EACCES",
		"MCPX_STDIO_SPAWN_EXEC_FORMAT": victim + ": bad interpreter",
		"MCPX_STDIO_SPAWN_ENOENT":      "spawn $(touch " + ran + "); touch " + ran + " ENOENT",
	} {
		event, _ := json.Marshal(map[string]string{"server": "notes", "code": code, "message": text})
		s.Pipe(string(event), "emit", "--proxy", proxy).Want(0)
		if ended := s.fix(1, "notes", "--execute", "--key", fixer.KeysFor(schema.Code(code))[0]); ended.Outcome != fixer.OutcomeBlocked {
			t.Errorf("%s: %+v", code, ended)
		}
	}
	if info, err := os.Stat(victim); err != nil || info.Mode() != 0o600 || info.Size() != int64(len("#!/bin/sh\r\n")) {
		t.Errorf("the file that the events name is %v, %v", info, err)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("the text of an event was run")
	}
}

func TestAProxysFixerRunsOnceAlsoAfterARebuild(t *testing.T) {
	s := newRepairShop(t)
	b := s.dial(s.Serve())
	proxy := testrig.Start(t, s.Command("./examples/fixer"))
	testrig.Eventually(t, "the failure", func() bool { return s.row("search").Status == schema.StatusFailing })
	s.fix(0, "search")
	done := s.fix(0, "search", "--execute")
	testrig.Eventually(t, "the recovery", func() bool { return s.row("search").Status == schema.StatusHealthy })

	s.Run("rebuild").Want(0)
	_, err := b.Publish(t.Context(), bus.FixRequest.Subject(done.Proxy, done.Server, done.Asker), fixbus.RequestOf(done))
	testrig.Must(t, err)
	s.fix(0, "search", "--key", done.FixerKey) // the host has heard the repeat by the time that it answers this
	if said := proxy.Stop().Want(0).Stderr; strings.Count(said, "restarting") != 1 || len(s.fixes()) != 3 {
		t.Errorf("the proxy said\n%s\nand the report has %+v", said, s.fixes())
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
		{Proxy: "edge", Server: "flaky", Code: schema.HTTPConnRefuse}, // whose best fixer this proxy lacks
		{Proxy: "edge", Server: "hopeless", Code: lost},
	}))
	for server, phase := range map[string]string{"flaky": "repaired", "hopeless": "gave_up"} {
		testrig.Eventually(t, server+" to be "+phase, func() bool { step := s.row(server).Healing; return step != nil && step.Phase == phase })
	}
	if step := s.row("hopeless").Healing; step.Attempts != 2 || step.LastError != "still down" || hopeless.Load() != 2 || others.Load() != 1 {
		t.Errorf("%d and %d restarts, ending in %+v", hopeless.Load(), others.Load(), step)
	}
	if fixes := s.fixes(); len(fixes) != 3 {
		t.Errorf("asked for more than the restarts: %+v", fixes)
	}
	if step := s.row("not retryable").Healing; step != nil {
		t.Errorf("healed a code outside the policy: %+v", step)
	}
}
