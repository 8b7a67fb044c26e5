package wrap

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// internalError is JSON-RPC's code. The SDKs give those from -32000 on meanings of their own.
const internalError = -32603

// fault is a failure as the client is told of it.
type fault struct {
	code            schema.Code
	cause, evidence string
	// advice says what became of the request, and what happens next.
	advice string
}

func (f fault) with(advice string) fault {
	f.advice = strings.TrimSpace(f.advice + " " + advice)
	return f
}

// Error holds all that matters, since most clients show the message alone.
func (f fault) Error() string {
	if f.code == "" {
		return f.advice
	}
	text := fmt.Sprintf("%s: %s", f.code, strings.TrimSuffix(f.cause, "."))
	if !strings.Contains(f.cause, f.evidence) {
		text += " (" + f.evidence + ")"
	}
	return strings.TrimSpace(text + ". " + f.advice)
}

// reply is the error response to the request with that id.
func (f fault) reply(id []byte) []byte {
	type data struct {
		Code     schema.Code `json:"code,omitempty"`
		Cause    string      `json:"cause,omitempty"`
		Evidence string      `json:"evidence,omitempty"`
	}
	body, _ := json.Marshal(struct { // strings and numbers always encode
		Code    int    `json:"code"`
		Message string `json:"message"`
		Data    data   `json:"data,omitzero"`
	}{internalError, f.Error(), data{f.code, f.cause, f.evidence}})
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":%s}`, id, body)
}
