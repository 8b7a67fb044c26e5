package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// bareFlag makes this command the server that bareRate measures.
const bareFlag = "serve-jetstream"

// serveBare runs the release of NATS that mcpx embeds, with its defaults, and writes its URL to the file "url".
func serveBare(ctx context.Context, store string) error {
	bare, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: store, NoSigs: true})
	if err != nil {
		return err
	}
	bare.Start()
	defer bare.Shutdown()
	if !bare.ReadyForConnections(time.Minute) {
		return errors.New("NATS did not get ready")
	}
	if err := atomicfile.Write(filepath.Join(store, "url"), []byte(bare.ClientURL()), 0o600); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// bareRate publishes to a stream on disk with no compression, no ids and no reader.
func (b *bench) bareRate(ctx context.Context, messages []bus.Outgoing) (rate, error) {
	h, err := b.newHome()
	if err != nil {
		return rate{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return rate{}, err
	}
	var url []byte
	bare, err := h.start(ctx, func() bool { url, _ = os.ReadFile(h.path("url")); return len(url) > 0 }, self, "-"+bareFlag, string(h))
	if err != nil {
		return rate{}, err
	}
	defer bare.discard()
	client, err := dialPlain(string(url))
	if err != nil {
		return rate{}, err
	}
	defer client.Conn().Close()
	if _, err := client.CreateStream(ctx, jetstream.StreamConfig{Name: "BARE", Subjects: []string{bus.Raw.Under()}}); err != nil {
		return rate{}, err
	}
	return bare.clock(len(messages), func() error { return client.publishAll(ctx, messages) })
}

// messages are the events as a NATS client in any language sends them, one a message.
func (w workload) messages() []bus.Outgoing {
	messages := make([]bus.Outgoing, w.count)
	for i := range messages {
		if i >= len(w.pool) {
			messages[i] = messages[i-len(w.pool)]
			continue
		}
		event := w.event(i)
		messages[i] = bus.Outgoing{Subject: schema.RawSubject(event.Proxy, event.Server), Data: asEvent(event)}
	}
	return messages
}

// plainClient uses nothing of mcpx.
type plainClient struct {
	jetstream.JetStream
	refusal atomic.Pointer[error]
}

func dialPlain(url string) (*plainClient, error) {
	conn, err := nats.Connect(url)
	if err != nil {
		return nil, err
	}
	client := &plainClient{}
	client.JetStream, err = jetstream.New(conn, jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) {
		client.refusal.Store(&err)
	}))
	return client, err
}

// publishAll returns once every message is acknowledged.
func (c *plainClient) publishAll(ctx context.Context, messages []bus.Outgoing) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, message := range messages {
		if _, err := c.PublishAsync(message.Subject, message.Data, jetstream.WithStallWait(time.Minute)); err != nil {
			return err
		}
	}
	select {
	case <-c.PublishAsyncComplete():
	case <-ctx.Done():
		return fmt.Errorf("%d messages are not acknowledged: %w", c.PublishAsyncPending(), ctx.Err())
	}
	if refusal := c.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}
