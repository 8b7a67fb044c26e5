package bus

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Connect reaches the log from a command or a proxy: at urls if given, else
// at $MCPX_NATS_URL, else through the service that runs on dir. $MCPX_NATS_CA
// names the certificate authority of the first two.
func Connect(ctx context.Context, urls string, dir datadir.Dir, options ...nats.Option) (*Bus, error) {
	if urls = RemoteURL(urls); urls == "" {
		return DialLocal(ctx, dir, options...)
	}
	return Dial(ctx, urls, append(Trusting(os.Getenv("MCPX_NATS_CA")), options...)...)
}

// RemoteURL is where Connect goes, or "" for the local service.
func RemoteURL(urls string) string {
	if urls == "" {
		return os.Getenv("MCPX_NATS_URL")
	}
	return urls
}

// Trusting requires TLS with a certificate from the authority in caFile, if one is named.
func Trusting(caFile string) []nats.Option {
	if caFile == "" {
		return nil
	}
	return []nats.Option{nats.RootCAs(caFile)}
}

// DialLocal connects to the service that runs on dir, or fails with
// datadir.ErrNoService. It looks the service up at every reconnection, so it
// finds one that comes back on another port.
func DialLocal(ctx context.Context, dir datadir.Dir, options ...nats.Option) (*Bus, error) {
	endpoint, _ := dir.Endpoint()
	if endpoint.Outside { // it stays where it is, and may have several nodes to move between
		return Dial(ctx, endpoint.NATSURL, append(Trusting(endpoint.CAFile), options...)...)
	}
	finder := &serviceFinder{dir: dir}
	local := []nats.Option{
		nats.SetCustomDialer(finder), nats.SkipHostLookup(), nats.UserInfoHandler(finder.credentials),
	}
	// These two are fixed for a connection's life. An emitter that cannot reach
	// a later service for want of them still gets through by its spool.
	if user := UserOf(endpoint.NATSURL); user != "" {
		local = append(local, nats.CustomInboxPrefix(Inbox(user)))
	}
	if endpoint.CertSHA256 != "" {
		local = append(local, verifyingBy(finder.verify))
	}
	b, err := Dial(ctx, "nats://localhost", append(local, options...)...)
	if err != nil {
		if _, missing := dir.Endpoint(); missing != nil {
			return nil, missing
		}
		return nil, fmt.Errorf("the service on %s does not answer: %w", dir, errors.Unwrap(err))
	}
	return b, nil
}

// Pinning requires TLS with the certificate of this fingerprint, if there is
// one. Local clients reach a service by an address that its certificate need not name.
func Pinning(fingerprint string) []nats.Option {
	if fingerprint == "" {
		return nil
	}
	return []nats.Option{verifyingBy(func(state tls.ConnectionState) error { return checkPin(state, fingerprint) })}
}

// Fingerprint identifies a certificate in DER form.
func Fingerprint(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return hex.EncodeToString(sum[:])
}

func checkPin(state tls.ConnectionState, fingerprint string) error {
	if Fingerprint(state.PeerCertificates[0].Raw) != fingerprint {
		return errors.New("the server's certificate is not the service's")
	}
	return nil
}

// verifyingBy puts verify in the place of the usual check of a certificate.
func verifyingBy(verify func(tls.ConnectionState) error) nats.Option {
	return func(options *nats.Options) error {
		options.TLSConfig = &tls.Config{InsecureSkipVerify: true, VerifyConnection: verify, MinVersion: tls.VersionTLS12}
		return nil
	}
}

// serviceFinder dials whatever endpoint.json names at that moment.
type serviceFinder struct {
	dir datadir.Dir

	mu       sync.Mutex
	endpoint datadir.Endpoint
	dialled  *url.URL
}

func (f *serviceFinder) Dial(network, _ string) (net.Conn, error) {
	endpoint, err := f.dir.Endpoint()
	if err != nil {
		return nil, err
	}
	urls := strings.Split(endpoint.NATSURL, ",")
	target, err := parseURL(urls[rand.IntN(len(urls))])
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	f.endpoint, f.dialled = endpoint, target
	f.mu.Unlock()
	port := target.Port()
	if port == "" {
		port = "4222"
	}
	return net.DialTimeout(network, net.JoinHostPort(target.Hostname(), port), 2*time.Second)
}

func (f *serviceFinder) credentials() (user, password string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	password, _ = f.dialled.User.Password()
	return f.dialled.User.Username(), password
}

func (f *serviceFinder) verify(state tls.ConnectionState) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return checkPin(state, f.endpoint.CertSHA256)
}
