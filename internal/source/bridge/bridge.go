// Package bridge mirrors the servers of a proxy that does not report to mcpx
// itself. It polls the proxy, emits what changed, and repairs through its API.
package bridge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// ProxyServer is the server that an outage of the proxy itself is reported on.
const ProxyServer = "(proxy)"

// Proxy is one of the proxies that can be bridged: MCPProxy or Connections.
type Proxy interface {
	list(ctx context.Context) ([]server, error)
	// vanished tells of a server that has left the list. It gives a removal
	// only if the server is known to be gone for good.
	vanished(name string, last mirrored) server
	remedies() map[string]remedy
	// Close ends the connections to the proxy.
	Close()
}

// server is one server as a proxy shows it at one moment.
type server struct {
	event schema.Event
	// pending is true if there is no news, as while it connects.
	pending bool
	// connecting is true while the proxy tries again.
	connecting bool
	// group is the proxy's own kind of connection.
	group string
}

// Sink takes raw events. An *emitter.Emitter is one.
type Sink interface {
	Emit(schema.Event)
	Flush(context.Context) error
}

// Config says how to mirror a proxy.
type Config struct {
	// Name is the proxy's name in the log.
	Name string
	Dir  datadir.Dir
	Sink Sink
	// Log is the URL that Sink reports to, and empty for this machine's log. Each log hears of every server.
	Log      string
	Interval time.Duration
	// Changed hears of each event, and Note of the proxy's going and coming back.
	Changed func(schema.Event)
	Note    func(string)
}

// Bridge mirrors one proxy.
type Bridge struct {
	Config
	proxy  Proxy
	memory datadir.Record[map[string]mirrored]
	// outageAfter is how long the proxy may be away, as for a restart, before that is reported.
	outageAfter time.Duration
	// patience bounds the wait for a server to answer after a repair.
	patience time.Duration

	// polling keeps a slow poll's old answer from overtaking a newer one.
	polling sync.Mutex
	known   map[string]mirrored
	unsaved bool
}

// mirrored is what was last emitted for a server.
type mirrored struct {
	Kind        schema.Kind `json:"kind"`
	Fingerprint string      `json:"fingerprint"`
	Group       string      `json:"group,omitempty"`
	// MissingSince is when it left the proxy's list.
	MissingSince time.Time `json:"missing_since,omitzero"`
}

// New prepares a bridge that goes on from where the last one of that name stopped.
func New(proxy Proxy, config Config) (*Bridge, error) {
	name := fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(config.Name+config.Log)))
	b := &Bridge{Config: config, proxy: proxy, outageAfter: 30 * time.Second, patience: 45 * time.Second}
	b.memory = datadir.Record[map[string]mirrored]{Path: config.Dir.Path("bridges", name), Version: 1}
	var err error
	if b.known, err = b.memory.Load(); b.known == nil {
		b.known = map[string]mirrored{}
	}
	return b, err
}

// Run polls until ctx ends. It fails only if the first answer shows a wrong key or address.
func (b *Bridge) Run(ctx context.Context) error {
	var awaySince time.Time
	for reached := false; ; {
		_, err := b.poll(ctx)
		switch {
		case ctx.Err() != nil: // the poll was cut short, and says nothing
		case err == nil:
			if !awaySince.IsZero() {
				b.Note("the proxy answers again")
			}
			reached, awaySince = true, time.Time{}
		case !reached && errors.Is(err, errMisconfigured):
			return err
		case awaySince.IsZero():
			awaySince = time.Now()
			b.Note(fmt.Sprintf("cannot read the proxy's servers, and will keep trying: %v", err))
		case time.Since(awaySince) >= b.outageAfter:
			b.reportOutage(ctx, err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(b.Interval):
		}
	}
}

// Once polls a single time.
func (b *Bridge) Once(ctx context.Context) error {
	_, err := b.poll(ctx)
	return err
}

// poll emits what has changed, and returns the servers by name.
func (b *Bridge) poll(ctx context.Context) (map[string]server, error) {
	b.polling.Lock()
	defer b.polling.Unlock()
	servers, err := b.proxy.list(ctx)
	if err != nil {
		return nil, err
	}
	if _, was := b.known[ProxyServer]; was {
		b.mirror(server{event: schema.Event{Server: ProxyServer, Kind: schema.KindOK}}, time.Time{})
	}
	listed := map[string]server{}
	for _, s := range servers {
		if _, twice := listed[s.event.Server]; !twice && s.event.Server != "" {
			listed[s.event.Server] = s
			b.mirror(s, time.Time{})
		}
	}
	for name, last := range b.known {
		if _, there := listed[name]; !there && name != ProxyServer {
			b.miss(name, last)
		}
	}
	b.save(ctx)
	return listed, nil
}

// miss waits for a second poll, since a proxy that is starting lists nothing at first.
func (b *Bridge) miss(name string, last mirrored) {
	if last.MissingSince.IsZero() {
		last.MissingSince = time.Now()
		b.known[name], b.unsaved = last, true
		return
	}
	gone := b.proxy.vanished(name, last)
	b.mirror(gone, last.MissingSince)
	if gone.event.Kind == schema.KindRemoved {
		delete(b.known, name)
		b.unsaved = true
	}
}

func (b *Bridge) mirror(s server, missingSince time.Time) {
	name := s.event.Server
	last, known := b.known[name]
	next := mirrored{Kind: last.Kind, Fingerprint: last.Fingerprint, Group: s.group, MissingSince: missingSince}
	if !s.pending || !known || last.Kind == schema.KindRemoved {
		s.event.Proxy = b.Name
		verdict := classifier.Default().Stamp(s.event.Sanitized())
		next.Kind, next.Fingerprint = s.event.Kind, fingerprint(verdict)
		if next.Fingerprint != last.Fingerprint {
			b.Sink.Emit(s.event)
			b.Changed(verdict)
		}
	}
	b.known[name], b.unsaved = next, b.unsaved || next != last
}

// fingerprint changes with a server's condition, and not with the counters,
// times and ports that differ from one retry to the next.
func fingerprint(e schema.Event) string {
	if e.Kind == schema.KindRemoved {
		return string(e.Kind)
	}
	cause := strings.Join(strings.FieldsFunc(causeOf(e), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
	tools := 0
	if e.Connection != nil {
		tools = e.Connection.OperationCount
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, e.Kind, e.Code, e.Labels[labelProxyCode], e.Survived, cause, tools)))
}

// causeOf is a verdict's cause, or the proxy's own words where no rule knows one.
func causeOf(verdict schema.Event) string {
	if entry, known := schema.Get(verdict.Code); known && !entry.Symptom && verdict.Cause != "" {
		return verdict.Cause
	}
	return verdict.Message
}

func (b *Bridge) reportOutage(ctx context.Context, err error) {
	b.polling.Lock()
	defer b.polling.Unlock()
	event := schema.EventFromError(err)
	event.Server, event.Kind, event.Transport = ProxyServer, schema.KindFailure, "http"
	b.mirror(server{event: event}, time.Time{})
	b.save(ctx)
}

// save comes after the events are safe, so that a crash repeats one and loses none.
func (b *Bridge) save(ctx context.Context) {
	if !b.unsaved {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = b.Sink.Flush(ctx) // what the log has not taken by then is in the spool
	b.unsaved = false
	if err := b.memory.Save(b.known); err != nil {
		b.Note(fmt.Sprintf("cannot note what was mirrored, so the next start repeats it: %v", err))
	}
}

// labelProxyCode holds the code that the proxy gave.
const labelProxyCode = "proxy_code"

// pinIfVague gives the event a code, unless its own text names a cause, and not just resembles one.
func pinIfVague(event *schema.Event, code schema.Code) {
	verdict := classifier.Default().Stamp(event.Sanitized())
	if found, known := schema.Get(verdict.Code); !known || found.Symptom || verdict.Rule == "resemblance" {
		event.Code = code
	}
}

func removed(name, why string) server {
	return server{event: schema.Event{Server: name, Kind: schema.KindRemoved, Message: why}}
}
