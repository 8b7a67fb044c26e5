package api_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
)

const fixPath = "/api/v1/diagnostics/fix"

// fixOf is a request about a failure(), with more fields.
func fixOf(server, more string) string {
	return fmt.Sprintf(`{"server":%q,"code":"MCPX_STDIO_SPAWN_ENOENT","fixer_key":"stdio_absolute_command"%s}`, server, more)
}

// host serves the proxy "edge", and hands each execution to execute.
func (r *rig) host(execute func(fixer.FixRequest)) {
	run := func(_ context.Context, request fixer.FixRequest) (fixer.FixResult, error) {
		if request.Mode != fixer.ModeExecute {
			return fixer.FixResult{Outcome: fixer.OutcomeSuccess, Preview: "would mend " + request.ServerID}, nil
		}
		execute(request)
		return fixer.FixResult{Outcome: fixer.OutcomeSuccess, Changed: "mended"}, nil
	}
	host := &fixer.Host{Proxy: "edge", Fixers: map[string]fixer.FixerFunc{"stdio_absolute_command": run}, Undo: run}
	stop, err := host.Start(r.Bus.Conn())
	testrig.Must(r.t, err)
	r.t.Cleanup(stop)
}

func (r *rig) fix(request string) bus.FixEnded {
	r.t.Helper()
	return decoded[struct{ Data bus.FixEnded }](r.post(fixPath, request).want(http.StatusOK, `"success":true`, `"duration_ms"`)).Data
}

func TestPreviewExecuteAndUndo(t *testing.T) {
	r := start(t)
	r.emit(failure("edge", "files"))
	executed := make(chan fixer.FixRequest, 3)
	r.host(func(request fixer.FixRequest) { executed <- request })
	ops := r.as("ops", auth.Operator)

	preview := ops.fix(fixOf("files", `,"asker":"forged"`))
	if preview.Mode != "dry_run" || preview.Preview != "would mend files" || preview.Plan == "" || preview.Asker != "ops" {
		t.Errorf("preview: %+v", preview)
	}
	if changed := ops.fix(fixOf("files", `,"mode":"execute","plan":"another"`)); changed.Outcome != "blocked" || len(executed) > 0 {
		t.Fatalf("neither a preview nor another plan may execute: %+v", changed)
	}

	done := ops.fix(fixOf("files", `,"mode":"execute","plan":"`+preview.Plan+`"`))
	if request := testrig.Receive(t, "the execution", executed); done.Outcome != "success" || request.Asker != "ops" {
		t.Errorf("%+v ended as %+v", request, done)
	}
	r.settle()
	if logged := rows[view.Fix](r, "/api/v1/fixes?id="+done.ID); len(logged) != 1 || logged[0].Asker != "ops" {
		t.Errorf("logged: %+v", logged)
	}

	ops.fix(`{"undo_of":"` + done.ID + `","mode":"execute"}`)
	if request := testrig.Receive(t, "the undo", executed); request.UndoOf != done.ID || request.ServerID != "files" {
		t.Errorf("undo: %+v", request)
	}
}

func TestAnExecutionThatComesTooSoonGets429(t *testing.T) {
	r := start(t)
	r.emit(failure("edge", "files"))
	running, finish := make(chan struct{}), make(chan struct{})
	r.host(func(fixer.FixRequest) { close(running); <-finish })
	defer close(finish)
	request := fixOf("files", `,"mode":"execute"`)
	r.dial(r.head("POST", fixPath) + fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(request), request))
	testrig.Receive(t, "the first execution", running)
	if wait := r.post(fixPath, request).want(http.StatusTooManyRequests, `"success":false`).header.Get("Retry-After"); wait != "1" {
		t.Errorf("Retry-After: %q", wait)
	}
}

func TestBadFixRequests(t *testing.T) {
	r := start(t)
	r.emit(failure("edge", "shared"), failure("other", "shared"), failure("edge", "moved"), failure("old", "moved"),
		`{"proxy":"old","server":"moved","kind":"removed"}`)
	for _, bad := range []struct {
		body   string
		status int
		cause  string
	}{
		{`{`, 400, "not valid JSON"},
		{`[]`, 400, "JSON object"},
		{`{"server":1}`, 400, "server must be a string"},
		{`{"server":"moved"}`, 400, "required"},
		{`{"server":"moved","code":"MCPX_NO_SUCH","fixer_key":"k"}`, 400, "no code"},
		{`{"server":"moved","code":"MCPX_STDIO_SPAWN_ENOENT","fixer_key":"oauth_reauth"}`, 400, "stdio_absolute_command"},
		{`{"server":"moved","code":"MCPX_HTTP_403","fixer_key":"k"}`, 400, "has no fixer"},
		{fixOf("moved", `,"mode":"force"`), 400, "mode takes"},
		{fixOf("nobody", ""), 404, "no server"},
		{fixOf("moved", `,"proxy":"other"`), 404, "no server"},
		{`{"undo_of":"nothing"}`, 404, "no fix"},
		{fixOf("shared", ""), 409, "other"},
		{fixOf(strings.Repeat("x", 70_000), ""), 413, "limit"},
	} {
		r.post(fixPath, bad.body).want(bad.status, `"success":false`, bad.cause)
	}
	if asked := testrig.Stored(t, r.Bus, bus.EventStream, bus.FixRequest.Under()); len(asked) != 0 {
		t.Errorf("%d bad requests were logged", len(asked))
	}
	r.host(func(fixer.FixRequest) {})
	for _, request := range []string{fixOf("shared", `,"proxy":"edge"`), fixOf("moved", "")} {
		if ended := r.fix(request); ended.Proxy != "edge" || ended.Outcome != "success" {
			t.Errorf("%s: %+v", request, ended)
		}
	}
}

func TestEveryButtonOfMcpproxyIsAnswered(t *testing.T) {
	r := start(t)
	r.emit(failure("edge", "files"))
	buttons := map[string]string{
		"stdio_show_last_logs":      "STDIO_SPAWN_ENOENT STDIO_EXIT_NONZERO STDIO_EXIT_BEFORE_INITIALIZE STDIO_HANDSHAKE_TIMEOUT STDIO_HANDSHAKE_INVALID",
		"oauth_reauth":              "OAUTH_LOGIN_REQUIRED OAUTH_REAUTH_REQUIRED OAUTH_REFRESH_EXPIRED OAUTH_REFRESH_403 OAUTH_CALLBACK_TIMEOUT HTTP_401",
		"config_migrate_deprecated": "CONFIG_DEPRECATED_FIELD",
		"server_disable_scanner":    "DOCKER_SNAP_APPARMOR",
	}
	host := &fixer.Host{Proxy: "edge", Fixers: map[string]fixer.FixerFunc{}}
	for key := range buttons {
		host.Fixers[key] = func(context.Context, fixer.FixRequest) (fixer.FixResult, error) {
			return fixer.FixResult{Outcome: fixer.OutcomeBlocked, FailureMsg: "not by " + key}, nil
		}
	}
	stop, err := host.Start(r.Bus.Conn())
	testrig.Must(t, err)
	defer stop()
	steps := map[string]string{"HTTP_401": ". Put a valid token", "DOCKER_SNAP_APPARMOR": ". Replace the snap"}
	for key, codes := range buttons {
		for code := range strings.FieldsSeq(codes) {
			ended := r.fix(fmt.Sprintf(`{"server":"files","code":"MCPX_%s","fixer_key":%q}`, code, key))
			if !strings.HasPrefix(ended.FailureMsg, "not by "+key+steps[code]) {
				t.Errorf("%s with %s: %+v", code, key, ended)
			}
		}
	}
}

func TestMuting(t *testing.T) {
	r := start(t)
	r.emit(failure("edge", "files"))
	mute := func(how string) *bus.Muted {
		r.post("/api/v1/mutes", `{"server":"files",`+how+`}`).want(http.StatusAccepted)
		r.settle()
		return rows[view.Server](r, "/api/v1/servers")[0].Mute
	}
	if muted := mute(`"for":"2d"`); muted == nil || muted.Until.Sub(muted.Time).Hours() != 48 {
		t.Errorf("muted for two days: %+v", muted)
	}
	if muted := mute(`"off":true`); muted != nil {
		t.Errorf("unmuted: %+v", muted)
	}
	r.post("/api/v1/mutes", `{"server":"files","for":"a while"}`).want(http.StatusBadRequest, "duration")
	r.post("/api/v1/mutes", `{"server":"files","for":"1h","off":true}`).want(http.StatusBadRequest, "at most one")
	r.post("/api/v1/mutes", `{"server":"nobody"}`).want(http.StatusNotFound)
}
