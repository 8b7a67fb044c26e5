package probe

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"
)

const transportMismatch = "MCPX_PROTOCOL_TRANSPORT_MISMATCH"

// streamableConn speaks Streamable HTTP. Only the handshake writes its fields.
type streamableConn struct {
	remote
	version, session string
}

func (c *streamableConn) header(m message) http.Header {
	header := http.Header{"Accept": {"application/json, " + eventStream}}
	if c.version != "" {
		header.Set("MCP-Protocol-Version", c.version)
	}
	if c.session != "" {
		header.Set("Mcp-Session-Id", c.session)
	}
	if c.version == modernVersion {
		header.Set("Mcp-Method", m.Method)
		params, _ := m.Params.(object)
		if name, ok := params["name"].(string); ok {
			header.Set("Mcp-Name", name)
		}
	}
	return header
}

func (c *streamableConn) exchange(ctx context.Context, m message) (message, *Failure) {
	response, failure := c.do(ctx, http.MethodPost, c.url, c.header(m), m)
	if failure != nil {
		if c.session != "" && failure.Event.HTTPStatus == http.StatusNotFound && failure.rpc.code() != methodNotFound {
			failure.Event.Code = "MCPX_PROTOCOL_SESSION_LOST"
			failure.Event.Message = "the server does not know the session that it opened: " + failure.Event.Message
		}
		return message{}, failure
	}
	defer response.Body.Close()
	if m.Method == "initialize" {
		c.session = response.Header.Get("Mcp-Session-Id")
	}
	switch media := mediaType(response); {
	case !m.isRequest():
		return message{}, nil
	case media == eventStream:
		return c.awaitReply(ctx, response.Body, m)
	case media != "application/json":
		return message{}, c.foreign(response, readSome(response))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage+1))
	if err != nil {
		return message{}, c.unreachable(ctx, c.url, m.Method, err)
	}
	for _, reply := range decode(body) {
		if reply.answers(m) {
			return reply, nil
		}
	}
	problem := "is JSON, but no MCP reply: "
	switch {
	case len(body) > maxMessage:
		return message{}, c.target.tooLarge(m.Method)
	case len(body) == 0:
		return message{}, c.target.invalidReply(m.Method, "is empty (HTTP "+strconv.Itoa(response.StatusCode)+")")
	case !json.Valid(body):
		problem = "is not valid JSON: "
	}
	return message{}, c.target.invalidReply(m.Method, problem+c.target.excerpt(body))
}

func (c *streamableConn) awaitReply(ctx context.Context, stream io.Reader, request message) (message, *Failure) {
	events := newEventReader(stream)
	// stray is the last event that was no JSON-RPC. Clients skip it, so it counts only if no reply follows.
	var stray []byte
	for {
		name, data, err := events.next()
		switch {
		case err != nil && events.lastID != "" && ctx.Err() == nil:
			return c.resume(ctx, events, request)
		case err != nil && stray != nil && !errors.Is(context.Cause(ctx), context.Canceled):
			return message{}, c.target.invalidReply(request.Method, "is a stream of events that are not MCP: "+c.target.excerpt(stray))
		case err != nil:
			return message{}, c.unreachable(ctx, c.url, request.Method, err)
		case name == "endpoint":
			return message{}, pinf(transportMismatch, "%s speaks legacy SSE, not Streamable HTTP", shown(c.url))
		}
		if isStray(name, data) {
			stray = data
		}
		for _, m := range decode(data) {
			if m.answers(request) {
				return m, nil
			} else if m.isRequest() {
				_, _ = c.exchange(ctx, replyTo(m)) // if the server minds, our own request fails
			}
		}
	}
}

// resume fetches the rest of a stream that the server has closed on purpose.
func (c *streamableConn) resume(ctx context.Context, closed *eventReader, request message) (message, *Failure) {
	select {
	case <-ctx.Done():
	case <-time.After(max(closed.retry, 50*time.Millisecond)):
	}
	header := c.header(request)
	header.Set("Last-Event-ID", closed.lastID)
	response, failure := c.do(ctx, http.MethodGet, c.url, header, request)
	if failure != nil && ctx.Err() == nil {
		failure = c.unreachable(ctx, c.url, request.Method, io.ErrUnexpectedEOF)
	}
	if failure != nil {
		return message{}, failure
	}
	defer response.Body.Close()
	return c.awaitReply(ctx, response.Body, request)
}

func (c *streamableConn) close() {
	defer c.transport.CloseIdleConnections()
	if c.session == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), settle)
	defer cancel()
	if response, failure := c.do(ctx, http.MethodDelete, c.url, c.header(message{}), message{}); failure == nil {
		_ = response.Body.Close()
	}
}
