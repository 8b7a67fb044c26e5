package classifier

import (
	"reflect"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/mcpx-diag/mcpx/schema"
)

const missingModule = "MCPX_RUNTIME_MODULE_MISSING"

func TestWeighing(t *testing.T) {
	one := 1
	for name, c := range map[string]struct {
		event schema.Event
		want  schema.Code
	}{
		"a cause beats a symptom":             {schema.Event{Message: "Connection closed", Stderr: "No module named 'httpx'", ExitCode: &one}, missingModule},
		"a fatal line beats a warning":        {schema.Event{Stderr: "WARNING: port 80 is in use\nTypeError: x is not iterable"}, "MCPX_RUNTIME_CRASH"},
		"a client's level is not a warning":   {schema.Event{Message: "[warning] [server stderr] No module named 'httpx'\nRuntimeError: gave up"}, missingModule},
		"a name is no level":                  {schema.Event{Stderr: "mcp-debug for notes: No module named 'httpx'\nRuntimeError: gave up"}, missingModule},
		"a level in capitals is no name":      {schema.Event{Stderr: "[main/WARN] No module named 'httpx'\nTypeError: x is not iterable"}, "MCPX_RUNTIME_CRASH"},
		"source in a trace is not the error":  {schema.Event{Stderr: "  File \"a.py\", line 2, in f\n    except ConnectionRefusedError:\nZeroDivisionError: division by zero"}, "MCPX_RUNTIME_CRASH"},
		"the innermost cause beats a gateway": {schema.Event{HTTPStatus: 502, Message: `{"error":"child failed:\nError: Cannot find module \"zod\""}`}, missingModule},
		"a port is no status":                 {schema.Event{Message: "lost track of localhost:4040 and :404"}, schema.UnknownUnclassified},
		"a time is no status":                 {schema.Event{Message: "2026-01-05 10:00:00.401 [error] the flux is green"}, schema.UnknownUnclassified},
		"a server's name is no cause":         {schema.Event{Message: "10:00:00 [memory] [error] MCP server \"postgres\" Connection failed: EOF"}, schema.Code("MCPX_STDIO_EXIT_BEFORE_INITIALIZE")},
		"colour codes":                        {schema.Event{Stderr: "No \x1b[1;31mmodule\x1b[0m named 'httpx'"}, missingModule},
		"escaped colour codes":                {schema.Event{Message: `No \u001b[31mmodule\u001b[0m named x`}, missingModule},
		"a wrapped box":                       {schema.Event{Stderr: "╭───╮\n│ spawn uvx │\n│ ENOENT │\n╰───╯"}, schema.STDIOSpawnENOENT},
		"joined lines keep their failure":     {schema.Event{Stderr: "npm warn deprecated a@1 npm error code ERESOLVE"}, "MCPX_PACKAGE_INSTALL_FAILED"},
		"harmless stderr excuses no message":  {schema.Event{Message: "the flux is green", Stderr: "npm notice New version"}, schema.UnknownUnclassified},
		"harmless output excuses no exit":     {schema.Event{Stderr: "npm notice New version", ExitCode: &one}, schema.STDIOExitNonzero},
		"a recovery excuses only its field":   {schema.Event{Message: "HTTP 502", Stderr: "Proxy established successfully"}, schema.HTTPServerErr},
		"a quoted notice is no excuse":        {schema.Event{Message: `Failed to parse message: "npm warn deprecated a@1"`}, "MCPX_STDIO_STDOUT_NOISE"},
		"a survived failure is a failure":     {schema.Event{Message: `Failed to parse message: "hello"`, Survived: true}, "MCPX_STDIO_STDOUT_NOISE"},
		"no text at all":                      {schema.Event{}, schema.UnknownUnclassified},
	} {
		if got := Default().Stamp(c.event); got.Code != c.want || got.Kind != schema.KindFailure || got.Cause == "" {
			t.Errorf("%s: got %s %s %+v, want %s", name, got.Kind, got.Code, got.Verdict, c.want)
		}
	}
}

func TestTheMarkOfACutIsNoEvidence(t *testing.T) {
	for _, event := range []schema.Event{
		schema.Event{Stderr: strings.Repeat("the flux is green\n", 2000)}.Sanitized(),
		{Message: "the flux [404 chars truncated] is green"},
	} {
		if got := Default().Stamp(event); got.Rule != ruleNone {
			t.Errorf("got %s %+v", got.Code, got.Verdict)
		}
	}
}

func TestEvidenceIsTheSentenceNotTheFieldDump(t *testing.T) {
	const sentence = "Error: listen EADDRINUSE: address already in use :::3000"
	got := Default().Stamp(schema.Event{Stderr: sentence + "\n    at listen (node:net:1:1) {\n  code: 'EADDRINUSE',\n}"})
	if got.Evidence != sentence {
		t.Errorf("got %+v", got.Verdict)
	}
}

func TestSpecifics(t *testing.T) {
	for message, want := range map[string]struct{ cause, command string }{
		"ModuleNotFoundError: No module named 'yaml.loader'":   {"`yaml.loader`", "python -m pip install PyYAML"},
		"Error: Cannot find module '@acme/log/sub/x.js'":       {"`@acme/log/sub/x.js`", "npm install @acme/log"},
		"listen tcp 127.0.0.1:8931: bind: EADDRINUSE":          {"Port 8931", "lsof -nP -iTCP:8931 -sTCP:LISTEN"},
		"bind on address ('::1', 8931): address in use":        {"Port 8931", "lsof -nP -iTCP:8931 -sTCP:LISTEN"},
		"spawn /opt/notes (x86) EACCES":                        {"(x86)", "chmod +x '/opt/notes (x86)'"},
		"fork/exec /opt/My Notes/$x`id`y: permission denied":   {"My Notes", "chmod +x '/opt/My Notes/$x`id`y'"},
		"fork/exec /opt/a';id;'b: permission denied":           {"may not be executed", ""},
		"fork/exec --reference=/etc/passwd: permission denied": {"may not be executed", ""},
		"No module named '--index-url=x'":                      {"cannot import", ""},
		`Error: Cannot find module 'C:\new\tools\index.js'`:    {"`C:\\new\\tools\\index.js`", ""},
		"cause: the package requires Python 3.14":              {"runtime: the package", ""},
		"12:00:01 NOTES_API_KEY must be set":                   {"`NOTES_API_KEY`", ""},
		"12:00:01 connect ECONNREFUSED 10.0.0.7:5432":          {"10.0.0.7:5432", ""},
	} {
		got := Default().Stamp(schema.Event{Message: "starting\n" + message})
		command := ""
		if step := got.FixSteps[0]; step.Type == schema.FixStepCommand && !reflect.DeepEqual(got.FixSteps, catalogSteps(got.Code)) {
			command = step.Command
		}
		if !strings.Contains(got.Cause, want.cause) || command != want.command || got.Evidence != strings.TrimPrefix(message, "12:00:01 ") {
			t.Errorf("%s: got %+v, want %+v", message, got.Verdict, want)
		}
	}
}

func catalogSteps(code schema.Code) []schema.FixStep {
	entry, _ := schema.Get(code)
	return entry.FixSteps
}

func TestConfidence(t *testing.T) {
	for _, c := range []struct {
		event schema.Event
		want  schema.Confidence
	}{
		{schema.Event{Message: "spawn npx ENOENT"}, schema.ConfidenceHigh},
		{schema.Event{Message: "exit status 3"}, schema.ConfidenceHigh},
		{schema.Event{Message: "exit status 3", Stderr: "fatal: the flux is green"}, schema.ConfidenceLow},
		{schema.Event{Message: "exit status 3", Stderr: "warning: address already in use"}, schema.ConfidenceLow},
		{schema.Event{Message: "the flux is green"}, schema.ConfidenceLow},
	} {
		if got := Default().Stamp(c.event); got.Confidence != c.want {
			t.Errorf("%q, %q: got %+v, want %s", c.event.Message, c.event.Stderr, got.Verdict, c.want)
		}
	}
}

func TestPinnedCode(t *testing.T) {
	got := Default().Stamp(schema.Event{Code: "MCPX_STDIO_CWD_MISSING", Message: "/srv/old is gone\nspawn node ENOENT", Errno: "ENOENT"})
	if got.Code != "MCPX_STDIO_CWD_MISSING" || got.Rule != "pinned" || got.Cause != "/srv/old is gone" || len(got.FixSteps) == 0 {
		t.Errorf("got %s %+v", got.Code, got.Verdict)
	}
	labels := map[string]string{"team": "a"}
	got = Default().Stamp(schema.Event{Code: "ACME_17", Message: "spawn node ENOENT", Labels: labels})
	if got.Code != schema.STDIOSpawnENOENT || got.Labels["sender_code"] != "ACME_17" || got.Labels["team"] != "a" || len(labels) != 1 {
		t.Errorf("got %s with %v; the caller's labels are %v", got.Code, got.Labels, labels)
	}
}

func TestKinds(t *testing.T) {
	for _, kind := range []schema.Kind{schema.KindOK, schema.KindRegistered, schema.KindRemoved} {
		got := Default().Stamp(schema.Event{Kind: kind, Message: "spawn npx ENOENT", Code: schema.HTTPUnauth})
		if got.Kind != kind || got.Code != "" || got.Rule != "" {
			t.Errorf("%s: got %+v", kind, got)
		}
	}
	if got := Default().Stamp(schema.Event{Stderr: "npm notice New version"}); got.Kind != schema.KindNoise || got.Code != "" || got.FixSteps != nil {
		t.Errorf("noise: got %+v", got)
	}
}

func TestOldVerdictsAreJudgedAnew(t *testing.T) {
	for _, old := range []schema.Event{
		{Code: schema.HTTPUnauth, Verdict: schema.Verdict{Rule: "http.401", Cause: "old", Revision: 2}},
		{Kind: schema.KindNoise, Verdict: schema.Verdict{Rule: "harmless.started", Revision: 2}},
	} {
		old.Message = "No module named 'httpx'"
		if got := Default().Stamp(old); got.Code != missingModule || got.Kind != schema.KindFailure || got.Revision != 2 || got.Cause == "old" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestConcurrentUseGivesTheSameVerdicts(t *testing.T) {
	events := exampleEvents(t)
	want := make([]schema.Event, len(events))
	for i, event := range events {
		want[i] = Default().Stamp(event)
	}
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for n := range events {
				if i := (n + 97*worker) % len(events); !reflect.DeepEqual(Default().Stamp(events[i]), want[i]) {
					t.Errorf("%q got another verdict", events[i].Message)
				}
			}
		})
	}
	workers.Wait()
}

func FuzzStamp(f *testing.F) {
	for _, event := range exampleEvents(f) {
		f.Add(event.Message, event.Stderr, event.Transport, event.HTTPStatus, string(event.Code))
	}
	f.Add("\\", "\x1b[", "stdio", -1, string(schema.HTTPUnauth))
	f.Fuzz(func(t *testing.T, message, stderr, transport string, status int, pin string) {
		got := Default().Stamp(schema.Event{Message: message, Stderr: stderr, Transport: transport, HTTPStatus: status, Code: schema.Code(pin)})
		if (got.Kind == schema.KindNoise) != (got.Code == "") || got.Code != "" && !schema.Has(got.Code) || got.Cause == "" || got.Rule == "" {
			t.Fatalf("no whole verdict: %+v", got)
		}
		if utf8.ValidString(message+stderr) && utf8.ValidString(message) && !utf8.ValidString(got.Cause+got.Evidence) {
			t.Fatalf("a character was cut: %+v", got.Verdict)
		}
		if again := Default().Stamp(got); !reflect.DeepEqual(again, got) {
			t.Fatalf("stamped again: %+v, at first: %+v", again, got)
		}
	})
}
