package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// furtherTimeout bounds all that is tried over HTTP after a server has failed.
const furtherTimeout = 3 * time.Second

// lookFurther asks what a client would not, to tell the fault from its look-alikes.
func (t Target) lookFurther(ctx context.Context, f *Failure) {
	limit := min(t.Timeout, furtherTimeout)
	if f.timedOut {
		limit = min(limit, settle)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	own, err := url.Parse(t.URL)
	if err != nil {
		return
	}
	switch status := f.Event.HTTPStatus; {
	case status/100 == 3 || f.url != nil && !sameOrigin(f.url, own) && status == http.StatusUnauthorized && len(t.Headers) > 0:
		t.explainRedirect(ctx, own, f)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		t.explainRefusal(ctx, own, f)
	case f.mayBeTLS() && own.Scheme == "http" && speaksTLS(ctx, own):
		f.Event.Code, f.Event.Message = schema.HTTPTLSFailed, own.Host+" speaks TLS, so the URL must begin with https://"
	case f.Event.Errno == "ECONNREFUSED":
		if f.Hints.Answers = t.firstAnswering(ctx, own, t.withOtherPlaces(t.otherLoopbacks(own))); f.Hints.Answers != nil {
			f.Event.Code = schema.HTTPConnRefuse
			f.Event.Message = "nothing listens at " + own.Host + ", but the server answers at " + f.Hints.Answers.String()
		}
	case f.timedOut && t.Transport == SSE:
		// To a GET, a Streamable HTTP server may open a stream that stays silent.
		t.explainPlace(ctx, own, f, t.otherPlaces(own)[:1])
	case f.mayBeOtherTransport():
		t.explainPlace(ctx, own, f, t.otherPlaces(own))
	}
}

// String is the URL without credentials or query.
func (e Endpoint) String() string {
	address, err := url.Parse(e.URL)
	if err != nil {
		return ""
	}
	return shown(address)
}

func (f *Failure) mayBeOtherTransport() bool {
	statuses := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented}
	return slices.Contains(statuses, f.Event.HTTPStatus) || f.Event.Code == notMCP || f.Event.Code == transportMismatch
}

// mayBeTLS is true if a TLS port could have answered a plain request so.
func (f *Failure) mayBeTLS() bool {
	return f.Event.HTTPStatus == http.StatusBadRequest && f.rpc == nil || f.Event.Errno == "ECONNRESET" ||
		f.Event.Code == connReset || strings.Contains(f.Event.Message, noHTTP)
}

// speaksTLS sends only a TLS greeting. A certificate is proof enough, trusted or not.
func speaksTLS(ctx context.Context, own *url.URL) bool {
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: own}); proxy != nil || own.Port() == "" {
		return false
	}
	connection, err := new(tls.Dialer).DialContext(ctx, "tcp", own.Host)
	if err == nil {
		_ = connection.Close()
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return err == nil || untrusted
}

var transportTitles = map[string]string{HTTP: "Streamable HTTP", SSE: "legacy SSE"}

func (t Target) explainPlace(ctx context.Context, own *url.URL, f *Failure, candidates []Endpoint) {
	found := t.firstAnswering(ctx, own, candidates)
	if f.Hints.Answers = found; found == nil {
		return
	}
	if found.Change == ChangeTransport {
		f.Event.Code = transportMismatch
		f.Event.Message = shown(own) + " speaks " + transportTitles[found.Transport] + ", but the entry asks for " + transportTitles[t.Transport]
		return
	}
	f.Event.Code, f.Event.Message = notMCP, shown(own)+" does not speak MCP"
	if f.Event.HTTPStatus == http.StatusNotFound {
		f.Event.Code, f.Event.Message = schema.HTTPNotFound, "nothing is at "+shown(own)+" (HTTP 404)"
	}
	f.Event.Message += ", but the server answers at " + found.String()
	if found.Transport != t.Transport {
		f.Event.Message += " over " + transportTitles[found.Transport]
	}
}

// otherPlaces lists the other transport, and then the usual paths on the same origin.
func (t Target) otherPlaces(own *url.URL) []Endpoint {
	other := map[string]string{HTTP: SSE, SSE: HTTP}[t.Transport]
	places := []Endpoint{{other, t.URL, ChangeTransport}}
	add := func(transport, path string) {
		moved := *own
		moved.Path, moved.RawPath = path, ""
		if place := (Endpoint{transport, moved.String(), ChangePath}); path != own.Path && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	trimmed := strings.TrimRight(own.Path, "/")
	base := strings.TrimSuffix(strings.TrimSuffix(trimmed, "/mcp"), "/sse")
	for _, transport := range []string{t.Transport, other} {
		usual := map[string]string{HTTP: "/mcp", SSE: "/sse"}[transport]
		for _, path := range []string{base + usual, usual, base + usual + "/", "/api" + usual} {
			add(transport, path)
		}
	}
	for _, path := range []string{"/" + strings.TrimPrefix(base, "/"), "/api/mcp", "/v1/mcp", "/mcp/v1", "/api/v1/mcp"} {
		add(HTTP, path)
	}
	return places
}

func (t Target) otherLoopbacks(own *url.URL) (places []Endpoint) {
	if !slices.Contains([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}, own.Hostname()) || own.Port() == "" {
		return nil
	}
	for _, host := range []string{"127.0.0.1", "::1"} {
		if moved := *own; host != own.Hostname() {
			moved.Host = net.JoinHostPort(host, own.Port())
			places = append(places, Endpoint{t.Transport, moved.String(), ChangeLoopback})
		}
	}
	return places
}

// withOtherPlaces follows the loopback addresses with their other paths and transports.
func (t Target) withOtherPlaces(loopbacks []Endpoint) []Endpoint {
	for _, loopback := range slices.Clone(loopbacks) {
		t.URL = loopback.URL
		if address, err := url.Parse(t.URL); err == nil {
			for _, place := range t.otherPlaces(address) {
				loopbacks = append(loopbacks, Endpoint{place.Transport, place.URL, ChangeLoopback})
			}
		}
	}
	return loopbacks
}

func (t Target) explainRedirect(ctx context.Context, own *url.URL, f *Failure) {
	to, loses := f.url, "its credentials"
	if f.Event.HTTPStatus/100 == 3 {
		var err error
		if to, err = f.url.Parse(f.header.Get("Location")); err != nil || f.header.Get("Location") == "" {
			return
		}
		loses = "its body"
	}
	f.Event.Code = redirected
	f.Event.Message = shown(own) + " redirects to " + shown(to) + ", and on the way a request loses " + loses
	switch status := f.Event.HTTPStatus; {
	case status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect:
		f.Event.Message = shown(own) + " redirects in a circle"
	case strings.EqualFold(to.Hostname(), own.Hostname()) && (to.Scheme == own.Scheme || to.Scheme == "https"):
		if to.RawQuery == "" {
			to.RawQuery = own.RawQuery
		}
		f.Hints.Answers = t.firstAnswering(ctx, own, []Endpoint{{t.Transport, to.String(), ChangeRedirect}})
	}
	if f.Hints.Answers == nil && f.Event.HTTPStatus/100 == 3 && t.isPage(ctx, own, to) {
		f.Event.Code, f.Event.Message = notMCP, shown(own)+" redirects to the web page "+shown(to)+", such as a login wall, and not to MCP"
	}
}

func (t Target) isPage(ctx context.Context, own, address *url.URL) bool {
	visitor := t.newVisitor(ctx, own)
	defer visitor.CloseIdleConnections()
	response, err := get(ctx, visitor, address.String(), "text/html")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK && mediaType(response) == "text/html"
}

// firstAnswering tries the places side by side, and returns the first in their order that answers.
func (t Target) firstAnswering(ctx context.Context, own *url.URL, places []Endpoint) *Endpoint {
	var trying sync.WaitGroup
	defer trying.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	verdicts := make([]chan bool, len(places))
	for i, place := range places {
		verdicts[i] = make(chan bool, 1)
		trying.Go(func() { verdicts[i] <- t.answersAt(ctx, own, place) })
	}
	for i, verdict := range verdicts {
		if <-verdict {
			return &places[i]
		}
	}
	return nil
}

func (t Target) answersAt(ctx context.Context, own *url.URL, place Endpoint) bool {
	address, err := url.Parse(place.URL)
	if err != nil {
		return false
	}
	withheld := !sameOrigin(address, own) && (len(t.Headers) > 0 || own.User != nil)
	if withheld {
		t.Headers, address.User = nil, nil
	}
	t.Transport, t.URL = place.Transport, address.String()
	session, failure := t.open(ctx)
	if failure == nil {
		session.Close()
		return true
	}
	// A demand for credentials that we lack shows the server as well as a handshake does.
	return failure.Event.HTTPStatus == http.StatusUnauthorized && place.Change != ChangeTransport &&
		(withheld || challengeParameter(failure.header, "resource_metadata") != "")
}
