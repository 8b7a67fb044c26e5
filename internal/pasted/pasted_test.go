package pasted

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTextStaysOneText(t *testing.T) {
	for _, want := range []string{
		"",
		"spawn npx ENOENT\nConnection closed",
		"[error] it broke",
		`{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"Method not found"}}`,
		`{"code":-32000,"message":"Connection closed"}`,
		`{"error":"invalid_grant"}`,
		"[\n  {\n    \"code\": \"invalid_type\",\n    \"path\": [],\n    \"message\": \"Required\"\n  }\n]",
		"{ errno: -2, code: 'ENOENT' }",
		"starting\n{\"message\":\"hello\"}\nit broke",
		"it broke\n{\"message\":\"Bad credentials\"}",
	} {
		if events, got, err := Read(strings.NewReader(want + "\n")); events != nil || got != want || err != nil {
			t.Errorf("%q: got events: %t, %q, %v", want, events != nil, got, err)
		}
	}
}

func TestEventsAreAllRead(t *testing.T) {
	for input, want := range map[string]int{
		`{}`:                                         1,
		`{"message":"a"}` + "\nnot json\n":           2,
		`[{"exit_code":1},{"stderr":"b"}]`:           2,
		`{"server":"a","exit_code":"one"}`:           1,
		`{"server":"a","message":`:                   1,
		"not json\n" + `{"server":"a"}`:              2,
		"oops\n" + `{"message":"a"}` + "\n{}":        3,
		strings.Repeat(`{"message":"a"}`+"\n", 9000): 9000,
	} {
		events, _, err := Read(strings.NewReader(input))
		if events == nil {
			t.Fatalf("%.40q: taken for text, %v", input, err)
		}
		got := 0
		for _, err := events.Next(); err == nil; _, err = events.Next() {
			got++
		}
		if got != want {
			t.Errorf("%.40q: got %d records, want %d", input, got, want)
		}
	}
}

func TestAStreamIsNotReadAhead(t *testing.T) {
	stream := io.MultiReader(strings.NewReader(`{"message":"a"}`+"\n"), iotest.ErrReader(errors.New("read too far")))
	if events, _, err := Read(stream); events == nil {
		t.Errorf("got %v", err)
	}
}

func TestEndlessTextIsRefused(t *testing.T) {
	if _, _, err := Read(strings.NewReader(strings.Repeat("chatter\n", MaxTextBytes/8+1))); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestCarriageReturnsAloneEndLines(t *testing.T) {
	for input, want := range map[string]string{
		"one\rtwo\rthree\r":      "one\ntwo\nthree",
		"env: node\r: not found": "env: node\r: not found",
	} {
		if _, text, err := Read(strings.NewReader(input)); text != want || err != nil {
			t.Errorf("%q: got %q, %v", input, text, err)
		}
	}
}
