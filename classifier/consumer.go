package classifier

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// Consume is the classifier as a stage of mcpx: it gives each raw event of the
// log its verdict, until ctx ends. Any number of them share the work.
func (c *Classifier) Consume(ctx context.Context, b *bus.Bus) error {
	stage := &stage{classifier: c, bus: b}
	return b.Consume(ctx, bus.ClassifierConsumer, bus.From{Stream: bus.RawStream}, stage.handle)
}

const (
	// publishBytes is how much output gathers before it is published.
	publishBytes = 512 << 10
	// mostOutgoing bounds what one message can make us hold: it may have millions of short lines.
	mostOutgoing = 8192
)

type stage struct {
	classifier *Classifier
	bus        *bus.Bus
	streamID   string
	lastSeq    uint64

	outgoing []bus.Outgoing
	buffer   []byte
}

// handle returns once every verdict is stored, so a crash repeats events and loses none.
func (s *stage) handle(ctx context.Context, batch []bus.Message) error {
	if s.streamID == "" || batch[0].Seq <= s.lastSeq { // the stream may have been made anew
		info, err := s.bus.Info(ctx, bus.RawStream)
		if err != nil {
			return err
		}
		s.streamID = info.ID
	}
	s.lastSeq = batch[len(batch)-1].Seq
	for i := range batch {
		err := s.read(ctx, &batch[i])
		if err == nil && len(s.buffer) >= publishBytes {
			err = s.publish(ctx)
		}
		if err != nil {
			return err
		}
	}
	return s.publish(ctx)
}

func (s *stage) publish(ctx context.Context) error {
	err := s.bus.PublishAll(ctx, s.outgoing)
	clear(s.outgoing)
	s.outgoing, s.buffer = s.outgoing[:0], s.buffer[:0]
	return err
}

// arrival is one raw event as it lies in the log.
type arrival struct {
	*bus.Message
	proxy string
	// server is empty in a batch, where each line names its own; line counts from 1 there.
	server string
	line   int
	body   []byte
}

func (s *stage) read(ctx context.Context, message *bus.Message) error {
	topic, count := bus.Raw, 2
	if bus.Batch.Holds(message.Subject) {
		topic, count = bus.Batch, 1
	}
	names, err := topic.Names(message.Subject, count)
	for _, name := range names {
		if bad := schema.CheckName(name); bad != nil {
			err = fmt.Errorf("bad name in the subject: %w", bad)
		}
	}
	switch {
	case err != nil:
		s.reject(arrival{Message: message, proxy: topic.FirstName(message.Subject), body: message.Data}, err)
	case topic == bus.Raw:
		s.judge(arrival{Message: message, proxy: names[0], server: names[1], body: message.Data})
	default:
		raw := arrival{Message: message, proxy: names[0]}
		for raw.body = range bytes.Lines(message.Data) {
			if raw.line++; len(bytes.TrimSpace(raw.body)) > 0 {
				s.judge(raw)
			}
			if len(s.outgoing) >= mostOutgoing {
				if err := s.publish(ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *stage) judge(raw arrival) {
	event, err := s.parse(raw)
	if err != nil {
		s.reject(raw, err)
		return
	}
	if !raw.Redacted { // a publisher on bare NATS has removed no secrets, and an old emitter fewer
		event = event.Sanitized()
	}
	event = s.classifier.Stamp(event)
	message := bus.Outgoing{}
	if event.Code != "" {
		message.Subject = schema.CodeSubject(event.Code, event.Proxy, event.Server)
	} else {
		message.Subject = bus.Seen.Subject(event.Proxy, event.Server)
	}
	if raw.line == 0 { // ids would cost a burst more than its rare repeats do
		message.ID = bus.MessageID(event.Proxy, event.ID)
	}
	start := len(s.buffer)
	s.buffer = event.AppendJSON(s.buffer)
	message.Data = s.buffer[start:]
	s.outgoing = append(s.outgoing, message)
}

func (s *stage) parse(raw arrival) (schema.Event, error) {
	event, err := schema.ParseEvent(raw.body)
	if err != nil {
		return event, err
	}
	if saysNothing(&event) && isServerReply(raw.body) {
		return event, errors.New("this is a reply of NATS's own, not an event: a publisher named this subject as its reply subject")
	}
	event.Proxy, event.Verdict = raw.proxy, schema.Verdict{}
	if raw.server != "" {
		event.Server = raw.server
	} else if event.Server == "" {
		return event, errors.New(`the event has no "server"`)
	}
	if event.ID == "" {
		event.ID = s.idOf(raw)
	}
	if arrived := raw.Time.Add(time.Duration(raw.line)); event.Time.IsZero() || event.Time.After(arrived) {
		event.Time = arrived
	}
	return event, nil
}

// saysNothing is true of what a body with only unknown fields is read as.
func saysNothing(e *schema.Event) bool {
	return e.ID == "" && e.Server == "" && e.Kind == "" && e.Code == "" && e.Message == "" && e.Stderr == "" &&
		e.ExitCode == nil && e.Signal == "" && e.Errno == "" && e.HTTPStatus == 0
}

// isServerReply knows JetStream's acknowledgements and API responses. The
// server writes them to any reply subject, whatever the asker may publish to.
func isServerReply(body []byte) bool {
	var reply struct {
		Stream, Seq any
		Type        any
	}
	if json.Unmarshal(body, &reply) != nil {
		return false
	}
	kind, _ := reply.Type.(string)
	return reply.Stream != nil && reply.Seq != nil || strings.HasPrefix(kind, "io.nats.")
}

// idOf is the same at every delivery, and sorts in the order of arrival.
func (s *stage) idOf(raw arrival) string {
	if raw.line == 0 {
		return fmt.Sprintf("%s-%012d", s.streamID, raw.Seq)
	}
	return fmt.Sprintf("%s-%012d-%07d", s.streamID, raw.Seq, raw.line)
}

func (s *stage) reject(raw arrival, reason error) {
	rejected := schema.Rejected{ID: s.idOf(raw), Time: raw.Time.UTC(), Proxy: raw.proxy, Reason: reason.Error()}
	s.outgoing = append(s.outgoing, bus.Rejection(rejected, raw.body))
}
