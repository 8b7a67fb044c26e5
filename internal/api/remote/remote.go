// Package remote reads a projection through a service's HTTP API.
package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/view"
)

const (
	requestTimeout = time.Minute
	maxErrorBytes  = 8 << 10
)

// Reader is a view.Reader for a service on any machine.
type Reader struct {
	base   *url.URL
	token  string
	client *http.Client
}

var _ view.Reader = (*Reader)(nil)

// New prepares to read the service at address, such as
// "https://mcpx.example.com". With no token, address must be a sign-in link,
// which holds one. With no caFile, the system's authorities are trusted.
func New(address, token, caFile string) (*Reader, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The address is left out, since it may hold a token.
		return nil, errors.New("the service's address must be a URL that starts with http:// or https://")
	}
	if token = strings.TrimSpace(token); token == "" {
		fragment, _ := url.ParseQuery(base.Fragment)
		token = fragment.Get("token")
	}
	if token == "" {
		return nil, errors.New("the service needs a token; set MCPX_TOKEN to one with the role reader or operator (see 'mcpx token create --help')")
	}
	transport, err := trusting(caFile)
	if err != nil {
		return nil, err
	}
	return &Reader{
		base:  &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path},
		token: token,
		client: &http.Client{
			Transport: transport,
			Timeout:   requestTimeout,
			// The API never redirects, and the token is for this address alone.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func trusting(caFile string) (http.RoundTripper, error) {
	if caFile == "" {
		return http.DefaultTransport, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the certificate authority: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
	}
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}}, nil
}

// get decodes one answer into result, and reports whether another page follows.
func (r *Reader) get(ctx context.Context, route string, query url.Values, result any) (more bool, err error) {
	address := r.base.JoinPath("api/v1", route)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return false, err
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	response, err := r.client.Do(request)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return false, fmt.Errorf("the certificate of %s is from an unknown authority; name its PEM file with --ca", r.base)
	} else if err != nil {
		return false, fmt.Errorf("cannot reach the service at %s: %w", r.base, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return false, r.refusal(response)
	}
	if err := json.NewDecoder(response.Body).Decode(result); err != nil {
		return false, fmt.Errorf("cannot read the answer of %s (%w); check that it is the http_url of 'mcpx serve'", r.base, err)
	}
	return strings.Contains(response.Header.Get("Link"), `rel="next"`), nil
}

func (r *Reader) refusal(response *http.Response) error {
	var body struct {
		Error string `json:"error"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&body) != nil || body.Error == "" {
		body.Error = "check that it is the http_url of 'mcpx serve'"
	}
	return fmt.Errorf("%s answered %s: %s", r.base, response.Status, body.Error)
}

// list reads page after page, until it has f.Limit rows or all of them.
func list[Row any](ctx context.Context, r *Reader, route string, f view.Filter, query url.Values) ([]Row, error) {
	rows := []Row{}
	offset := f.Offset
	var previous map[string]bool
	for {
		query.Set("offset", strconv.Itoa(offset))
		query.Set("limit", strconv.Itoa(max(f.Limit-len(rows), 0)))
		var page []json.RawMessage
		more, err := r.get(ctx, route, query, &page)
		if err != nil {
			return nil, err
		}
		current := make(map[string]bool, len(page))
		for _, text := range page {
			current[string(text)] = true
			// What arrives between two pages pushes rows from one onto the next.
			if previous[string(text)] {
				continue
			}
			var row Row
			if err := json.Unmarshal(text, &row); err != nil {
				return nil, fmt.Errorf("cannot read a row from %s: %w", r.base, err)
			}
			rows = append(rows, row)
		}
		if !more || len(page) == 0 || f.Limit > 0 && len(rows) >= f.Limit {
			return rows, nil
		}
		offset, previous = offset+len(page), current
	}
}
