package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/schema"
)

// Format is the shape of a webhook's body.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Slack Format = "slack"
)

// Webhook is a URL that hears of changes.
type Webhook struct {
	url    *url.URL
	format Format
	secret string
}

// NewWebhook checks address. With a secret, every body is signed.
func NewWebhook(address string, format Format, secret string) (Webhook, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return Webhook{}, errors.New("a webhook's URL is malformed; write it as https://host/path")
	}
	return Webhook{parsed, format, secret}, nil
}

// String names the webhook by its host, since the rest of a URL is often its credential.
func (w Webhook) String() string { return "webhook " + w.key()[:6] + " at " + w.url.Host }

// key is the same for the same URL and format, whatever the secret.
func (w Webhook) key() string { return digest(string(w.format), w.url.String()) }

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:12])
}

// notification is the body in the JSON format.
type notification struct {
	V int `json:"v"`
	// ID is the same for every attempt to deliver these changes.
	ID      string               `json:"id"`
	Changes []schema.StateChange `json:"changes"`
}

func (w Webhook) body(changes []schema.StateChange) ([]byte, error) {
	if w.format == Slack {
		return slackBody(changes)
	}
	var ids []string
	for _, change := range changes {
		ids = append(ids, change.Proxy, change.ID)
	}
	return json.Marshal(notification{V: schema.Version, ID: digest(ids...), Changes: changes})
}

var client = &http.Client{
	Timeout: 10 * time.Second,
	// A redirect turns a POST into a GET with no body, which would count as delivered.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// refusal is an answer other than 2xx.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", r.status, http.StatusText(r.status))
}

// blamesBody reports whether the receiver objects to this notification, and may take the next.
func (r refusal) blamesBody() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusRequestEntityTooLarge || r.status == http.StatusUnprocessableEntity
}

func (w Webhook) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "mcpx/"+buildinfo.Version())
	if w.secret != "" {
		mac := hmac.New(sha256.New, []byte(w.secret))
		mac.Write(body)
		request.Header.Set("X-Mcpx-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // lets the connection be used again
	if response.StatusCode/100 == 2 {
		return nil
	}
	return refusal{response.StatusCode, retryAfter(response.Header.Get("Retry-After"))}
}

func withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}

func retryAfter(header string) time.Duration {
	const longest = 10 * time.Minute
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), longest)
	}
	return 0
}
