package bridge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxReplyBytes = 64 << 20
	pollTimeout   = 15 * time.Second
	// actionTimeout lies just past the proxies' own deadline.
	actionTimeout = 65 * time.Second
)

// errMisconfigured marks what no retry will mend.
var errMisconfigured = errors.New("check the URL and the key")

// Address is where a proxy is, and the key to it.
type Address struct {
	url url.URL
	key string
}

// ParseAddress reads a proxy's URL. A key in it, as in the link that mcpproxy
// prints, counts if key is empty, and is sent in a header like any other.
func ParseAddress(text, key string) (Address, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Address{}, errors.New("the proxy's URL must look like http://127.0.0.1:8080")
	}
	if u.User != nil {
		return Address{}, errors.New("the proxy's URL holds a user name or password; give the proxy's key with --key-file or MCPX_BRIDGE_KEY")
	}
	if query := u.Query(); query.Has("apikey") {
		key = cmp.Or(key, query.Get("apikey"))
		query.Del("apikey")
		u.RawQuery = query.Encode()
	}
	if key = strings.TrimSpace(key); strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Address{}, errors.New("the key holds a space, a line break or a character outside ASCII; give the key alone")
	}
	u.Fragment = ""
	return Address{*u, key}, nil
}

// Host is the host and port.
func (a Address) Host() string { return a.url.Host }

// base is the URL without its query, and without the first of these endings that its path has.
func (a Address) base(endings ...string) string {
	path := strings.TrimRight(a.url.EscapedPath(), "/")
	for _, ending := range endings {
		if rest, found := strings.CutSuffix(path, ending); found {
			path = rest
			break
		}
	}
	return a.url.Scheme + "://" + a.url.Host + path
}

// scrub removes the key from what the proxy said.
func (a Address) scrub(text string) string {
	const shortestKey = 6 // a shorter one would garble ordinary words
	if len(a.key) < shortestKey {
		return text
	}
	return strings.ReplaceAll(text, a.key, "[REDACTED]")
}

// client adds the key to each request. It follows no redirect, so the key goes nowhere else.
func (a Address) client() *http.Client {
	return &http.Client{Transport: keyed{http.DefaultTransport.(*http.Transport).Clone(), a}}
}

type keyed struct {
	*http.Transport
	address Address
}

func (k keyed) RoundTrip(request *http.Request) (*http.Response, error) {
	if k.address.key != "" {
		request = request.Clone(request.Context())
		request.Header.Set("X-API-Key", k.address.key)
		request.Header.Set("Authorization", "Bearer "+k.address.key)
	}
	response, err := k.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	status := response.StatusCode
	if status/100 != 3 && status != http.StatusUnauthorized && status != http.StatusForbidden {
		return response, nil
	}
	defer response.Body.Close()
	if target, err := response.Location(); err == nil && status/100 == 3 {
		return nil, &refusal{status, "a bridge follows no redirect, and this one leads to " + target.Scheme + "://" + target.Host + target.Path}
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // the status says enough
	return nil, k.address.refusal(status, body)
}

// refusal is an answer that is no success.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", r.status, http.StatusText(r.status), r.text), ": ")
}

// refusal reads any of the shapes that the two proxies give their errors.
func (a Address) refusal(status int, body []byte) *refusal {
	var said struct{ Error, Message, Suggestion, Detail, Title string }
	if json.Unmarshal(body, &said) != nil {
		said.Error = strings.ToValidUTF8(string(bytes.TrimSpace(body[:min(len(body), 200)])), "")
	}
	return &refusal{status, a.scrub(strings.TrimSpace(cmp.Or(said.Error, said.Message, said.Detail, said.Title) + " " + said.Suggestion))}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// judge marks a failed poll that a wrong key or URL explains.
func judge(err error) error {
	switch status := statusOf(err); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		refused, _ := errors.AsType[*refusal](err)
		return fmt.Errorf("the proxy refuses access: %w; %w, which is read from --key-file or MCPX_BRIDGE_KEY", refused, errMisconfigured)
	case status/100 == 3 || status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w; %w", err, errMisconfigured)
	}
	return err
}

// rest calls a JSON API.
type rest struct {
	Address
	client *http.Client
	prefix string
}

func (r rest) get(ctx context.Context, path string, reply any) error {
	return r.call(ctx, pollTimeout, http.MethodGet, path, nil, reply)
}

func (r rest) post(ctx context.Context, path string, body []byte, reply any) error {
	return r.call(ctx, actionTimeout, http.MethodPost, path, body, reply)
}

func (r rest) call(ctx context.Context, timeout time.Duration, method, path string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, r.prefix+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 != 2:
		return r.refusal(response.StatusCode, content)
	case reply == nil:
		return nil
	}
	if err := json.Unmarshal([]byte(r.scrub(string(content))), reply); err != nil {
		return fmt.Errorf("%s did not answer with the expected JSON (%w); %w", request.URL, err, errMisconfigured)
	}
	return nil
}

// segment makes a name one segment of a path, also if it is "..".
func segment(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}
