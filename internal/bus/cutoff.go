package bus

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

// A node that is cut off from its cluster still answers its clients' pings, so
// they would stay with it for ever. To them it looks just like an election.
// What tells the two apart is whether a message from another node gets through.

const (
	// echoPatience is how long another node gets to be reached, and then to be heard.
	echoPatience = time.Second
	// checkPause keeps a long outage from becoming a storm of connections.
	checkPause = 2 * time.Second
)

// Echo is the filter of the subjects on which a user sends messages to itself.
func Echo(user string) string { return Inbox(user) + ".*." + echoToken }

const echoToken = "echo"

// CheckNode moves the connection to another node if its own is cut off. It
// returns at once. A publisher or reader that meets silence calls it by itself.
func (b *Bus) CheckNode() {
	if b.options == nil || b.conn.ConnectedClusterName() == "" || !b.checking.CompareAndSwap(false, true) {
		return
	}
	go func() {
		if node := b.conn.ConnectedServerId(); b.isCutOff() && node == b.conn.ConnectedServerId() {
			_ = b.conn.ForceReconnect() // fails only once it is closed
		}
		time.AfterFunc(checkPause, func() { b.checking.Store(false) })
	}()
}

// isCutOff is true if some other node can be reached, and none can be heard.
func (b *Bus) isCutOff() bool {
	ctx, heard := context.WithCancel(context.Background())
	defer heard()
	subject := b.conn.NewInbox() + "." + echoToken
	listening, err := b.conn.Subscribe(subject, func(*nats.Msg) { heard() })
	if err != nil {
		return false
	}
	defer func() { _ = listening.Unsubscribe() }()
	pool := b.conn.ServerPool()
	calls := make(chan bool, len(pool))
	for _, server := range pool {
		go func() {
			calls <- server.URL.String() != b.conn.ConnectedUrl() && b.callFrom(ctx, server.URL.String(), subject)
		}()
	}
	called := false
	for range pool {
		called = <-calls || called
	}
	return called && ctx.Err() == nil
}

// callFrom publishes on subject through the node at url until it is heard, and reports whether it could.
func (b *Bus) callFrom(heard context.Context, url, subject string) bool {
	side, err := nats.Connect(url, append(slices.Clip(b.options), onceAndSilently)...)
	if err != nil {
		return false
	}
	defer side.Close()
	if side.ConnectedServerId() == b.conn.ConnectedServerId() { // our own, by another address
		return false
	}
	calling, cancel := context.WithTimeout(heard, echoPatience)
	defer cancel()
	for side.Publish(subject, nil) == nil && Pause(calling, echoPatience/10) == nil {
		continue
	}
	return side.IsConnected() && !errors.Is(side.LastError(), nats.ErrPermissionViolation)
}

func onceAndSilently(options *nats.Options) error {
	options.Timeout, options.AllowReconnect, options.RetryOnFailedConnect = echoPatience, false, false
	options.ConnectedCB, options.DisconnectedErrCB, options.ClosedCB, options.DiscoveredServersCB = nil, nil, nil, nil
	options.NoCallbacksAfterClientClose, options.AsyncErrorCB = true, func(*nats.Conn, *nats.Subscription, error) {}
	return nil
}
