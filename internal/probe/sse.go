package probe

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
)

// sseConn speaks the legacy HTTP+SSE transport: replies come on one long GET.
type sseConn struct {
	remote
	mailbox
	endpoint *url.URL
	hangUp   context.CancelFunc
	ended    chan struct{}
}

func (r remote) openSSE(ctx context.Context) (conn, *Failure) {
	// The stream outlives ctx, which only bounds its opening.
	life, hangUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { hangUp(context.Cause(ctx)) })()
	c := &sseConn{remote: r, hangUp: func() { hangUp(nil) }, ended: make(chan struct{})}
	response, failure := r.do(life, http.MethodGet, r.url, http.Header{"Accept": {eventStream}}, message{}) //nolint:bodyclose // close ends the stream
	if failure != nil {
		c.close()
		return nil, failure
	}
	events := newEventReader(response.Body)
	if failure = c.readEndpoint(life, response, events); failure != nil {
		_ = response.Body.Close()
		c.close()
		return nil, failure
	}
	go c.listen(life, events, response.Body)
	return c, nil
}

func (c *sseConn) readEndpoint(ctx context.Context, response *http.Response, events *eventReader) *Failure {
	if mediaType(response) != eventStream {
		return c.foreign(response, readSome(response))
	}
	var stray []byte
	for c.endpoint == nil {
		name, data, err := events.next()
		switch {
		case err != nil && stray != nil && !errors.Is(context.Cause(ctx), context.Canceled):
			return pinf(notMCP, "%s is a stream of events that names no MCP endpoint: %s", shown(c.url), c.target.excerpt(stray))
		case err != nil:
			return c.unreachable(ctx, c.url, "", err)
		case name != "endpoint":
			if isStray(name, data) {
				stray = data
			}
			continue
		}
		if c.endpoint, err = response.Request.URL.Parse(string(data)); err != nil {
			return pinf(notMCP, "the endpoint event of %s holds no URL: %s", shown(c.url), c.target.excerpt(data))
		}
	}
	if !sameOrigin(c.endpoint, response.Request.URL) {
		return pinf("MCPX_PROTOCOL_ENDPOINT_ORIGIN_MISMATCH", "%s tells clients to post to %s, which is another origin", shown(c.url), shown(c.endpoint))
	}
	return nil
}

func (c *sseConn) listen(ctx context.Context, events *eventReader, stream io.Closer) {
	defer close(c.ended)
	defer stream.Close()
	for {
		_, data, err := events.next()
		if err != nil {
			return
		}
		for _, m := range decode(data) {
			if m.isRequest() {
				_ = c.post(ctx, replyTo(m)) // if the server minds, our own request fails
			} else {
				c.deliver(m)
			}
		}
	}
}

func (c *sseConn) post(ctx context.Context, m message) *Failure {
	response, failure := c.do(ctx, http.MethodPost, c.endpoint, nil, m)
	if failure == nil {
		_ = response.Body.Close()
	}
	return failure
}

func (c *sseConn) exchange(ctx context.Context, m message) (message, *Failure) {
	if !m.isRequest() {
		return message{}, c.post(ctx, m)
	}
	replies, forget := c.expect(m)
	defer forget()
	if failure := c.post(ctx, m); failure != nil {
		return message{}, failure
	}
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
	case <-c.ended:
	}
	if len(replies) > 0 {
		return <-replies, nil
	}
	return message{}, c.unreachable(ctx, c.url, m.Method, io.EOF)
}

func (c *sseConn) close() {
	c.hangUp()
	c.transport.CloseIdleConnections()
}
