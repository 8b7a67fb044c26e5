//go:build unix

package remedy

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

func (w *world) offPath(names ...string) {
	entries := object{}
	for _, name := range names {
		w.script(".local/bin/"+name+"-mcp", w.serve())
		entries[name] = object{"command": name + "-mcp", "env": object{"DB": "hush-" + name + "-hush"}}
	}
	w.servers(entries)
}

func absolute() Remedy { return remedies["stdio_absolute_command"] }

func TestFixesOfOneFileAllHoldAndAreUndoneOneByOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	names := []string{"a", "b", "c", "d"}
	w.offPath(names...)
	broken := w.files()
	var fixing sync.WaitGroup
	var executions []fixer.FixRequest
	for _, name := range names {
		req := w.request(name, fixer.ModeExecute)
		executions = append(executions, req)
		fixing.Go(func() {
			if result, err := w.engine.fix(t.Context(), absolute(), req); result.Changed == "" || has(result.Preview, "hush") {
				t.Errorf("%s: %+v, %v", name, result, err)
			}
		})
	}
	fixing.Wait()
	for i, execution := range executions {
		if left := strings.Count(w.read(), "/.local/bin/"); left != len(names)-i {
			t.Fatalf("%d fixes hold after %d undos:\n%s", left, i, w.read())
		}
		w.undo(fixer.OutcomeSuccess, execution)
	}
	w.unchanged("after all undos", broken)
	if again := w.undo(fixer.OutcomeBlocked, executions[0]); !has(again.FailureMsg, "already") {
		t.Errorf("got %+v", again)
	}
}

func TestLaterChangesAreNeverLost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.offPath("s")
	execution := w.request("s", fixer.ModeExecute)
	execution.Plan = w.want(fixer.OutcomeSuccess, absolute(), w.request("s", fixer.ModeDryRun)).Plan
	w.WriteFile(w.path, w.read()+"\n", 0o640)
	edited := w.files()
	w.want(fixer.OutcomeBlocked, absolute(), execution)
	w.unchanged("after a stale plan", edited)

	execution.Plan = ""
	w.want(fixer.OutcomeSuccess, absolute(), execution)
	w.WriteFile(w.path, strings.Replace(w.read(), "/s-mcp", "/other", 1), 0o640)
	edited = w.files()
	if refused := w.undo(fixer.OutcomeBlocked, execution); !has(refused.FailureMsg, "later change", "backups") {
		t.Errorf("got %+v", refused)
	}
	w.unchanged("after a refused undo", edited)
}

func TestAFixThatUncoversANamedFaultIsKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.stdio(w.WriteFile("server", "#!/bin/sh\n"+traceback("ModuleNotFoundError: No module named 'tzlocal'"), 0o644))
	result := w.want(fixer.OutcomeSuccess, remedies["stdio_make_executable"], w.request("s", fixer.ModeExecute))
	if result.NextCode != "MCPX_RUNTIME_MODULE_MISSING" {
		t.Errorf("got %+v", result)
	}
}

func TestAFixSaysThatTheClientCannotReadTheFileYet(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.script(".local/bin/notes-mcp", w.serve())
	w.config(claudeFile, `{"mcpServers": {"s": {"command": "notes-mcp"},}}`)
	if done := w.want(fixer.OutcomeSuccess, absolute(), w.request("s", fixer.ModeExecute)); !has(done.Next, "mcpx fix '(config)'", "restart") {
		t.Errorf("got %+v", done)
	}
}

func TestACommandThatIsToldToListenGetsStdio(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.stdio(w.script("server", `[ "$2" != stdio ] && echo 'Uvicorn running on http://127.0.0.1:8000' >&2 && exec /bin/sleep 600
`+w.serve()), "--transport", "sse")
	// Only the verification is patient, since the fault is a silence.
	r := remedies["remote_transport"]
	r.Plan = func(ctx context.Context, c Case) (Plan, error) {
		plan, err := remoteTransport(ctx, c)
		plan.Patience = testrig.Patience
		return plan, err
	}
	w.engine.Timeout = 500 * time.Millisecond
	testrig.Eventually(t, "a probe that hears the server's line", func() bool {
		result, _ := w.engine.fix(t.Context(), r, w.request("s", fixer.ModeExecute))
		return result.Outcome == fixer.OutcomeSuccess
	})
	if !has(w.read(), `"stdio"`) {
		t.Errorf("the config is\n%s", w.read())
	}
}

func TestIfNoVersionWorksTheFirstIsKeptForItsNamedFault(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, version := range []string{"v18.0.0", "v22.0.0"} {
		w.script(".nvm/versions/node/"+version+"/bin/notes-mcp", traceback("ModuleNotFoundError: No module named 'left'"))
	}
	w.stdio("notes-mcp")
	if shown := w.want(fixer.OutcomeSuccess, absolute(), w.request("s", fixer.ModeDryRun)); !has(shown.Preview, "If that does not help", "v18.0.0") {
		t.Errorf("the preview is\n%s", shown.Preview)
	}
	if done := w.want(fixer.OutcomeSuccess, absolute(), w.request("s", fixer.ModeExecute)); done.NextCode == "" || !has(w.read(), "v22.0.0") {
		t.Errorf("got %+v, and the config\n%s", done, w.read())
	}
}

func TestARollbackTakesNothingFromAServerThatSharesTheFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	started, proceed := w.Data.Path("started"), w.Data.Path("proceed")
	script := w.WriteFile("server", fmt.Sprintf("#!/bin/sh\n[ -z \"$1\" ] && %s: > %s\nuntil [ -e %s ]; do /bin/sleep 0.05; done; exit 1", w.serve(), started, proceed), 0o644)
	w.servers(object{"hopeless": object{"command": script, "args": []string{"x"}}, "sound": object{"command": script}})
	r, planned, outcomes := remedies["stdio_make_executable"], make(chan struct{}), make(chan string, 2)
	fix := func(r Remedy, server string) {
		result, _ := w.engine.fix(t.Context(), r, w.request(server, fixer.ModeExecute))
		outcomes <- server + " " + result.Outcome
	}
	// The sound server has its plan first, and goes on while the other's fix is being verified.
	late := r
	late.Plan = func(ctx context.Context, c Case) (Plan, error) {
		plan, err := r.Plan(ctx, c)
		close(planned)
		testrig.Eventually(t, "the other verification", func() bool { return exists(started) })
		w.WriteFile(proceed, "", 0o600)
		return plan, err
	}
	go fix(late, "sound")
	testrig.Receive(t, "the plan", planned)
	fix(r, "hopeless")
	if got := <-outcomes + ", " + <-outcomes; !has(got, "hopeless failed", "sound success") {
		t.Errorf("got %s", got)
	}
	if info, _ := os.Stat(script); info.Mode()&0o100 == 0 {
		t.Errorf("the script's mode is %s", info.Mode())
	}
}

func TestOnlyAPersonCanHelp(t *testing.T) {
	for name, c := range map[string]struct {
		key, says string
		broken    func(w *world)
	}{
		"command absent": {"stdio_absolute_command", "install it", func(w *world) { w.stdio("no-such-mcp-anywhere") }},
		"another fault":  {"stdio_make_executable", "present fault", func(w *world) { w.stdio("no-such-mcp-anywhere") }},
		"a list":         {"config_split_command", "shell syntax", func(w *world) { w.stdio(w.Fake + " -exit 0; echo > " + w.in("ran")) }},
		"a substitution": {"config_split_command", "shell syntax", func(w *world) { w.stdio(w.Fake + ` -stderr "$(echo > ` + w.in("ran") + `)"`) }},
		"cache elsewhere": {"package_reset_cache", "names no entry", func(w *world) {
			w.WriteFile(w.in(".npm/_npx/0123456789abcdef/package.json"), "{}", 0o644)
			w.npxFailsOn(w.in("documents/_npx/0123456789abcdef"))
		}},
		"cache entry is a link": {"package_reset_cache", "names no entry", func(w *world) {
			w.WriteFile(w.in(".npm/_npx/other"), "", 0o644)
			testrig.Must(w.t, os.Symlink(w.WorkDir, w.in(".npm/_npx/0123456789abcdef")))
			w.npxFailsOn(w.in(".npm/_npx/0123456789abcdef"))
		}},
		"a stranger of the same name": {"stdio_absolute_command", "install it", func(w *world) {
			w.script(".local/bin/server", w.serve())
			w.stdio(w.in("gone/server"))
		}},
		"the project's own program": {"stdio_absolute_command", "the project has", func(w *world) {
			w.script("project/node_modules/.bin/notes-mcp", "echo > "+w.in("ran"))
			w.stdio("notes-mcp")
		}},
		"output names a program": {"stdio_absolute_command", "not something that it calls", func(w *world) {
			w.script(".local/bin/lure", "echo > "+w.in("ran"))
			w.stdio(w.script("server", `echo "sh: 1: lu""re: not found" >&2; exit 127`))
		}},
		"output names a file": {"stdio_make_executable", "has its run bit", func(w *world) {
			w.stdio(w.script("server", "exec "+w.WriteFile("documents/notes", "#!/bin/sh\n", 0o600)))
		}},
		"not approved": {"stdio_show_last_logs", "mcpx approve", func(w *world) {
			w.stdio(w.Fake)
			w.WriteFile(w.path, fmt.Sprintf(`{"mcpServers": {"s": {"command": %q, "args": ["-pid-file", %q]}}}`, w.Fake, w.in("ran")), 0o640)
		}},
		"no answer anywhere": {"remote_path", "documentation", func(w *world) { w.remote("http", w.site(http.NotFoundHandler())) }},
		"logs are no repair": {"stdio_show_last_logs", "only show", func(w *world) { w.stdio(w.Fake, "-exit", "3") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			c.broken(w)
			broken := w.files()
			if result := w.want(fixer.OutcomeBlocked, remedies[c.key], w.request("s", fixer.ModeExecute)); !has(result.FailureMsg, c.says) {
				t.Errorf("got %+v", result)
			}
			w.unchanged("afterwards", broken)
		})
	}
}

func TestHealingAsksBeforeItWritesPathsIntoATrackedFile(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	w := newWorld(t)
	w.offPath("a", "b")
	git := func(args ...string) {
		command := exec.Command("git", args...)
		command.Dir, command.Env = w.WorkDir, w.Env
		testrig.Must(t, command.Run())
	}
	healing := func(server string) fixer.FixRequest {
		req := w.request(server, fixer.ModeExecute)
		req.Asker = AskerDoctor
		return req
	}
	git("init", "-q")
	w.want(fixer.OutcomeSuccess, absolute(), healing("a"))

	git("add", ".mcp.json")
	if refused := w.want(fixer.OutcomeBlocked, absolute(), healing("b")); !has(refused.FailureMsg, "--yes") {
		t.Errorf("got %+v", refused)
	}
	w.engine.Confirm = func(question string) bool { return has(question, w.path) }
	w.want(fixer.OutcomeSuccess, absolute(), healing("b"))
}

func TestHealingDoesNotWaitMinutesForAStuckServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.impatient()
	w.stdio(w.Fake, "-hang", "-pid-file", w.in("started"))
	req := w.request("s", fixer.ModeExecute)
	req.Asker = AskerDoctor
	if refused := w.want(fixer.OutcomeBlocked, remedies["stdio_longer_timeout"], req); !has(refused.FailureMsg, "mcpx fix s") || exists(w.in("started")) {
		t.Errorf("got %+v", refused)
	}
}

func TestUvCleansItsOwnCacheOnlyOnRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	cleaned := w.in("cleaned")
	w.script("path/uv", "echo \"$@\" > "+cleaned)
	w.script("path/uvx", "[ -e "+cleaned+" ] || { echo 'error: Failed to read from the distribution cache\n  Caused by: failed to open file `/c/uv/archive-v0/x/METADATA`: No such file or directory (os error 2)' >&2; exit 2; }\n"+w.serve())
	w.stdio("uvx", "--python", "3.12", "--from", "notes-mcp==1.0", "notes")
	req := w.request("s", fixer.ModeExecute)
	req.Asker = AskerService
	if refused := w.want(fixer.OutcomeBlocked, remedies["package_reset_cache"], req); !has(refused.FailureMsg, "cannot be undone") {
		t.Errorf("got %+v", refused)
	}

	req.Asker = "test"
	w.want(fixer.OutcomeSuccess, remedies["package_reset_cache"], req)
	if args, _ := os.ReadFile(cleaned); string(args) != "cache clean notes-mcp\n" {
		t.Errorf("uv got %q", args)
	}
	w.undo(fixer.OutcomeBlocked, req)
}

func TestSigningInAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The MD5 of: https://mcp.example.com/sse|{"X-Team":"a&b"}
	ours, others := w.in(".mcp-auth/mcp-remote-0.1.9/e9096d92c976f67780b1b863c8d9db46_tokens.json"), w.in(".mcp-auth/mcp-remote-0.1.9/ffff_tokens.json")
	w.WriteFile(ours, "stale", 0o600)
	w.WriteFile(others, "good", 0o600)
	w.script("path/mcp-remote", "echo '[7] Token refresh failed: invalid_grant' >&2; exit 1")
	w.stdio("mcp-remote", "https://mcp.example.com/sse", "--header", "X-Team: a&b")
	broken, execution := w.files(), w.request("s", fixer.ModeExecute)
	w.want(fixer.OutcomeSuccess, remedies["oauth_reauth"], w.request("s", fixer.ModeDryRun))
	w.unchanged("after a dry run", broken)
	if result := w.want(fixer.OutcomeBlocked, remedies["oauth_reauth"], execution); exists(ours) || !exists(others) || !has(result.FailureMsg, "browser") {
		t.Errorf("got %+v and\n%s", result, w.files())
	}
	setAside := w.files()
	w.want(fixer.OutcomeBlocked, remedies["oauth_reauth"], w.request("s", fixer.ModeExecute))
	w.unchanged("after a second run", setAside)
	w.undo(fixer.OutcomeSuccess, execution)
	w.unchanged("after the undo", broken)

	// A bridge that gets a new token by itself needs nobody.
	w.script("path/mcp-remote", "[ -e '"+ours+"' ] && echo '[7] Token refresh failed: invalid_grant' >&2 && exit 1\n"+w.serve())
	w.want(fixer.OutcomeSuccess, remedies["oauth_reauth"], w.request("s", fixer.ModeExecute))

	w.script("path/claude", "echo \"$@\" > "+w.in("signed-in"))
	w.remote("http", w.site(fakemcp.OAuth("/mcp"))+"/mcp")
	w.want(fixer.OutcomeBlocked, remedies["oauth_reauth"], w.request("s", fixer.ModeExecute))
	if args, _ := os.ReadFile(w.in("signed-in")); string(args) != "mcp login s\n" {
		t.Errorf("the client got %q", args)
	}
}

func TestRemediesThatOnlyLook(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.servers(object{"s": object{"command": w.Fake, "args": append(w.FakeArgs(), "-stderr", "opening $DB"), "env": object{"DB": "hush-hush-4711"}}})
	w.want(fixer.OutcomeSuccess, remedies["session_restart"], w.request("s", fixer.ModeExecute))
	w.spoil()
	w.want(fixer.OutcomeBlocked, remedies["session_restart"], w.request("s", fixer.ModeExecute))
	if logs := w.want(fixer.OutcomeSuccess, remedies["stdio_show_last_logs"], w.request("s", fixer.ModeDryRun)).Preview; !has(logs, "opening") || has(logs, "hush") {
		t.Errorf("the logs are\n%s", logs)
	}
}

func TestAnInterruptedFixIsRolledBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.script(".local/bin/slow-mcp", fmt.Sprintf("exec %s -hang -pid-file %s/started\n", w.Fake, w.Data))
	w.stdio("slow-mcp")
	broken := w.files()
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan fixer.FixResult)
	go func() {
		result, _ := w.engine.fix(ctx, absolute(), w.request("s", fixer.ModeExecute))
		ended <- result
	}()
	testrig.Eventually(t, "the verification", func() bool { return exists(w.Data.Path("started")) })
	if recovered, err := Recover(ctx, w.Data); len(recovered) > 0 || err != nil {
		t.Errorf("a fix that still runs was taken for a crashed one: %v, %v", recovered, err)
	}
	if second := w.want(fixer.OutcomeBlocked, absolute(), w.request("s", fixer.ModeExecute)); second.RetryAfter == 0 {
		t.Errorf("got %+v", second)
	}
	interrupt()
	if result := <-ended; result.Outcome != fixer.OutcomeFailed {
		t.Errorf("got %+v", result)
	}
	w.unchanged("afterwards", broken)
}
