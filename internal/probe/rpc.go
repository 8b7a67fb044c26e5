package probe

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

// maxMessage bounds one message from a server.
const maxMessage = 32 << 20

const limitExceeded = "MCPX_PROTOCOL_LIMIT_EXCEEDED"

// methodNotFound is the JSON-RPC error code.
const methodNotFound = -32601

type object = map[string]any

// message is any JSON-RPC message.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// conn is one transport's connection.
type conn interface {
	// exchange sends m and, if it is a request, returns the reply.
	exchange(ctx context.Context, m message) (message, *Failure)
	close()
}

var errTimeout = errors.New("timed out")

func (m message) isRequest() bool { return m.Method != "" && m.ID != nil }

func (m message) isReply() bool { return m.Method == "" && (m.Result != nil || m.Error != nil) }

// answers also takes an error without an id, which a server sends for a request that it could not read.
func (m message) answers(request message) bool {
	anonymous := m.ID == nil || string(m.ID) == "null"
	return m.isReply() && (sameID(m.ID, request.ID) || anonymous && m.Error != nil)
}

// sameID also takes our number back as a string, or as the 1.0 that some encoders make of it.
func sameID(a, b json.RawMessage) bool {
	return a != nil && bytes.Equal(bytes.TrimSuffix(bytes.Trim(a, `"`), []byte(".0")), b)
}

func (m message) encode() []byte {
	m.JSONRPC = "2.0"
	data, _ := json.Marshal(m) // Session checks the one part that can fail, a tool's arguments
	return data
}

// decode reads a message or a batch; it gives nil for anything else.
func decode(data []byte) []message {
	data = bytes.TrimSpace(data)
	batch := make([]message, 1)
	var into any = &batch[0]
	switch {
	case bytes.HasPrefix(data, []byte("[")):
		into = &batch
	case !bytes.HasPrefix(data, []byte("{")):
		return nil
	}
	if json.Unmarshal(data, into) != nil || len(batch) == 0 {
		return nil
	}
	for _, m := range batch {
		if m.JSONRPC != "2.0" || m.Method == "" && !m.isReply() {
			return nil
		}
	}
	return batch
}

// replyTo answers a server's own request: the probe offers nothing but ping.
func replyTo(request message) message {
	if request.Method == "ping" {
		return message{ID: request.ID, Result: json.RawMessage("{}")}
	}
	return message{ID: request.ID, Error: &rpcError{Code: methodNotFound, Message: "Method not found"}}
}

// mailbox hands replies from a transport's reader to the requests that wait for them.
type mailbox struct {
	mu      sync.Mutex
	waiting map[chan message]message
}

func (b *mailbox) expect(request message) (reply <-chan message, forget func()) {
	slot := make(chan message, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = map[chan message]message{}
	}
	b.waiting[slot] = request
	return slot, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.waiting, slot)
	}
}

// deliver reports whether a request waited for reply.
func (b *mailbox) deliver(reply message) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for slot, request := range b.waiting {
		if reply.answers(request) {
			slot <- reply
			delete(b.waiting, slot)
			return true
		}
	}
	return false
}

func (b *mailbox) awaits(id json.RawMessage) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, request := range b.waiting {
		if sameID(id, request.ID) {
			return true
		}
	}
	return false
}

// abandoned is the failure of a request whose context has ended.
func (t Target) abandoned(ctx context.Context, method string) *Failure {
	if !errors.Is(context.Cause(ctx), errTimeout) && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return failf("%s was interrupted", method)
	}
	failure := failf("request timed out: no answer to %s within %s", method, t.Timeout)
	failure.timedOut = true
	return failure
}

// tooLarge is a matter of limits only after the handshake, whose answer is always small.
func (t Target) tooLarge(method string) *Failure {
	failure := t.invalidReply(method, fmt.Sprintf("is larger than %d MiB", maxMessage>>20))
	if !isHandshake(method) {
		failure.Event.Code = limitExceeded
	}
	return failure
}

func (e *rpcError) code() int {
	if e == nil {
		return 0
	}
	return e.Code
}
