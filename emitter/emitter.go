// Package emitter gets a proxy's events into mcpx without ever hurting the proxy.
//
// Reporting never blocks, panics or grows without bound. While NATS is away,
// events wait in a bounded spool on disk, and arrive later. Secrets are removed
// before an event reaches the spool or the network. What has to be dropped is
// counted in Stats, logged, and told to the service.
package emitter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/spool"
	"github.com/mcpx-diag/mcpx/schema"
)

// Emitter reports events. It is safe for concurrent use, and a nil one does nothing.
type Emitter struct {
	config Config
	id     string
	bus    *bus.Bus
	spool  spool.Spool
	queue  queue

	// wake tells the sender that there is work, and flushes asks it for an outcome.
	wake    chan struct{}
	flushes chan chan error
	// closing ends when Close is called, and sending a moment later.
	closing, sending  context.Context
	close, endSending context.CancelFunc
	closed            chan struct{}
	closeErr          error

	sent, spooled, dropped atomic.Uint64
}

// Stats counts an emitter's events since it started.
type Stats struct {
	// Sent counts those that the log acknowledged, also from the spool.
	Sent uint64
	// Spooled counts those that had to wait on disk.
	Spooled uint64
	// Dropped counts those that are lost: the queue or the spool was full, the
	// event had no good server name, or it came after Close.
	Dropped uint64
}

// ErrClosed is what Flush returns after Close.
var ErrClosed = errors.New("the emitter is closed")

// Connect is New for a NATS URL and a proxy's name, with the defaults for all else.
func Connect(url, proxy string) (*Emitter, error) { return New(Config{URL: url, Proxy: proxy}) }

// New starts an emitter. It fails only on a bad Config: a NATS that is away is no error.
func New(config Config) (*Emitter, error) {
	dir, err := config.complete()
	if err != nil {
		return nil, err
	}
	e := &Emitter{
		config: config, id: bus.NewID(),
		spool: spool.Spool{Dir: config.SpoolDir, MaxBytes: config.MaxSpoolBytes},
		wake:  make(chan struct{}, 1), flushes: make(chan chan error), closed: make(chan struct{}),
	}
	options := append([]nats.Option{nats.Name(config.Proxy), nats.RetryOnFailedConnect(true)}, config.NATSOptions...)
	if e.bus, err = bus.Connect(context.Background(), config.URL, dir, options...); err != nil {
		return nil, err
	}
	e.closing, e.close = context.WithCancel(context.Background())
	e.sending, e.endSending = context.WithCancel(context.Background())
	go (&sender{Emitter: e}).run()
	return e, nil
}

// Failure reports that server failed. The errno, exit status, signal, HTTP
// status and pinned code are read off err's chain. A nil err reports nothing.
func (e *Emitter) Failure(server string, err error) {
	if e == nil || err == nil {
		return
	}
	defer func() {
		if recover() != nil { // err's methods are the caller's code
			e.Emit(schema.Event{Server: server, Message: fmt.Sprintf("an error of type %T that panics when it is read", err)})
		}
	}()
	event := schema.EventFromError(err)
	event.Server = server
	e.Emit(event)
}

// Success reports that server works.
func (e *Emitter) Success(server string) { e.Emit(schema.Event{Server: server, Kind: schema.KindOK}) }

// Emit reports any event; schema.EventFromError gives one to add to. Proxy, ID
// and Time are filled in where they are empty. The caller may reuse the event at once.
func (e *Emitter) Emit(event schema.Event) {
	if e == nil {
		return
	}
	if event.Proxy == "" {
		event.Proxy = e.config.Proxy
	}
	if event.Time.IsZero() {
		event.Time = bus.Now()
	}
	detach(&event)
	if !e.queue.push(&event) {
		e.dropped.Add(1)
	}
	e.nudge()
}

func (e *Emitter) nudge() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// detach copies what the event shares with its caller.
func detach(event *schema.Event) {
	event.Labels = maps.Clone(event.Labels)
	if event.ExitCode != nil {
		event.ExitCode = new(*event.ExitCode)
	}
	if event.Connection != nil {
		event.Connection = new(*event.Connection)
		if event.Connection.Health != nil {
			event.Connection.Health = new(*event.Connection.Health)
		}
	}
}

// Flush waits until the log has acknowledged all that was reported before the
// call, and all that the spool held. If ctx ends first, the events are not
// lost: the emitter goes on trying. Those that it had to drop are not waited
// for; Stats and Close tell of them.
func (e *Emitter) Flush(ctx context.Context) error {
	if e == nil {
		return nil
	}
	var obstacle error
	for {
		outcome := make(chan error, 1)
		select {
		case e.flushes <- outcome:
		case <-e.closed:
			return ErrClosed
		case <-ctx.Done():
			return errors.Join(ctx.Err(), obstacle)
		}
		select {
		case obstacle = <-outcome:
		case <-ctx.Done():
			return errors.Join(ctx.Err(), obstacle)
		}
		if obstacle == nil || errors.Is(obstacle, bus.ErrForbidden) {
			return obstacle
		}
		if err := bus.Pause(ctx, 50*time.Millisecond); err != nil {
			return errors.Join(err, obstacle)
		}
	}
}

// closeGrace is how long Close tries the network before it turns to the spool.
const closeGrace = 3 * time.Second

// Close sends what is waiting, spools what it cannot send within a few seconds,
// and tells the service that this proxy ended on purpose. It returns an error
// if any event of this emitter was dropped.
func (e *Emitter) Close() error {
	if e == nil {
		return nil
	}
	e.close()
	grace := time.AfterFunc(closeGrace, e.endSending)
	defer grace.Stop()
	<-e.closed
	return e.closeErr
}

// Stats returns the counts so far.
func (e *Emitter) Stats() Stats {
	if e == nil {
		return Stats{}
	}
	return Stats{Sent: e.sent.Load(), Spooled: e.spooled.Load(), Dropped: e.dropped.Load()}
}

// Proxy is the name that the emitter reports under.
func (e *Emitter) Proxy() string {
	if e == nil {
		return ""
	}
	return e.config.Proxy
}

// Conn is the emitter's connection, on which a proxy can host fixers. It may be
// reconnecting; subscriptions last through that. Close closes it.
func (e *Emitter) Conn() *nats.Conn {
	if e == nil {
		return nil
	}
	return e.bus.Conn()
}
