//go:build unix

package probe_test

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

const initialized = `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}}`

// answering writes text after the first request, and then only reads.
func answering(text string) probe.Target {
	return shell(`read request; printf %s "$0"; while read more; do :; done`, text)
}

func shell(script string, args ...string) probe.Target {
	return probe.Target{Command: "/bin/sh", Args: append([]string{"-c", script}, args...)}
}

func write(t *testing.T, path, content string, mode os.FileMode) string {
	t.Helper()
	testrig.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testrig.Must(t, os.WriteFile(path, []byte(content), mode))
	return path
}

// disguised is the test server under another command's name.
func disguised(t *testing.T, name string, flags ...string) probe.Target {
	path := filepath.Join(t.TempDir(), name)
	testrig.Must(t, os.Symlink(testrig.Binary(t, fakemcp.Program), path))
	return probe.Target{Command: path, Args: flags}
}

func TestHealthyStdioServers(t *testing.T) {
	for name, flags := range map[string][]string{
		"plain":            nil,
		"in pages":         {"-page-size", "2"},
		"an older version": {"-version", "2024-11-05"},
		"modern only":      {"-modern", "-page-size", "2"},
		"loud on stderr":   {"-stderr", "FATAL: cache is unreachable"},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, fake(t, flags...))
			wantHealthy(t, result)
			if len(result.Tools) != 5 || result.Info.Name != "fakemcp" || result.Event.Stderr != "" {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestEachEraGetsAFreshProcess(t *testing.T) {
	pids := filepath.Join(t.TempDir(), "pids")
	if result := run(t, fake(t, "-modern", "-pid-file", pids)); !result.Info.Modern() || len(fakemcp.Pids(pids)) != 2 {
		t.Errorf("agreed on %q after starting %v", result.Info.Protocol, fakemcp.Pids(pids))
	}
}

func TestAModernServerThatIgnoresInitializeIsFound(t *testing.T) {
	wantHealthy(t, runUntil(t, fake(t, "-modern", "-ignore", "initialize"), func(r probe.Result) bool { return r.OK }))
}

func TestAHangIsWaitedForOnce(t *testing.T) {
	pids := filepath.Join(t.TempDir(), "pids")
	result := runUntil(t, fake(t, "-hang", "-pid-file", pids, "-stdout", "Ok to proceed? (y)"), func(r probe.Result) bool {
		defer os.Remove(pids)
		if len(fakemcp.Pids(pids)) > 1 {
			t.Error("the server was started twice")
		}
		return r.Event.Stderr != ""
	})
	wantFailure(t, result, "", "no answer to initialize")
	if result.Event.Stderr != "Ok to proceed? (y)" {
		t.Errorf("last output = %q", result.Event.Stderr)
	}
}

func TestCommandsThatCannotStart(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	testrig.Must(t, os.Symlink("v1/server", link))
	script := func(name, content string, mode os.FileMode) probe.Target {
		return probe.Target{Command: write(t, filepath.Join(dir, name), content, mode), Env: []string{"PATH=" + dir}}
	}
	for name, c := range map[string]struct {
		target     probe.Target
		code, text string
	}{
		"only on our own PATH": {probe.Target{Command: "sh", Env: []string{"PATH=" + dir}}, "STDIO_SPAWN_ENOENT", "not on the PATH"},
		"no such file":         {probe.Target{Command: "./gone", Dir: dir}, "STDIO_SPAWN_ENOENT", filepath.Join(dir, "gone")},
		"no docker":            {probe.Target{Command: "docker", Env: []string{"PATH=" + dir}}, "DOCKER_CLI_NOT_FOUND", "docker"},
		"no working directory": {probe.Target{Command: "/bin/sh", Dir: dir + "/gone"}, "STDIO_CWD_MISSING", dir + "/gone"},
		"a broken link":        {probe.Target{Command: link}, "STDIO_SPAWN_ENOENT", "link to v1/server"},
		"a folder":             {probe.Target{Command: dir}, "STDIO_SPAWN_EACCES", "is a folder"},
		"no run bit":           {script("plain", "#!/bin/sh\n", 0o644), "STDIO_SPAWN_EACCES", "may not be executed"},
		"CRLF":                 {script("crlf", "#!/bin/sh\r\n", 0o755), "STDIO_SPAWN_EXEC_FORMAT", "CRLF"},
		"CRLF after env":       {script("env", "#!/usr/bin/env node\r\n", 0o755), "STDIO_SPAWN_EXEC_FORMAT", "CRLF"},
		"a byte order mark":    {script("bom", "\uFEFF#!/bin/sh\n", 0o755), "STDIO_SPAWN_EXEC_FORMAT", "byte order mark"},
		"no interpreter":       {script("js", "#!/usr/bin/env node\n", 0o755), "STDIO_SPAWN_ENOENT", `script for "node"`},
		"no program":           {script("data", "\x00\x01\x02", 0o755), "STDIO_SPAWN_EXEC_FORMAT", "no program for this system"},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, c.target)
			wantFailure(t, result, c.code, c.text)
			if result.Event.Phase != "spawn" {
				t.Errorf("phase = %q", result.Event.Phase)
			}
		})
	}
}

func TestCommandIsFoundInTheChildsPathAndFolder(t *testing.T) {
	dir := filepath.Dir(disguised(t, "server").Command)
	shadow := filepath.Dir(write(t, filepath.Join(t.TempDir(), "server"), "", 0o644))
	wantHealthy(t, run(t, probe.Target{Command: "server", Env: []string{"PATH=" + shadow + ":" + dir}}))
	wantHealthy(t, run(t, probe.Target{Command: "./server", Dir: dir}))
}

func TestFaultsThatShowAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		target     probe.Target
		code, text string
	}{
		"a banner without a line end": {fake(t, "-stdout", "Loading {x}... "), "STDIO_STDOUT_NOISE", `"Loading {x}..."`},
		"text after the reply":        {answering(initialized + " done\n"), "STDIO_STDOUT_NOISE", `"done"`},
		"LSP framing":                 {answering("Content-Length: 9\r\n\r\n" + initialized), "STDIO_HANDSHAKE_INVALID", "Content-Length"},
		"indented JSON":               {answering("{\n" + initialized[1:len(initialized)-1] + "\n}\n"), "STDIO_HANDSHAKE_INVALID", "several lines"},
		"no JSON-RPC":                 {answering(`{"id":1,"status":"up"}` + "\n"), "STDIO_HANDSHAKE_INVALID", "no JSON-RPC 2.0"},
		"an empty result":             {answering(`{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"), "STDIO_HANDSHAKE_INVALID", "protocolVersion"},
		"UTF-16":                      {shell(`read request; printf '{\0"\0j\0s\0o\0n\0r\0p\0c\0"\0\n\0'; cat >/dev/null`), "STDIO_HANDSHAKE_INVALID", "UTF-16"},
		"a reply without end":         {shell(`printf '{'; exec cat /dev/zero`), "STDIO_HANDSHAKE_INVALID", "32 MiB"},
		"a list without end":          {shell(`read a; echo "$0"; read b; read c; printf '{'; exec cat /dev/zero`, strings.Replace(initialized, "{}", `{"tools":{}}`, 1)), "PROTOCOL_LIMIT_EXCEEDED", "32 MiB"},
		"an echo":                     {probe.Target{Command: "cat"}, "STDIO_HANDSHAKE_INVALID", "echoes"},
		"an unknown version":          {fake(t, "-version", "1999-01-01"), "PROTOCOL_VERSION_MISMATCH", "1999-01-01"},
		"an error":                    {fake(t, "-refuse", "initialize"), "", "initialize failed: MCP error -32603"},
		"no list":                     {fake(t, "-refuse", "tools/list"), "", "tools/list failed"},
		"a sign-in":                   {fake(t, "-hang", "-stderr", "[7] Please authorize this client by visiting:"), "OAUTH_LOGIN_REQUIRED", "sign-in"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantFailure(t, run(t, c.target), c.code, c.text)
		})
	}
}

func TestFaultsThatShowWhenTheTimeRunsOut(t *testing.T) {
	for text, c := range map[string]struct {
		target probe.Target
		code   string
	}{
		"has no line end":         {answering(initialized), "STDIO_HANDSHAKE_INVALID"},
		"is JSON, but no reply":   {answering(`{"status":"up"}` + "\n"), "STDIO_HANDSHAKE_INVALID"},
		"no reply to it: [1,2]":   {answering("[1,2]\n"), "STDIO_HANDSHAKE_INVALID"},
		"is not valid JSON":       {answering("{'jsonrpc': '2.0', 'id': 1, 'result': {}}\n"), "STDIO_HANDSHAKE_INVALID"},
		"each request with text":  {shell(`while read request; do echo "what?"; done`), "STDIO_STDOUT_NOISE"},
		"binary data":             {answering("\x01\x02\x03\x04\x05\n"), "STDIO_STDOUT_NOISE"},
		"floods stdout":           {shell(`yes "$0" | head -n 2000; cat >/dev/null; :`, strings.Repeat("log ", 200)), "STDIO_STDOUT_NOISE"},
		"does not flush":          {shell(`cat >/dev/null; echo "$0"`, initialized), "STDIO_HANDSHAKE_TIMEOUT"},
		"answers to stderr":       {shell(`echo "$0" >&2; cat >/dev/null; :`, initialized), "STDIO_HANDSHAKE_TIMEOUT"},
		"started in HTTP mode":    {fake(t, "-hang", "-listen", "/mcp"), "PROTOCOL_TRANSPORT_MISMATCH"},
		"no answer to initialize": {fake(t, "-hang", "-listen", "/metrics"), ""},
		"no answer to tools/list": {fake(t, "-ignore", "tools/list"), ""},
		"still downloading":       {disguised(t, "uvx", "-hang", "-stderr", "Downloading numpy (15.3MiB)"), "STDIO_HANDSHAKE_TIMEOUT"},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			wantFailure(t, runUntil(t, c.target, says(text)), c.code, text)
		})
	}
}

func TestAnExitIsReportedAsFactsWithoutSecrets(t *testing.T) {
	secret := "correct horse/" + "battery"
	target := fake(t, "-exit", "3", "-stderr", "login with $PHRASE failed", "-child", filepath.Join(t.TempDir(), "pid"))
	target.Env, target.Secrets = []string{"PHRASE=" + secret}, []string{secret}
	event := run(t, target).Event
	if event.Code != "" || event.ExitCode == nil || *event.ExitCode != 3 || event.Stderr != "login with [REDACTED] failed" {
		t.Errorf("got %+v", event)
	}
}

func TestThePipesOfADeadServerAreReadToTheirEnd(t *testing.T) {
	ready := filepath.Join(t.TempDir(), "ready")
	event := run(t, shell(`(trap 'echo "last words" >&2; exit' TERM; : >"$0"; sleep 600 & wait) &
		until [ -e "$0" ]; do sleep 0.01; done; exit 3`, ready)).Event
	if event.ExitCode == nil || *event.ExitCode != 3 || !strings.Contains(event.Stderr, "last words") {
		t.Errorf("got %+v", event)
	}
}

func TestWindowsLineEndsAreBlamedOnlyWhereTheyDidHarm(t *testing.T) {
	script := func(content string) string { return write(t, filepath.Join(t.TempDir(), "start"), content, 0o755) }
	wantFailure(t, run(t, probe.Target{Command: script("#!/bin/sh -e\r\ntrue\r\n")}), "STDIO_SPAWN_EXEC_FORMAT", "CRLF")
	wantFailure(t, run(t, probe.Target{Command: script("#!/bin/sh\nexec cat\r\n")}), "STDIO_SPAWN_EXEC_FORMAT", "CRLF")
	wantFailure(t, run(t, probe.Target{Command: "/bin/sh", Args: []string{script("exec cat\r\n")}}), "STDIO_SPAWN_EXEC_FORMAT", "CRLF")
	wantFailure(t, run(t, probe.Target{Command: "/bin/sh", Args: []string{script("echo no key >&2; exit 1 #\r\n")}}), "", "code 1")
}

func TestEnvTakesNoFlagsInAShebangOnLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems split the line")
	}
	script := write(t, filepath.Join(t.TempDir(), "start"), "#!/usr/bin/env sh -e\n", 0o755)
	wantFailure(t, run(t, probe.Target{Command: script}), "STDIO_SPAWN_EXEC_FORMAT", "env -S")
}

func TestOfBinaryOutputOnlyTheTextIsKept(t *testing.T) {
	result := run(t, shell(`printf '\0\1\2\3x: no\n\377\4the disk is on fire\n' >&2; exit 1`))
	if want := "(binary data)\nthe disk is on fire"; result.Event.Stderr != want {
		t.Errorf("got %q, want %q", result.Event.Stderr, want)
	}
}

func TestAServerThatAsksAndNeverReadsIsStillHeard(t *testing.T) {
	// The answers to its pings are more than a pipe holds.
	target := shell(`read request; yes "$0" | head -n 5000; echo "$1"; exec sleep 600`,
		`{"jsonrpc":"2.0","id":"p","method":"ping"}`, `{"jsonrpc":"2.0","id":1.0,"error":{"code":1,"message":"heard"}}`)
	wantFailure(t, run(t, target), "", "heard")
}

func TestNoiseThatTheHandshakeSurvives(t *testing.T) {
	for _, noise := range []string{"Server ready\n", `{"level":30,"msg":"ready"}` + "\r\n"} {
		result := run(t, fake(t, "-stdout", noise))
		if !result.OK || !result.Event.Survived || result.Event.Code != "MCPX_STDIO_STDOUT_NOISE" || result.Hints.Noise != strings.TrimSpace(noise) {
			t.Errorf("%q: got %+v", noise, result)
		}
	}
	if result := run(t, answering("sending "+initialized+"\n"+initialized+"\n")); !result.OK {
		t.Errorf("a logged copy of the reply hid the reply: %+v", result.Event)
	}
}

func TestAnotherEncodingIsAFaultThatTheHandshakeSurvives(t *testing.T) {
	result := run(t, answering(strings.Replace(initialized, `"s"`, "\"caf\xe9\"", 1)+"\n"))
	if !result.OK || !result.Event.Survived || result.Event.Code != "MCPX_RUNTIME_ENCODING" {
		t.Errorf("got %+v", result)
	}
}

func TestNoiseIsNoFaultBehindAFilter(t *testing.T) {
	target := fake(t, "-stdout", "Ready\nLoading... ")
	target.Filtered = true
	wantHealthy(t, run(t, target))
}

func TestADownloadGetsMoreTime(t *testing.T) {
	target := disguised(t, "uvx", "-stderr", "Downloading numpy (15.3MiB)", "-delay", "1s")
	var told atomic.Bool
	target.InstallTimeout, target.OnInstall = testrig.Patience, func() { told.Store(true) }
	var result probe.Result
	target.Timeout = 300 * time.Millisecond
	testrig.Eventually(t, "a start quick enough to show the download", func() bool {
		result = probe.Run(t.Context(), target)
		return result.OK
	})
	if !result.Hints.Installing || !told.Load() {
		t.Errorf("hints = %+v, told = %v", result.Hints, told.Load())
	}
}

func TestNpxIsNotEndedWhileItWritesItsCache(t *testing.T) {
	home, sum := t.TempDir(), sha512.Sum512([]byte("some-server@2"))
	entry := filepath.Join(home, ".npm", "_npx", hex.EncodeToString(sum[:8]))
	lock := write(t, filepath.Join(entry, "concurrency.lock"), "", 0o644)
	target := probe.Target{
		Command: write(t, filepath.Join(home, "npx"), "#!/bin/sh\nwhile [ -e \"$LOCK\" ]; do sleep 0.05; done\nexec \"$SERVER\"\n", 0o755),
		Args:    []string{"-y", "some-server@2", "--flag"}, Timeout: 100 * time.Millisecond,
		Env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "LOCK=" + lock, "SERVER=" + testrig.Binary(t, fakemcp.Program)},
		// The install ends only once the time-out has passed.
		OnInstall: func() { _ = os.Remove(lock) },
	}
	result := probe.Run(t.Context(), target)
	if _, err := os.Stat(lock); err == nil || !result.Hints.Installing {
		t.Errorf("npx was ended in its install: %+v", result)
	}
}

func TestNoProcessOutlivesAProbe(t *testing.T) {
	for name, interrupt := range map[string]bool{"finished": false, "interrupted": true} {
		t.Run(name, func(t *testing.T) {
			pids := filepath.Join(t.TempDir(), "pids")
			target := fake(t, "-stubborn", "-pid-file", pids, "-child", pids, "-detach")
			target.Timeout = testrig.Patience
			if interrupt {
				target.Args = append(target.Args, "-hang")
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			done := make(chan probe.Result, 1)
			go func() { done <- probe.Run(ctx, target) }()
			testrig.Eventually(t, "both processes", func() bool { return len(fakemcp.Pids(pids)) == 2 })
			if interrupt {
				cancel()
			}
			testrig.Receive(t, "the result", done)
			for _, pid := range fakemcp.Pids(pids) {
				testrig.Eventually(t, "the process to be gone", func() bool { return !fakemcp.Running(pid) })
			}
		})
	}
}

func TestASessionReportsTheEndOfItsServer(t *testing.T) {
	target := fake(t)
	target.Timeout = testrig.Patience
	session, err := probe.Connect(t.Context(), target)
	testrig.Must(t, err)
	defer session.Close()
	_, err = session.CallTool(t.Context(), "exit", map[string]any{"code": 4, "text": "goodbye"})
	if err == nil {
		t.Fatal("the call worked")
	}
	if event := probe.EventOf(err); event.Phase != "call" || event.ExitCode == nil || *event.ExitCode != 4 || event.Stderr != "goodbye" {
		t.Errorf("got %+v", event)
	}
}
