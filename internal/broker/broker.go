// Package broker runs the embedded NATS server that holds the log.
package broker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/mcpx-diag/mcpx/internal/auth"
)

// maxPayload is above the limit on an event, so that an oversized one is
// rejected with its reason and does not cost the publisher its connection.
const maxPayload = 8 << 20

// Config says how to run the server.
type Config struct {
	// Store is the folder of the log. The caller must hold its lock.
	Store string
	// Address is host:port; port 0 picks a free one.
	Address string
	Users   []auth.User
	TLS     *tls.Config
	// SyncAlways puts every message on the disk before it is acknowledged.
	SyncAlways bool
}

// Broker is a running server.
type Broker struct {
	mu      sync.Mutex
	config  Config
	server  *server.Server
	watcher *logWatcher
}

// Start returns once the server takes connections.
func Start(config Config) (*Broker, error) {
	b := &Broker{config: config}
	if err := b.start(); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Broker) start() error {
	options, err := b.config.options()
	if err != nil {
		return err
	}
	running, err := server.NewServer(options)
	if err != nil {
		return err
	}
	watcher := &logWatcher{}
	running.SetLogger(watcher, false, false)
	running.Start()
	for deadline := time.Now().Add(time.Minute); !running.ReadyForConnections(time.Millisecond); {
		if err = watcher.failure(); err == nil && time.Now().After(deadline) {
			err = errors.New("it did not get ready within a minute")
		}
		if err != nil {
			running.Shutdown()
			return fmt.Errorf("cannot start NATS on %s: %w", b.config.Address, err)
		}
	}
	b.server, b.watcher = running, watcher
	// A restart must come back on the port that clients know.
	b.config.Address = net.JoinHostPort(options.Host, strconv.Itoa(running.Addr().(*net.TCPAddr).Port))
	return nil
}

func (c Config) options() (*server.Options, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Address)
	if err != nil {
		return nil, err
	}
	options := &server.Options{
		ServerName: "mcpx", Host: "0.0.0.0", Port: address.Port,
		JetStream: true, StoreDir: c.Store, SyncAlways: c.SyncAlways,
		// Left alone, NATS fixes its limit from the free room at start. The service watches the disk itself.
		JetStreamMaxStore: 1 << 50,
		MaxPayload:        maxPayload,
		// Room for two escaped names of the greatest length in a subject and in its reply.
		MaxControlLine: 16 << 10,
		// With a subject for each server and code, the cache of matches would only churn.
		NoSublistCache: true,
		NoSigs:         true, DisableJetStreamBanner: true,
		AuthTimeout: 10, TLSConfig: c.TLS, TLSTimeout: 10,
	}
	if address.IP != nil {
		options.Host = address.IP.String()
	}
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	for _, user := range c.Users {
		options.Users = append(options.Users, &server.User{
			Username: user.Name, Password: user.Password,
			Permissions: &server.Permissions{Publish: permission(user.Publish), Subscribe: permission(user.Subscribe)},
		})
	}
	return options, nil
}

// permission is nil where all is allowed, which spares the stages a check on every message.
func permission(subjects auth.Subjects) *server.SubjectPermission {
	if slices.Contains(subjects.Allow, ">") && len(subjects.Deny) == 0 {
		return nil
	}
	return &server.SubjectPermission{Allow: subjects.Allow, Deny: subjects.Deny}
}

// Address is the host and port that the server listens on.
func (b *Broker) Address() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.config.Address
}

// Users are those who may connect.
func (b *Broker) Users() []auth.User {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.config.Users
}

// SetUsers replaces the users. One who is gone is disconnected at once, and the others notice nothing.
func (b *Broker) SetUsers(users []auth.User) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.config.Users = users
	options, err := b.config.options()
	if err != nil {
		return err
	}
	return b.server.ReloadOptions(options)
}

// Wedged returns the write error, such as a full disk, after which the server
// stores nothing more until it is restarted.
func (b *Broker) Wedged() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.watcher.failure()
}

// Restart stops the server and starts it on the same address.
func (b *Broker) Restart() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
	if err := b.start(); err != nil {
		return err
	}
	_ = shortenCaches(b.server) // it fails as it did at the first start, which has warned
	return nil
}

// Stop returns once the log is closed.
func (b *Broker) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}

func (b *Broker) stop() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
