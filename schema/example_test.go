package schema_test

import (
	"errors"
	"fmt"

	"github.com/mcpx-diag/mcpx/schema"
)

func ExampleGet() {
	entry, _ := schema.Get(schema.DockerDaemonDown)
	fmt.Println(entry.Severity, entry.Retryable)
	fmt.Println(entry.UserMessage)
	// Output:
	// error true
	// Docker is installed, but not running.
}

func ExampleWrapError() {
	refused := errors.New("the provider said no")
	err := fmt.Errorf("renewing: %w", schema.WrapError(schema.OAuthRefresh403, refused))
	fmt.Println(schema.EventFromError(err).Code, errors.Is(err, refused))
	// Output: MCPX_OAUTH_REFRESH_403 true
}

func ExampleParseEvent() {
	event, _ := schema.ParseEvent([]byte(`{"server":"github","time":1893553445,"exit_code":"1"}`))
	fmt.Printf("%s\n", event.AppendJSON(nil))

	_, err := schema.ParseEvent([]byte(`{"server":["github"]}`))
	fmt.Println(err)
	// Output:
	// {"time":"2030-01-02T03:04:05Z","server":"github","exit_code":1}
	// field "server" must be a string, not an array
}

func ExampleRedact() {
	fmt.Println(schema.Redact("GET https://example.com/mcp?api_key=abc123: token expired"))
	// Output: GET https://example.com/mcp?api_key=[REDACTED]: token expired
}

func ExampleCodeSubject() {
	fmt.Println(schema.CodeSubject(schema.HTTPUnauth, "edge-1", "docs.search"))
	// Output: mcpx.code.HTTP.MCPX_HTTP_401.edge-1.docs%2Esearch
}
