// Package bus is the log as the stages see it: its streams and subjects, and
// how to publish to it and read from it as an ordinary NATS client.
package bus

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/mcpx-diag/mcpx/schema"
)

// Bus is a connection to the log. It is safe for concurrent use.
type Bus struct {
	conn *nats.Conn
	js   jetstream.JetStream
	// options are those that conn was dialled with, and nil if it is the caller's own.
	options  []nats.Option
	checking atomic.Bool
	flood    floodGauge
}

// Over uses a connection that the caller owns.
func Over(conn *nats.Conn) *Bus {
	js, _ := jetstream.New(conn) // fails only on a bad option
	return &Bus{conn: conn, js: js}
}

// Dial connects to one of a comma-separated list of URLs. Once connected, it
// reconnects for ever.
func Dial(ctx context.Context, urls string, options ...nats.Option) (*Bus, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, one := range strings.Split(urls, ",") {
		if _, err := parseURL(one); err != nil {
			return nil, err
		}
	}
	base := []nats.Option{
		nats.Name("mcpx"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		// Nothing waits in memory for a reconnection: publishers retry or spool.
		nats.ReconnectBufSize(-1),
		// A node that was cut off closes no socket; pings find it in 4 to 6 s.
		nats.PingInterval(2 * time.Second),
		nats.FlusherTimeout(5 * time.Second),
		// The default handler prints to the stderr of whoever embeds us.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if user := UserOf(urls); user != "" {
		base = append(base, nats.CustomInboxPrefix(Inbox(user)))
	}
	options = append(base, options...)
	conn, err := nats.Connect(urls, options...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w%s", Hosts(urls), err, wayIn(err))
	}
	b := Over(conn)
	b.options = options
	return b, nil
}

// wayIn says what to do about a server that answers, but is not trusted or lets nobody in.
func wayIn(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "; if its authority is a private one, name that PEM file in MCPX_NATS_CA"
	}
	if errors.Is(err, nats.ErrAuthorization) {
		return "; the URL's user must be a name from 'mcpx token list', followed by a colon and its token"
	}
	return ""
}

// Conn is the connection underneath.
func (b *Bus) Conn() *nats.Conn { return b.conn }

// Close sends what is buffered, such as acknowledgements, and disconnects.
func (b *Bus) Close() {
	if b.conn.IsConnected() {
		_ = b.conn.FlushTimeout(time.Second) // what is lost here is delivered again
	}
	b.conn.Close()
}

// Inbox is the prefix of the subjects on which a user gets replies.
func Inbox(user string) string { return "_INBOX." + schema.EscapeName(user) }

// NewID returns an id that is unique everywhere. Those of one process sort in
// order, which keeps SQLite's index of them cheap.
func NewID() string { return nuid.Next() }

// UserOf is the user name in the first of urls, if it has a name and a password.
func UserOf(urls string) string {
	first, _, _ := strings.Cut(urls, ",")
	if parsed, err := parseURL(first); err == nil {
		if _, hasPassword := parsed.User.Password(); hasPassword {
			return parsed.User.Username()
		}
	}
	return ""
}

// Hosts is urls without their credentials, for messages.
func Hosts(urls string) string {
	var hosts []string
	for _, one := range strings.Split(urls, ",") {
		if parsed, err := parseURL(one); err == nil {
			hosts = append(hosts, parsed.Host)
		}
	}
	return strings.Join(hosts, ",")
}

func parseURL(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "nats://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Path != "" && parsed.Path != "/" {
		// The parser's own error would quote the password.
		return nil, errors.New("the NATS URL is malformed; write it as nats://user:password@host:port")
	}
	return parsed, nil
}

// ErrNotAMessage marks a body with no id, such as an acknowledgement that a
// publisher had the server write to somebody else's subject.
var ErrNotAMessage = errors.New("the body has no id")

// Decode reads one of this package's message bodies into value.
func Decode(data []byte, value any) error {
	var head struct {
		V  int    `json:"v"`
		ID string `json:"id"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return err
	case head.V > schema.Version:
		return fmt.Errorf("the message has format version %d, and this mcpx reads up to %d; upgrade mcpx", head.V, schema.Version)
	case head.ID == "":
		return ErrNotAMessage
	}
	return json.Unmarshal(data, value)
}

// Pause waits for d, or returns the error of a context that ends first.
func Pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
