package wrap

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

const missingModule = "ModuleNotFoundError: No module named 'ledger'"

func TestADeathFailsOpenCallsAndTheSessionIsRestored(t *testing.T) {
	r := withPuppet(t)
	server := r.shakeHands()
	settings := []string{
		request(1, "logging/setLevel", `"level":"info"`), request(2, "resources/subscribe", `"uri":"a"`),
		request(3, "resources/subscribe", `"uri":"b"`), request(4, "resources/unsubscribe", `"uri":"a"`),
	}
	for i, line := range settings {
		r.client.says(line)
		server.hears(line)
		server.says(reply(i + 1))
		r.client.hears(reply(i + 1))
	}
	open := []string{toolCall(`"x"`, "pay", ""), toolCall(6, "a", ""), cancel(6, ""), batch(toolCall(7, "a", ""), toolCall(8, "a", ""))}
	r.client.says(open...)
	server.hears(open...)
	server.says(`{"jsonrpc":"2.0","id":"x","result":{"cut off`)
	testrig.Must(t, server.Close())
	r.client.hearsOf(`"id":"x"`, `"error"`, "MCPX_STDIO_", "code 3", "not repeated")
	var errs []struct{ ID int }
	if line := r.client.hearsOf(`"error"`); json.Unmarshal([]byte(line), &errs) != nil || len(errs) != 2 || errs[0].ID+errs[1].ID != 15 {
		t.Fatalf("the batch got %s", line)
	}

	server = r.nextServer()
	r.client.says(toolCall(9, "a", ""), batch(toolCall(10, "a", ""), toolCall(11, "a", "")), cancel(9, ""), cancel(10, ""), toolCall(12, "a", ""))
	r.awaitState("the last call waits", func() bool { return len(r.held) == 2 && string(r.held[1].messages[0].id) == "12" })
	server.takesReplay().hears(settings[0])
	server.says(reply(1))
	server.hears(settings[2])
	server.says(reply(3))
	server.hears(batch(toolCall(11, "a", "")), toolCall(12, "a", ""))
	server.says(reply(12))
	r.client.hears(reply(12))
	r.wantKinds("registered ok failure registered ok")
	if death := r.reported()[2]; death.ExitCode == nil || *death.ExitCode != 3 || death.Phase != "call" {
		t.Errorf("got %+v", death)
	}
}

func TestAnAnswerToADeadProcessNeverReachesTheNext(t *testing.T) {
	r := withPuppet(t)
	server := r.shakeHands()
	server.says(request(0, "elicitation/create", `"message":"Read it?"`))
	r.client.hearsOf("Read it?")
	testrig.Must(t, server.Close())
	r.client.hearsOf(methodCancelled, `"requestId":0`)

	server = r.nextServer().takesReplay()
	server.says(request(0, "elicitation/create", `"message":"Delete it?"`))
	r.client.hears(request(`"mcpx-1"`, "elicitation/create", `"message":"Delete it?"`))
	r.client.says(`{"jsonrpc":"2.0","id":0,"result":{"action":"accept"}}`+"\n", reply(`"mcpx-1"`))
	server.hears(reply(0))
}

func TestWhatWaitsIsBounded(t *testing.T) {
	r := withPuppet(t)
	testrig.Must(t, r.shakeHands().Close())
	r.nextServer().hears(initialize)
	for id := range maxHeldLines + 1 {
		r.client.says(toolCall(id+1, "a", ""))
	}
	r.client.hearsOf(fmt.Sprintf(`"id":%d`, maxHeldLines+1), "Too many requests")
}

func TestAProcessThatRefusesTheReplayIsReplaced(t *testing.T) {
	r := withPuppet(t)
	testrig.Must(t, r.shakeHands().Close())
	server := r.nextServer()
	server.hears(initialize)
	r.client.says(toolCall(1, "a", ""))
	server.says(`{"jsonrpc":"2.0","id":0,"error":{"code":-32603,"message":"not yet"}}` + "\n")
	server = r.nextServer().takesReplay()
	server.hears(toolCall(1, "a", ""))
	server.says(reply(1))
	r.client.hears(reply(1))
}

func TestAHandshakeThatHangsIsReportedAndLeftToTheClient(t *testing.T) {
	r := withPuppet(t)
	server := r.nextServer()
	r.client.says(initialize)
	server.hears(initialize)
	r.locked(func() { r.handshakeOverdue(r.process) })
	server.says(reply(0))
	r.client.hears(reply(0))
	r.wantKinds("registered failure ok")

	testrig.Must(t, server.Close())
	r.nextServer().hears(initialize)
	r.locked(func() { r.handshakeOverdue(r.process) })
	r.nudge()
	r.nextServer().hears(initialize)
	r.awaitStderr("MCPX_STDIO_HANDSHAKE_TIMEOUT")
}

func TestAModernSessionIsRestoredWithoutInitialize(t *testing.T) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","progressToken":1},`
	record := filepath.Join(t.TempDir(), "record")
	r := newRig(t, withFake(t, "-modern", "-record", record))
	r.client.says(request(1, "tools/call", meta+`"name":"echo"`))
	r.client.hearsOf(`"result"`)
	r.client.says(request(2, "tools/call", meta+`"name":"exit"`))
	r.client.hearsOf(`"id":2`, `"error"`)
	r.client.says(request(3, "tools/call", meta+`"name":"echo"`))
	r.client.hearsOf(`"id":3`, `"result"`)
	content, _ := os.ReadFile(record)
	if lines := strings.Fields(string(content)); len(lines) != 4 || !strings.Contains(lines[2], methodDiscover) || strings.Contains(lines[2], "progressToken") {
		t.Errorf("the servers heard %s", content)
	}
}

func TestAServerThatDiesOfDiscoverGetsInitializeAnew(t *testing.T) {
	r := withPuppet(t)
	server := r.nextServer()
	r.client.says(request(5, methodDiscover, ""))
	server.hearsOf(methodDiscover)
	testrig.Must(t, server.Close())
	r.client.hearsOf(`"id":5`, `"error"`)
	r.client.says(initialize)
	server = r.nextServer()
	server.hears(initialize)
	server.says(reply(0))
	r.client.hears(reply(0))
}

func TestAServerThatCannotStartShowsItsCause(t *testing.T) {
	for code, target := range map[string]probe.Target{
		"MCPX_STDIO_SPAWN_ENOENT":     {Command: "ledger-mcp"},
		"MCPX_RUNTIME_MODULE_MISSING": withFake(t, "-stderr", missingModule, "-exit", "1"),
		"its last output: bad ledger": withFake(t, "-stderr", "bad ledger", "-exit", "1"),
	} {
		r := newRig(t, target, func(p *pace) { p.linger = time.Millisecond })
		r.awaitStderr("could not start")
		r.client.says(initialize)
		r.client.hearsOf(`"id":0`, code, "ledger")
		if err := testrig.Receive(t, "the end", r.ended); !errors.Is(err, ErrServerFailed) {
			t.Errorf("%s: ended with %v", code, err)
		}
		if events := r.reported(); len(events) > 2 {
			t.Errorf("%s: one fault gave %+v", code, events)
		}
	}
}

func TestSecretsOfTheEnvironmentAndArgumentsAreScrubbed(t *testing.T) {
	const inEnv, inArgs = "plain" + "words", "other" + "words"
	target := withFake(t, "-stderr", "no entry for $SHOP_TOKEN or "+inArgs, "-exit", "1", "--", "--api-key", inArgs)
	target.Env = []string{"SHOP_TOKEN=" + inEnv}
	r := newRig(t, target)
	r.client.says(initialize)
	if said := fmt.Sprint(r.client.hearsOf("no entry for"), r.reported()); strings.Contains(said, inEnv) || strings.Contains(said, inArgs) {
		t.Errorf("a secret got out: %s", said)
	}
}

func TestACrashLoopIsGivenUpUntilARestartIsAsked(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "broken")
	r := newRig(t, withFake(t, "-fail-if", broken))
	fix := func(mode string) (fixer.FixResult, error) {
		return restarter{session: r.session}.fix(t.Context(), fixer.FixRequest{ServerID: "s", Mode: mode})
	}
	if result, _ := fix(fixer.ModeExecute); result.Outcome != fixer.OutcomeBlocked {
		t.Fatalf("before the handshake: %+v", result)
	}
	r.client.says(initialize, initialized)
	r.client.hearsOf("serverInfo")
	testrig.Must(t, os.WriteFile(broken, []byte(missingModule), 0o600))
	r.client.says(toolCall(1, "exit", ""))
	r.client.hearsOf(`"id":1`, `"error"`)
	for id := 2; id <= 3; id++ {
		r.client.says(toolCall(id, "echo", ""))
		r.client.hearsOf(fmt.Sprintf(`"id":%d`, id), "MCPX_RUNTIME_MODULE_MISSING", "gave up")
	}
	loop := "registered ok failure" + strings.Repeat(" registered failure", maxRestarts)
	if result, err := fix(fixer.ModeDryRun); err != nil || result.Outcome != fixer.OutcomeSuccess {
		t.Fatalf("dry run: %+v, %v", result, err)
	}
	r.wantKinds(loop)
	if _, err := fix(fixer.ModeExecute); err == nil || !strings.Contains(err.Error(), "ledger") {
		t.Fatalf("while it is broken: %v", err)
	}
	testrig.Must(t, os.Remove(broken))
	if result, err := fix(fixer.ModeExecute); err != nil || result.Outcome != fixer.OutcomeSuccess {
		t.Fatalf("once it is mended: %+v, %v", result, err)
	}
	r.wantKinds(loop + " registered failure registered ok")
	r.client.says(toolCall(4, "echo", ""))
	r.client.hearsOf(`"id":4`, `"result"`)
}

func TestDeathsBetweenGoodCallsAreNoLoop(t *testing.T) {
	r := newRig(t, withFake(t))
	r.client.says(initialize, initialized)
	r.client.hearsOf("serverInfo")
	for range maxRestarts + 2 {
		r.client.says(toolCall(1, "exit", ""))
		r.client.hearsOf(`"error"`)
		r.client.says(toolCall(2, "echo", ""))
		r.client.hearsOf(`"result"`)
	}
}

func TestCallsAreAnsweredAfterTheClientClosesItsEnd(t *testing.T) {
	r := newRig(t, withFake(t))
	r.client.says(initialize, initialized, toolCall(1, "sleep", `"ms":50`))
	testrig.Must(t, r.client.Close())
	r.client.hearsOf("serverInfo")
	r.client.hearsOf(`"id":1`, `"result"`)
	testrig.Must(t, testrig.Receive(t, "the end", r.ended))
}

func TestOnlyCallsThatADeadProcessNeverReadAreSentOn(t *testing.T) {
	first, second := toolCall(1, "a", ""), toolCall(2, "a", "")
	for unread, want := range map[string]int{first + second: 2, first[1:] + second: 0, second: 0, "": 0} {
		s := newSession("s", probe.Target{}, &reporter{}, io.Discard, io.Discard)
		s.process = &process{ready: true, stdin: s.stderr}
		s.fromClient([]byte(first))
		s.fromClient([]byte(second))
		if s.reclaim([]byte(unread)); len(s.held) != want || len(s.open) != 2-want {
			t.Errorf("with %q unread, %d wait and %d are open", unread, len(s.held), len(s.open))
		}
		s.stdout.close()
		s.stderr.close()
	}
}

func TestAHandshakeSentInOneGoIsReplayedWhole(t *testing.T) {
	r := withPuppet(t)
	server := r.nextServer()
	r.client.says(initialize, initialized)
	server.hears(initialize, initialized)
	server.says(reply(0))
	r.client.hears(reply(0))
	testrig.Must(t, server.Close())
	r.nextServer().takesReplay()
}

func TestLeavingInTheMiddleOfACallIsNoFailure(t *testing.T) {
	r := withPuppet(t)
	server := r.shakeHands()
	r.client.says(toolCall(1, "a", ""))
	server.hearsOf("tools/call")
	testrig.Must(t, r.client.Close())
	testrig.Must(t, testrig.Receive(t, "the end", r.ended))
	r.wantKinds("registered ok")
}

func TestARestartWithOtherSettingsHasTheClientListAgain(t *testing.T) {
	const offer = `{"jsonrpc":"2.0","id":0,"result":{"capabilities":{"odd":1,"tools":{"listChanged":true},"prompts":{}}}}` + "\n"
	r := withPuppet(t)
	server := r.nextServer()
	r.client.says(initialize, initialized)
	server.hears(initialize, initialized)
	server.says(offer)
	r.client.hears(offer)

	restarted, edited := make(chan error), r.target
	for _, target := range []*probe.Target{nil, &edited} {
		go func() { restarted <- r.restart(t.Context(), target) }()
		server = r.nextServer().takesReplay()
		testrig.Must(t, <-restarted)
	}
	server.says(reply(9))
	r.client.hears(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`+"\n", reply(9))
}
