package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Session is an open connection to a server. It is safe for concurrent use,
// and each request is bounded by the Target's Timeout.
type Session struct {
	target   Target
	conn     conn
	info     Info
	hasTools bool
	lastID   atomic.Int64
	closing  sync.Once
}

// ToolResult is the answer to a tool call.
type ToolResult struct {
	// Text joins the parts of the content that are text.
	Text       string
	Structured json.RawMessage
	IsError    bool
}

// Info is what the server said in the handshake.
func (s *Session) Info() Info { return s.info }

// Ended is closed when a stdio server's process has ended. For a remote server it is nil.
func (s *Session) Ended() <-chan struct{} {
	if process, ok := s.conn.(*stdioConn); ok {
		return process.tree.Done()
	}
	return nil
}

// Stderr is the end of what a stdio server has written there, without its secrets.
func (s *Session) Stderr() string {
	if process, ok := s.conn.(*stdioConn); ok {
		return Scrub(process.stderr.String(), s.target.Secrets)
	}
	return ""
}

// Close ends the session, and a stdio server's whole process tree.
func (s *Session) Close() { s.closing.Do(s.conn.close) }

// Tools lists all of the server's tools.
func (s *Session) Tools(ctx context.Context) ([]Tool, error) {
	tools, failure := s.listTools(ctx)
	return s.target.scrubTools(tools), s.asError(failure)
}

// Ping asks for a sign of life.
func (s *Session) Ping(ctx context.Context) error {
	method := "ping"
	if s.info.Modern() {
		method = "server/discover"
	}
	failure := s.timedRequest(ctx, method, nil, new(json.RawMessage))
	if failure != nil && failure.rpc.code() == methodNotFound {
		return nil // a server without ping has answered all the same
	}
	return s.asError(failure)
}

// CallTool calls a tool with arguments that encode to a JSON object, or with none.
func (s *Session) CallTool(ctx context.Context, name string, arguments any) (ToolResult, error) {
	if arguments == nil {
		arguments = object{}
	}
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return ToolResult{}, fmt.Errorf("encode the arguments of %s: %w", name, err)
	}
	var result struct {
		Content           []struct{ Type, Text string }
		StructuredContent json.RawMessage
		IsError           bool
	}
	if failure := s.timedRequest(ctx, "tools/call", object{"name": name, "arguments": json.RawMessage(encoded)}, &result); failure != nil {
		return ToolResult{}, s.asError(failure)
	}
	var texts []string
	for _, part := range result.Content {
		if part.Type == "text" {
			texts = append(texts, part.Text)
		}
	}
	text := Scrub(strings.Join(texts, "\n"), s.target.Secrets)
	return ToolResult{text, s.target.scrubJSON(result.StructuredContent), result.IsError}, nil
}

func (s *Session) asError(failure *Failure) error {
	if failure == nil {
		return nil
	}
	return s.target.seal(failure, "call")
}

func (s *Session) timedRequest(ctx context.Context, method string, params object, result any) *Failure {
	ctx, cancel := context.WithTimeoutCause(ctx, s.target.Timeout, errTimeout)
	defer cancel()
	return s.request(ctx, method, params, result)
}

func (s *Session) request(ctx context.Context, method string, params object, result any) *Failure {
	all := object{}
	maps.Copy(all, params)
	if s.info.Modern() {
		all["_meta"] = modernMeta()
	}
	id := strconv.AppendInt(nil, s.lastID.Add(1), 10)
	reply, failure := s.conn.exchange(ctx, message{ID: id, Method: method, Params: all})
	switch {
	case failure != nil:
		return failure
	case reply.Error != nil:
		failure = failf("%s failed: %s", method, s.target.describe(reply.Error))
		failure.rpc = reply.Error
		return failure
	case json.Unmarshal(reply.Result, result) != nil:
		return s.target.invalidReply(method, "does not fit the protocol: "+s.target.excerpt(reply.Result))
	}
	return nil
}

func (t Target) describe(e *rpcError) string {
	return t.excerpt(fmt.Appendf(nil, "MCP error %d: %s %s", e.Code, e.Message, e.Data))
}

// invalidReply is the failure for an answer that is there, and wrong.
func (t Target) invalidReply(method, problem string) *Failure {
	failure := pinf("MCPX_PROTOCOL_RESPONSE_INVALID", "the answer to %s %s", method, problem)
	if isHandshake(method) {
		failure.Event.Code = notMCP
		if t.Transport == Stdio {
			failure.Event.Code = "MCPX_STDIO_HANDSHAKE_INVALID"
		}
	}
	return failure
}
