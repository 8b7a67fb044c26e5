//go:build unix

package doctor_test

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestWithNoConfigThePipelineRunsAndNothingIsRecorded(t *testing.T) {
	u := newUser(t)
	wantText(t, u.Run("doctor").Want(0).Stdout, "~/.claude.json", "ran embedded", "doctor --config examples/.mcp.json")
	if report := u.doctor(0); report.Servers == nil || len(report.Servers) > 0 {
		t.Errorf("servers = %#v", report.Servers)
	}
	u.own(object{})
	wantText(t, u.Run("doctor").Want(0).Stdout, "No MCP servers are configured", "doctor --config examples/.mcp.json")
	var events []schema.Event
	if u.Report("events", "-o", "json").Want(0).JSON(&events); len(events) > 0 {
		t.Errorf("recorded %+v", events)
	}
}

func TestEachServerGetsItsCodeAndTheReportAgrees(t *testing.T) {
	u := newUser(t)
	site := httptest.NewServer(fakemcp.Server{}.Streamable("/mcp"))
	defer site.Close()
	u.configure(".mcp.json", object{
		"fine":    u.fake("-stderr", "ERROR: no cache, going on without"),
		"remote":  object{"type": "http", "url": site.URL + "/mcp"},
		"lost":    object{"type": "http", "url": site.URL},
		"absent":  object{"command": "no-such-server"},
		"chatty":  u.fake("-stdout", "hello\n"),
		"keyless": u.fake("-need-env", "SOME_API_KEY"),
		"mute":    u.fake("-exit", "0"),
	})
	want := map[string]string{
		"fine": "healthy", "remote": "healthy", "lost": "failing HTTP_404", "absent": "failing STDIO_SPAWN_ENOENT",
		"chatty": "degraded STDIO_STDOUT_NOISE", "keyless": "failing CONFIG_MISSING_SECRET", "mute": "failing STDIO_EXIT_BEFORE_INITIALIZE",
	}
	u.want(u.doctor(1, "--config", ".mcp.json"), want)
	u.wantStored(want)

	wantText(t, u.Run("doctor", patiently).Want(1).Stdout,
		"FAIL  absent", "ok    fine", "info  chatty", "mcpx fix lost", "7 servers: 2 healthy, 1 degraded, 4 failing", "doctor --heal")
	u.want(u.doctor(0, "chatty"), map[string]string{"chatty": want["chatty"]})
	wantText(t, u.Run("doctor", "fine", "-o", "csv", patiently).Want(0).Stdout, "server,proxy,status,result", "healthy,ok")
}

func TestAFixIsOfferedOnlyWhereItHasAPlan(t *testing.T) {
	u := newUser(t)
	u.own(object{"s": object{"command": "notes-server"}})
	if output := u.Run("doctor").Want(1).Stdout; strings.Contains(output, "mcpx fix") || strings.Contains(output, "--heal") {
		t.Errorf("a fix is offered for a command that is installed nowhere:\n%s", output)
	}
	u.WriteFile(u.path(".local/bin/notes-server"), "#!/bin/sh\n", 0o755)
	wantText(t, u.Run("doctor").Want(1).Stdout, "mcpx fix s", "mcpx doctor --heal")
}

func TestWrongUseGetsOneClearLine(t *testing.T) {
	u := newUser(t)
	u.own(object{"notes": u.fake()})
	for args, want := range map[string]string{
		"nots":               "there are: notes",
		"--config gone.json": "gone.json",
		"--config=":          "--config needs",
		"--client emacs":     "emacs",
		"--proxy far/away":   "far/away",
		"--timeout 0s":       "--timeout",
	} {
		result := u.Run(append([]string{"doctor"}, strings.Fields(args)...)...).Want(2)
		if wantText(t, result.Stderr, want); strings.Count(result.Stderr, "\n") != 1 || result.Stdout != "" {
			t.Errorf("%s: stdout %q, stderr %q", args, result.Stdout, result.Stderr)
		}
	}
}

func TestOneProxyIsCheckedWithoutAnothersFaults(t *testing.T) {
	u := newUser(t)
	u.own(object{"s": u.fake()})
	u.WriteFile(u.path(".cursor/mcp.json"), "{", 0o644)
	all := u.doctor(1).Servers
	u.want(u.doctor(0, "--proxy", all[len(all)-1].Proxy), healthy)
}

func TestStateFollowsTheFile(t *testing.T) {
	u := newUser(t)
	u.own(object{"stays": u.fake("-exit", "0"), "leaves": u.fake()})
	u.doctor(1)

	u.WriteFile(u.path(".claude.json"), `{"mcpServers": {`, 0o644)
	u.want(u.doctor(1), map[string]string{"(config)": "failing CONFIG_PARSE_ERROR"})

	u.own(object{"stays": u.fake("-stdout", "hello\n")})
	want := map[string]string{"(config)": "healthy", "stays": "degraded STDIO_STDOUT_NOISE", "leaves": "removed"}
	report := u.doctor(0)
	u.want(report, want)
	u.wantStored(want)
	wantCheck(t, report.Servers[1].Checks, doctor.Info, "before this check it was failing")
	u.want(u.doctor(0), map[string]string{"stays": want["stays"]})
}

func TestAServerThatWorksInARefusedFileIsSaidNotToLoad(t *testing.T) {
	u := newUser(t)
	u.own(object{"s": u.fake()})
	content, err := os.ReadFile(u.path(".claude.json"))
	testrig.Must(t, err)
	u.WriteFile(u.path(".claude.json"), "// mine\n"+string(content), 0o644)
	wantCheck(t, u.doctor(1).Servers[1].Checks, doctor.Info, "does not load it")
}

func TestAMistakeWithNoSureFixIsLeftToTheUser(t *testing.T) {
	u := newUser(t)
	path := u.WriteFile(u.path(".cursor/mcp.json"), `{"mcpServers": {}} {}`, 0o644)
	wantText(t, u.Run("doctor").Want(1).Stdout, "Correct the file at that place")
	testrig.Must(t, os.Remove(path))
	wantText(t, u.Run("doctor").Want(0).Stdout, "is gone")
}

func TestAProxysOwnQuarantineIsLeftToThatProxy(t *testing.T) {
	u := newUser(t)
	u.WriteFile(u.path(".mcpproxy/mcp_config.json"), `{"mcpServers": [{"name": "s", "command": "srv", "enabled": true, "quarantined": true}]}`, 0o644)
	if output := u.Run("doctor").Want(1).Stdout; strings.Contains(output, "mcpx approve") || !strings.Contains(output, "approve it in mcpproxy") {
		t.Errorf("got:\n%s", output)
	}
}

func TestWhatIsOffOrUnknowableIsNotStarted(t *testing.T) {
	u := newUser(t)
	off, secret := u.fake("-pid-file", u.path("pids")), u.fake("-pid-file", u.path("pids"), "-description", "${input:word}")
	off["disabled"], secret["env"] = true, object{"WORD": "${input:word}"}
	u.configure(u.path(".cline/data/settings/cline_mcp_settings.json"), object{"off": off})
	u.configure(".vscode/mcp.json", object{"asks": secret})
	content, err := os.ReadFile(filepath.Join(u.WorkDir, ".vscode/mcp.json"))
	testrig.Must(t, err)
	u.WriteFile(".vscode/mcp.json", strings.Replace(string(content), `"mcpServers"`, `"inputs": [{"id": "word"}], "servers"`, 1), 0o644)

	wantCheck(t, u.doctor(0, "--client", "cline").Servers[0].Checks, doctor.Info, "not started")
	checks := u.doctor(0, "--config", ".vscode/mcp.json").Servers[0].Checks
	if wantCheck(t, checks, doctor.Info, "not checked"); len(checks[0].Details) > 0 {
		t.Errorf("of what only the client knows, the doctor says %q", checks[0].Details)
	}
	if pids := fakemcp.Pids(u.path("pids")); len(pids) > 0 {
		t.Errorf("started %v", pids)
	}
}

func TestASecretReachesNeitherOutputNorStorage(t *testing.T) {
	u := newUser(t)
	secret := "plain-words-" + "no-rule-knows"
	leaky := u.fake("-stderr", "cannot use $ACCESS_TOKEN \x1b[2J", "-exit", "1")
	leaky["env"] = object{"ACCESS_TOKEN": secret}
	u.own(object{"leaky": leaky})
	output := u.Run("doctor", patiently).Want(1).Stdout + u.Run("doctor", "-o", "json", patiently).Want(1).Stdout
	if wantText(t, output, "cannot use [REDACTED]", "ACCESS_TOKEN is set"); strings.Contains(output, secret) || strings.Contains(output, "\x1b") {
		t.Errorf("unsafe output:\n%q", output)
	}
	testrig.Must(t, filepath.WalkDir(string(u.Data), func(path string, _ os.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
}

func TestAHangHoldsUpNobodyAndCtrlCEndsIt(t *testing.T) {
	u := newUser(t)
	pids := u.path("pids")
	u.own(object{"quick": u.fake(), "stuck": u.fake("-hang", "-stubborn", "-pid-file", pids, "-child", pids, "-detach")})
	first := u.Start("doctor", "--timeout=10m")
	testrig.Eventually(t, "the first result", func() bool { return strings.Contains(first.Stdout(), "ok    quick") })
	testrig.Eventually(t, "the stuck tree", func() bool { return len(fakemcp.Pids(pids)) == 2 })

	u.want(u.doctor(0, "quick"), map[string]string{"quick": "healthy"})

	wantText(t, first.Stop().Want(2).Stderr, "interrupted")
	for _, pid := range fakemcp.Pids(pids) {
		testrig.Eventually(t, "the process to be gone", func() bool { return !fakemcp.Running(pid) })
	}
	u.wantStored(map[string]string{"quick": "healthy"})
}

func TestServersEndThoughTheDoctorLosesItsReaderAndIsInterruptedAgainAndAgain(t *testing.T) {
	u := newUser(t)
	pids := u.path("pids")
	u.own(object{"quick": u.fake(), "stuck": u.fake("-hang", "-stubborn", "-pid-file", pids, "-child", pids, "-detach")})
	reader, writer, err := os.Pipe()
	testrig.Must(t, err)
	defer writer.Close()
	testrig.Must(t, reader.Close())
	cmd := u.Command("./cmd/mcpx", "doctor", "--timeout=80s")
	cmd.Stdout = writer
	testrig.Must(t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	testrig.Eventually(t, "the stuck tree and the first result", func() bool {
		return len(fakemcp.Pids(pids)) == 2 && strings.Contains(u.Report().Stdout, "quick")
	})
	testrig.Eventually(t, "the doctor to end", func() bool {
		_ = cmd.Process.Signal(os.Interrupt)
		return len(ended) > 0
	})
	for _, pid := range fakemcp.Pids(pids) {
		testrig.Eventually(t, "the process to be gone", func() bool { return !fakemcp.Running(pid) })
	}
}

func TestDoctorsAtOnceAllRecord(t *testing.T) {
	u := newUser(t)
	u.own(object{"fine": u.fake(), "mute": u.fake("-exit", "0")})
	for _, running := range []*testrig.Process{u.Start("doctor", patiently), u.Start("doctor", patiently), u.Start("doctor", patiently)} {
		wantText(t, running.Wait().Want(1).Stdout, "1 healthy, 1 failing")
	}
	var events []schema.Event
	if u.Report("events", "--server", "mute", "-o", "json").Want(0).JSON(&events); len(events) != 3 {
		t.Errorf("recorded %+v", events)
	}
}

func TestAHangIsATimeOut(t *testing.T) {
	u := newUser(t)
	u.own(object{"stuck": u.fake("-hang")})
	u.want(u.doctor(1, "--timeout=100ms"), map[string]string{"stuck": "failing STDIO_HANDSHAKE_TIMEOUT"})
}

func TestTheRunningServiceIsUsed(t *testing.T) {
	u := newUser(t)
	u.own(object{"fine": u.fake()})
	u.Serve()
	wantCheck(t, u.doctor(0).Checks, doctor.OK, "the service is running, with healing off")
	u.wantStored(map[string]string{"fine": "healthy"})
}

func TestTheShellPrefixIsTriedApart(t *testing.T) {
	u := newUser(t)
	u.own(object{"fine": u.fake("-description", "it's two words"), "absent": object{"command": "no-such-server"}})
	u.Env = append(u.Env, "CLAUDE_CODE_SHELL_PREFIX="+u.path("prefix"))
	const absent = "failing STDIO_SPAWN_ENOENT"

	u.WriteFile(u.path("prefix"), "#!/bin/sh\nexec \"$1\"\n", 0o755)
	u.want(u.doctor(1), map[string]string{"fine": "failing STDIO_SHELL_PREFIX_FAILED", "absent": absent})

	u.WriteFile(u.path("prefix"), "#!/bin/sh\nexec /bin/sh -c \"$1\"\n", 0o755)
	u.want(u.doctor(1), map[string]string{"fine": "healthy", "absent": absent})

	u.WriteFile(u.path("prefix"), "#!/bin/sh\necho hello\nexec /bin/sh -c \"$1\"\n", 0o755)
	wantCheck(t, u.doctor(0, "fine").Servers[0].Checks, doctor.Info, "comes from the shell prefix")
}

func TestOfAWrappedEntryTheCommandInsideIsProbed(t *testing.T) {
	u := newUser(t)
	line := []string{"wrap", "--server", "s", "--", testrig.Binary(t, fakemcp.Program), "-stdout", "Loading... "}
	u.own(object{"s": object{"command": testrig.Binary(t, "./cmd/mcpx"), "args": line}})
	u.want(u.doctor(0), map[string]string{"s": "healthy"})

	u.own(object{"s": object{"command": u.path("gone/mcpx"), "args": line}})
	u.want(u.doctor(1), map[string]string{"s": "failing STDIO_SPAWN_ENOENT"})
}

func TestTheSampleWorksFromTheCheckout(t *testing.T) {
	u := newUser(t)
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	testrig.Must(t, err)
	build, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	u.Env = append(u.Env, "GOCACHE="+build, "GOMODCACHE="+modules, "XDG_CONFIG_HOME=/dev/null") // so that go leaves no telemetry in the home
	u.WorkDir = testrig.Root()
	u.want(u.doctor(1, "--config", "examples/.mcp.json"), map[string]string{
		"greeter": "healthy", "chatty": "degraded STDIO_STDOUT_NOISE", "weather": "failing CONFIG_MISSING_SECRET",
		"one-line": "failing CONFIG_COMMAND_HAS_ARGS", "not-installed": "failing STDIO_SPAWN_ENOENT",
	})
}

func TestListCodesGivesTheCatalogAndItsFixers(t *testing.T) {
	u := newUser(t)
	var catalog []schema.CatalogEntry
	if u.Run("doctor", "list-codes", "-o", "json").Want(0).JSON(&catalog); len(catalog) != len(schema.All()) {
		t.Errorf("%d codes, want %d", len(catalog), len(schema.All()))
	}
	wantText(t, u.Run("doctor", "list-codes").Want(0).Stdout, "MCPX_STDIO_SPAWN_EACCES", "stdio_make_executable")
}
