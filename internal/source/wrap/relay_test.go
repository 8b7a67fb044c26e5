package wrap

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestTheSessionPassesByteForByte(t *testing.T) {
	r := withPuppet(t)
	server := r.shakeHands()
	long := strings.Repeat(`é\"}`, 1<<20)
	fromClient := []string{
		" { \"method\" : \"tools/call\",\t\"id\" : \"\\u00e9\", \"jsonrpc\":\"2.0\" } \r\n",
		toolCall(2, "echo", `"text":"`+long+`"`),
		batch(request(3, "ping", ""), request(4, "ping", "")),
		"not JSON, and the server's to refuse\n",
		"\n",
	}
	r.client.says(fromClient...)
	server.hears(fromClient...)
	fromServer := []string{
		request(3, "roots/list", ""),
		`{"result":{"n":1.50,"x":NaN},"id":"é","jsonrpc":"2.0"}` + "\r\n",
		`{"jsonrpc":"2.0","id":2.0,"result":{"text":"` + long + `"}}` + "\n",
		batch(reply(4), reply(3)),
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}` + "\n",
	}
	server.says(fromServer...)
	r.client.hears(fromServer...)
	r.client.says(reply(3))
	server.hears(reply(3))
	r.awaitState("no call is open", func() bool { return len(r.open)+len(r.questions) == 0 })

	testrig.Must(t, r.client.Close())
	testrig.Must(t, testrig.Receive(t, "the end", r.ended))
	r.wantKinds("registered ok")
}

func TestNoiseMovesToStderr(t *testing.T) {
	answer := strings.TrimSpace(reply(0))
	for name, c := range map[string]struct{ stdout, stderr string }{
		"a banner":             {"== Shop 2.1 ==\n\n" + answer + "\n", "== Shop 2.1 ==\n"},
		"a glued banner":       {"Loading [1/2] {shop}... " + answer + "\n", "Loading [1/2] {shop}... \n"},
		"text after the reply": {answer + "ready\n", "ready\n"},
		"a byte order mark":    {"\xef\xbb\xbf" + answer + "\n", "\xef\xbb\xbf"},
		"a JSON log":           {`{"level":30,"id":7,"method":"GET","error":"x"}` + "\n" + answer + "\n", `{"level":30`},
		"a log of the request": {"got " + initialize + answer + "\n", "got " + initialize},
		"a log of the reply":   {"sending " + answer + "\n" + answer + "\n", "sending"},
		"an endless line":      {strings.Repeat("#", 200<<10) + answer + "\n", "####"},
	} {
		t.Run(name, func(t *testing.T) {
			r := withPuppet(t)
			server := r.nextServer()
			r.client.says(initialize)
			server.hears(initialize)
			last := `{"jsonrpc":"2.0","method":"notifications/message"}` + "\n"
			server.says(c.stdout, last)
			r.client.hears(reply(0), last)
			r.awaitStderr(c.stderr)
		})
	}
}

func TestNoiseIsReportedOnceAsSurvived(t *testing.T) {
	r := newRig(t, withFake(t, "-stdout", "Shop is up\n"))
	r.client.says(initialize, toolCall(1, "echo", ""))
	r.client.hearsOf("serverInfo")
	r.client.hearsOf(`"id":1`)
	r.wantKinds("registered failure ok")
	if noise := r.reported()[1]; !noise.Survived || noise.Code != "MCPX_STDIO_STDOUT_NOISE" || !strings.Contains(noise.Message, "Shop is up") {
		t.Errorf("got %+v", noise)
	}
}

func TestARefusedHandshakeAndATimeOutAreReported(t *testing.T) {
	r := withPuppet(t)
	server := r.nextServer()
	r.client.says(request(9, "initialize", ""))
	server.hearsOf("initialize")
	refusal := `{"jsonrpc":"2.0","id":9,"error":{"code":-32602,"message":"Unsupported protocol version"}}` + "\n"
	server.says(refusal)
	r.client.hears(refusal)
	r.puppets <- server
	r.shakeHands()
	lines := []string{toolCall(1, "a", ""), cancel(1, "the user pressed Esc"), toolCall(2, "a", ""), cancel(2, "Request timed out")}
	r.client.says(lines...)
	server.hears(lines...)
	r.wantKinds("registered failure ok failure")
	if events := r.reported(); !strings.Contains(events[1].Message, "Unsupported protocol") || events[3].Code != "MCPX_PROTOCOL_REQUEST_TIMEOUT" {
		t.Errorf("got %+v", events)
	}
}

func TestParseLineAgreesWithEncodingJSON(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("\"\\{}[],: a\né<")))
	rapid.Check(t, func(t *rapid.T) {
		id, method := text.Draw(t, "id"), text.Draw(t, "method")
		line, _ := json.Marshal(map[string]any{
			"a" + text.Draw(t, "key"): map[string]any{"id": 1, "method": []string{text.Draw(t, "decoy")}}, "id": id, "method": method,
		})
		messages, _ := parseLine(line)
		if len(messages) != 1 || idKey(messages[0].id) != `"`+id || messages[0].method != method {
			t.Fatalf("%s gave %+v", line, messages)
		}
		if messages, _ := parseLine(line[:rapid.IntRange(0, len(line)-1).Draw(t, "cut")]); messages != nil {
			t.Fatalf("a part of %s passed for a message", line)
		}
	})
}

func TestAStderrThatNobodyReadsHoldsNothingBack(t *testing.T) {
	unread, stderr := io.Pipe()
	defer unread.Close()
	out := newOutbox(stderr)
	for range 8 {
		out.waitUnlessStuck()
		out.offer(make([]byte, outboxRoom))
	}
	out.close()
	if kept, _ := io.Copy(io.Discard, io.LimitReader(unread, 2*outboxRoom)); kept != 2*outboxRoom || out.full() {
		t.Errorf("%d bytes came through, and more than the room still waits: %v", kept, out.full())
	}
}
