package probe

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	notMCP       = "MCPX_HTTP_NOT_MCP"
	redirected   = "MCPX_HTTP_REDIRECT"
	connReset    = "MCPX_HTTP_CONN_RESET"
	noHTTP       = " does not speak HTTP"
	eventStream  = "text/event-stream"
	maxRedirects = 5
)

// remote sends a Target's HTTP requests.
type remote struct {
	target    Target
	url       *url.URL
	transport *http.Transport
}

func (t Target) dial(ctx context.Context) (conn, *Failure) {
	address, err := url.Parse(t.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		failure := pinf("MCPX_CONFIG_INVALID_ENTRY", "the server's address is no http:// or https:// URL")
		failure.Event.Phase = "config"
		return nil, failure
	}
	r := remote{t, address, t.newTransport()}
	if t.Transport == SSE {
		return r.openSSE(ctx)
	}
	return &streamableConn{remote: r}, nil
}

func (t Target) newTransport() *http.Transport {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	for _, variable := range []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"} {
		certificates, err := os.ReadFile(getenv(t.Env, variable))
		if err != nil {
			continue
		}
		if transport.TLSClientConfig == nil {
			system, _ := x509.SystemCertPool()
			transport.TLSClientConfig = &tls.Config{RootCAs: cmp.Or(system, x509.NewCertPool())}
		}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates)
	}
	return transport
}

var credentialHeader = regexp.MustCompile(`(?i)auth|token|key|secret|cookie|password`)

func isCredential(header string) bool { return credentialHeader.MatchString(header) }

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// shown is a URL without the parts that tend to hold secrets.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// do returns a response of status 2xx. It follows only the redirects that keep
// the method, and by hand: net/http would pass custom headers on to any host.
func (r remote) do(ctx context.Context, method string, to *url.URL, header http.Header, m message) (*http.Response, *Failure) {
	for hops := 0; ; hops++ {
		response, err := r.roundTrip(ctx, method, to, header, m)
		if err != nil {
			return nil, r.unreachable(ctx, to, m.Method, err)
		}
		status := response.StatusCode
		if status/100 == 2 {
			return response, nil
		}
		next, err := response.Location()
		keepsMethod := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect || status/100 == 3 && method == http.MethodGet
		if err != nil || !keepsMethod || hops == maxRedirects {
			return nil, r.refused(response)
		}
		_ = response.Body.Close()
		to = next
	}
}

func (r remote) roundTrip(ctx context.Context, method string, to *url.URL, header http.Header, m message) (*http.Response, error) {
	var body io.Reader
	if method == http.MethodPost {
		body = bytes.NewReader(m.encode())
	}
	request, err := http.NewRequestWithContext(ctx, method, to.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "mcpx/"+buildinfo.Version())
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, values := range header {
		request.Header[name] = values
	}
	if sameOrigin(to, r.url) {
		if password, set := r.url.User.Password(); set {
			request.SetBasicAuth(r.url.User.Username(), password)
		}
		for name, value := range r.target.Headers {
			request.Header.Set(name, strings.TrimSpace(value)) // as fetch does
		}
		request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	}
	return r.transport.RoundTrip(request)
}

// unreachable explains a request that got no response, or lost it half-way.
func (r remote) unreachable(ctx context.Context, to *url.URL, method string, err error) *Failure {
	if ctx.Err() != nil {
		return r.target.abandoned(ctx, cmp.Or(method, "GET "+shown(to)))
	}
	failure := failf("cannot reach %s: %v", shown(to), err)
	facts := schema.EventFromError(err)
	failure.Event.Errno, failure.url = facts.Errno, to
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "proxyconnect" {
		failure.Event.Code = schema.NetworkProxyMisconfig
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		failure.Event.Code, failure.Event.Message = connReset, shown(to)+" closed the connection without an answer"
	} else if errors.Is(err, bufio.ErrTooLong) {
		return r.target.tooLarge(cmp.Or(method, "initialize"))
	} else if _, said, garbled := strings.Cut(err.Error(), "malformed HTTP"); garbled { // net/http has no type for it
		failure.Event.Code, failure.Event.Message = notMCP, "the program at "+to.Host+noHTTP+": it sent the "+r.target.excerpt([]byte(said))
	}
	return failure
}

func (r remote) refused(response *http.Response) *Failure {
	defer response.Body.Close()
	request, body := response.Request, readSome(response)
	failure := failf("HTTP %d %s from %s %s", response.StatusCode, http.StatusText(response.StatusCode), request.Method, shown(request.URL))
	said := r.target.excerpt(gist(response, body))
	if messages := decode(body); messages != nil && messages[0].Error != nil {
		failure.rpc = messages[0].Error
		said = r.target.describe(failure.rpc)
	}
	if said != "" && said != http.StatusText(response.StatusCode) {
		failure.Event.Message += ": " + said
	}
	if wait := response.Header.Get("Retry-After"); wait != "" {
		failure.Event.Message += " (Retry-After: " + r.target.excerpt([]byte(wait)) + ")"
	}
	failure.Event.HTTPStatus, failure.header, failure.url = response.StatusCode, response.Header, request.URL
	return failure
}

// foreign explains a response that succeeded, and is not MCP.
func (r remote) foreign(response *http.Response, body []byte) *Failure {
	what := "content of type " + cmp.Or(r.target.excerpt([]byte(mediaType(response))), "unknown")
	switch {
	case decode(body) != nil:
		return pinf(notMCP, "%s labels its answer as %s, and clients take only application/json or %s", shown(response.Request.URL), what, eventStream)
	case mediaType(response) == "text/html":
		what = "an HTML page"
	case len(body) == 0:
		what = "an empty body"
	}
	if said := r.target.excerpt(gist(response, body)); said != "" {
		what += " (" + said + ")"
	}
	failure := pinf(notMCP, "%s answers with %s, not with MCP", shown(response.Request.URL), what)
	failure.url = response.Request.URL
	return failure
}

func mediaType(response *http.Response) string {
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return media
}

// readSome reads the start of a body, but not of a stream, which may never end.
func readSome(response *http.Response) []byte {
	if mediaType(response) == eventStream {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // a part is still evidence
	return body
}

var htmlGist = regexp.MustCompile(`(?is)<(?:title|pre|h1)[^>]*>([^<]*)`)

// gist cuts a page down to its title and its error text.
func gist(response *http.Response, body []byte) []byte {
	if mediaType(response) != "text/html" || !bytes.ContainsRune(body, '<') {
		return body
	}
	var parts [][]byte
	for _, match := range htmlGist.FindAllSubmatch(body, 2) {
		parts = append(parts, match[1])
	}
	return bytes.Join(parts, []byte(": "))
}
