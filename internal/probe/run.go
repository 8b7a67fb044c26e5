package probe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/schema"
)

// Run shakes hands with the server, lists its tools, and ends all that it
// started. If ctx ends first, the result says nothing about the server.
func Run(ctx context.Context, t Target) Result {
	began := time.Now()
	session, failure := t.withDefaults().connect(ctx)
	if failure != nil {
		failure.Elapsed = time.Since(began)
		return failure.Result
	}
	defer session.Close()
	result := session.examine(ctx)
	result.Info, result.Elapsed = session.info, time.Since(began)
	return result
}

// Connect shakes hands with the server. The session outlives ctx, and the
// caller closes it. The error is a *Failure.
func Connect(ctx context.Context, t Target) (*Session, error) {
	session, failure := t.withDefaults().connect(ctx)
	if failure != nil {
		return nil, failure
	}
	return session, nil
}

func (t Target) withDefaults() Target {
	t.Timeout = cmp.Or(t.Timeout, DefaultTimeout)
	if t.Transport == "" && t.URL != "" {
		t.Transport = HTTP
	}
	t.Transport = cmp.Or(t.Transport, Stdio)
	t.Secrets = slices.Clip(t.Secrets)
	for _, name := range slices.Sorted(maps.Keys(t.Headers)) {
		if isCredential(name) {
			t.Secrets = append(t.Secrets, t.Headers[name])
		}
	}
	if address, err := url.Parse(t.URL); err == nil {
		// A key in the query goes by any name, and error pages quote the request.
		const shortestKey = 12
		for _, values := range address.Query() {
			t.Secrets = append(t.Secrets, slices.DeleteFunc(values, func(v string) bool { return len(v) < shortestKey })...)
		}
	}
	return t
}

// EventTransport is the transport as an event names it.
func (t Target) EventTransport() string {
	if t.Transport == Stdio && cmdname.RunsContainers(t.Command) {
		return "docker"
	}
	return t.Transport
}

func (t Target) connect(ctx context.Context) (*Session, *Failure) {
	session, failure := t.open(ctx)
	if failure != nil && t.Transport == HTTP && t.SSEFallback && failure.mayBeOtherTransport() {
		fallback := t
		fallback.Transport = SSE
		if session, _ = fallback.open(ctx); session != nil {
			return session, nil
		}
	}
	if failure == nil {
		return session, nil
	}
	if t.Transport != Stdio && ctx.Err() == nil {
		t.lookFurther(ctx, failure)
	}
	return nil, t.seal(failure, "handshake")
}

// open tries initialize, as most clients do, and then server/discover on a
// fresh connection, since a server keeps to the era that it was opened in.
func (t Target) open(ctx context.Context) (*Session, *Failure) {
	session, failure := t.openWith(ctx, (*Session).initialize)
	if failure == nil || !failure.mayBeModern() || t.Transport == SSE {
		return session, failure
	}
	session, second := t.openWith(ctx, (*Session).discover)
	switch {
	case second == nil:
		return session, nil
	case second.Event.Code == versionMismatch && failure.Event.Code == "":
		return nil, second
	}
	return nil, failure
}

func (t Target) openWith(ctx context.Context, handshake func(*Session, context.Context) *Failure) (*Session, *Failure) {
	if t.Transport == Stdio {
		return t.openStdio(ctx, handshake)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, errTimeout)
	defer cancel()
	remote, failure := t.dial(ctx)
	if failure != nil {
		return nil, failure
	}
	session := &Session{target: t, conn: remote}
	if failure = handshake(session, ctx); failure != nil {
		session.Close()
		return nil, failure
	}
	return session, nil
}

// examine lists the tools, and reports the faults that the session has survived.
func (s *Session) examine(ctx context.Context) Result {
	tools, failure := s.listTools(ctx)
	if failure != nil {
		// Some servers shake hands with anyone, and ask for a sign-in only now.
		if status := failure.Event.HTTPStatus; status == http.StatusUnauthorized || status == http.StatusForbidden {
			s.target.lookFurther(ctx, failure)
		}
		return s.target.seal(failure, "call").Result
	}
	var hints Hints
	if process, ok := s.conn.(*stdioConn); ok {
		hints = process.hints()
	}
	for _, problem := range checkTools(tools) {
		hints.ToolProblems = append(hints.ToolProblems, s.target.excerpt([]byte(problem)))
	}
	event := schema.Event{Kind: schema.KindOK, Transport: s.target.EventTransport()}
	switch {
	case hints.Noise != "" && !s.target.Filtered:
		failure = pinf(stdoutNoise, "the server writes text to stdout that is no JSON-RPC, which strict clients refuse: %q", hints.Noise)
		event = s.target.seal(failure, "handshake").Event
	case hints.NotUTF8:
		failure = pinf("MCPX_RUNTIME_ENCODING", "the server's messages are not in UTF-8, so clients garble or refuse them")
		event = s.target.seal(failure, "handshake").Event
	case len(hints.ToolProblems) > 0:
		event = s.target.seal(pinf("MCPX_PROTOCOL_TOOL_SCHEMA_INVALID", "%s", firstFew(hints.ToolProblems)), "call").Event
	}
	event.Survived = event.Kind != schema.KindOK
	return Result{OK: true, Event: event, Tools: s.target.scrubTools(tools), Hints: hints}
}

func firstFew(problems []string) string {
	const few = 3
	if len(problems) <= few {
		return strings.Join(problems, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(problems[:few], "; "), len(problems)-few)
}
