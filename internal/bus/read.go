package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Message is one message of the log.
type Message struct {
	Subject string
	Data    []byte
	Seq     uint64
	// Time is when it arrived in the stream.
	Time time.Time
	// Pending counts the messages that waited behind it when it was delivered.
	Pending uint64
	// Redacted is true for a batch whose events went through Encode in this process.
	Redacted bool
}

// Handler takes the messages that are waiting, at least one. An error ends the reading.
type Handler func(ctx context.Context, batch []Message) error

// From says what to read. With no start given, it is all that the stream holds.
type From struct {
	Stream  string
	Filters []string
	// After starts behind this sequence number.
	After uint64
	// Since starts at this time of arrival.
	Since time.Time
	// StopAt ends Follow once all up to this sequence number is handled. With 0, it goes on.
	StopAt uint64
}

func (f From) config() jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{FilterSubjects: f.Filters}
	if len(f.Filters) == 1 { // only this form shows in the API's subject, where permissions can see it
		config = jetstream.ConsumerConfig{FilterSubject: f.Filters[0]}
	}
	switch {
	case f.After > 0:
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, f.After+1
	case !f.Since.IsZero():
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &f.Since
	}
	return config
}

// ErrLogReplaced ends a Follow whose stream was made anew: its place means nothing there.
var ErrLogReplaced = errors.New("the log was replaced by another")

var errReachedEnd = errors.New("reached the end")

// Follow hands over the messages in order, each once, through reconnections.
// It returns nil at StopAt, and otherwise the handler's or the context's error.
func (b *Bus) Follow(ctx context.Context, from From, handle Handler) error {
	var streamID string
	tracked := func(ctx context.Context, batch []Message) error {
		last := batch[len(batch)-1]
		atEnd := from.StopAt > 0 && (last.Seq >= from.StopAt || last.Pending == 0)
		if atEnd {
			batch = slices.DeleteFunc(batch, func(m Message) bool { return m.Seq > from.StopAt })
		}
		if len(batch) > 0 {
			if err := handle(ctx, batch); err != nil {
				return handlerError{err}
			}
		}
		if from.After = last.Seq; atEnd {
			return errReachedEnd
		}
		return nil
	}
	return b.keepReading(ctx, func() error {
		info, err := b.Info(ctx, from.Stream)
		if err != nil {
			return err
		}
		if streamID != "" && streamID != info.ID {
			return ErrLogReplaced
		}
		streamID = info.ID
		return b.followOnce(ctx, from, tracked)
	})
}

func (b *Bus) followOnce(ctx context.Context, from From, handle Handler) error {
	config := from.config()
	config.Name = NewID()
	config.AckPolicy, config.MemoryStorage, config.Replicas = jetstream.AckNonePolicy, true, 1
	config.InactiveThreshold = 30 * time.Second
	// A cluster can place the consumer on a node that is cut off, so ask again soon.
	creating, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	consumer, err := b.js.CreateConsumer(creating, from.Stream, config)
	if err != nil {
		return b.explain(err)
	}
	defer b.dropConsumer(from.Stream, config.Name)
	if from.StopAt > 0 && consumer.CachedInfo().NumPending == 0 {
		return errReachedEnd
	}
	return (&pump{conn: b.conn, stream: from.Stream, consumer: config.Name, handle: handle}).run(ctx)
}

// dropConsumer does not wait for an answer: the consumer expires by itself too.
func (b *Bus) dropConsumer(stream, name string) {
	_ = b.conn.PublishRequest("$JS.API.CONSUMER.DELETE."+stream+"."+name, b.conn.NewInbox(), nil)
}

// ackWait is how long messages stay with a worker that has died. A living one
// keeps them for as long as its handler needs.
const ackWait = 5 * time.Second

// Consume hands over the messages of a durable consumer, each at least once,
// and acknowledges a batch when handle returns nil. Workers that use one name
// share the work. The start in from counts only when the name is new. It returns
// the handler's or the context's error.
func (b *Bus) Consume(ctx context.Context, name string, from From, handle Handler) error {
	tracked := func(ctx context.Context, batch []Message) error {
		if err := handle(ctx, batch); err != nil {
			return handlerError{err}
		}
		return nil
	}
	return b.keepReading(ctx, func() error {
		if err := b.EnsureConsumer(ctx, name, from); err != nil {
			return err
		}
		return (&pump{conn: b.conn, stream: from.Stream, consumer: name, handle: tracked, acks: true}).run(ctx)
	})
}

// EnsureConsumer creates the durable consumer that Consume would, so that what
// is published from now on waits for it.
func (b *Bus) EnsureConsumer(ctx context.Context, name string, from From) error {
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	config := from.config()
	config.Durable = name
	// Not AckAll: after a crash, its first new acknowledgement covers the messages that were in hand.
	config.AckPolicy, config.AckWait, config.MaxAckPending = jetstream.AckExplicitPolicy, ackWait, 16*pullMessages
	consumer, err := b.js.Consumer(ctx, from.Stream, name)
	if err == nil {
		old := consumer.CachedInfo().Config
		if old.FilterSubject == config.FilterSubject && slices.Equal(old.FilterSubjects, config.FilterSubjects) {
			return nil
		}
		old.FilterSubject, old.FilterSubjects = config.FilterSubject, config.FilterSubjects
		config = old
	}
	if err == nil || errors.Is(err, jetstream.ErrConsumerNotFound) {
		_, err = b.js.CreateOrUpdateConsumer(ctx, from.Stream, config)
	}
	if err != nil {
		return fmt.Errorf("consumer %s: %w", name, b.explain(err))
	}
	return nil
}

// Progress is how far a durable consumer has come.
type Progress struct {
	// Done is the sequence number up to which every message is acknowledged.
	Done uint64
	// Lag counts the messages that are not.
	Lag uint64
	// Unattended is true if messages wait, and no worker asks for them or has taken one of late.
	Unattended bool
}

// workerSilence is far longer than a worker takes over one batch.
const workerSilence = 5 * time.Second

// Progress reports on a durable consumer.
func (b *Bus) Progress(ctx context.Context, stream, name string) (Progress, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := b.js.Consumer(ctx, stream, name)
	if err != nil {
		return Progress{}, fmt.Errorf("consumer %s: %w", name, b.explain(err))
	}
	info := consumer.CachedInfo()
	lag, active := info.NumPending+uint64(info.NumAckPending), info.Created
	if info.Delivered.Last != nil {
		active = *info.Delivered.Last
	}
	unattended := lag > 0 && info.NumWaiting == 0 && info.TimeStamp.Sub(active) > workerSilence
	return Progress{Done: info.AckFloor.Stream, Lag: lag, Unattended: unattended}, nil
}

// Redeliver frees at once the messages that a dead worker had in hand. Call it
// only when no worker lives.
func (b *Bus) Redeliver(ctx context.Context, stream, name string) error {
	consumer, err := b.js.Consumer(ctx, stream, name)
	if err == nil && consumer.CachedInfo().NumAckPending > 0 {
		_, err = b.js.ResetConsumer(ctx, stream, name)
	}
	return err
}

// handlerError keeps a handler's own time-out from being taken for the connection's.
type handlerError struct{ error }

func (b *Bus) keepReading(ctx context.Context, read func() error) error {
	for {
		err := read()
		if failed, ok := errors.AsType[handlerError](err); ok {
			return failed.error
		}
		switch {
		case errors.Is(err, errReachedEnd):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !Transient(err):
			return err
		}
		b.CheckNode()
		if err := Pause(ctx, retryPause); err != nil {
			return err
		}
	}
}
