package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// ackTimeout is how long a stream may stay silent before we send again.
	ackTimeout = 2 * time.Second
	// patience outlasts a cluster's election of a new leader.
	patience       = 12 * time.Second
	requestTimeout = 5 * time.Second
	retryPause     = 100 * time.Millisecond
	// inFlight keeps well below the 100,000 messages at which a stream drops what it has not stored yet.
	inFlight = 4096
)

var (
	// ErrFull means that the log takes no events until there is room on its disk.
	ErrFull = errors.New("the log's storage is full; free some room on its disk, and it resumes by itself")
	// ErrForbidden means that the credential may not do this.
	ErrForbidden = errors.New("NATS refused this credential")

	errWrongLastSeq = errors.New("the subject has a newer message")
)

// Outgoing is a message to publish.
type Outgoing struct {
	Subject string
	Data    []byte
	// ID, if set, lets the stream drop a repeat. It must be unique in the whole stream.
	ID string
}

func (o Outgoing) message() *nats.Msg {
	message := &nats.Msg{Subject: o.Subject, Data: o.Data}
	if o.ID != "" {
		message.Header = nats.Header{jetstream.MsgIDHeader: {o.ID}}
	}
	return message
}

// Publish stores body as JSON, and returns its sequence number.
func (b *Bus) Publish(ctx context.Context, subject string, body any) (seq uint64, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return 0, err
	}
	message := Outgoing{Subject: subject, Data: data, ID: NewID()}.message()
	err = b.persist(ctx, func() error {
		seq, err = b.request(ctx, message)
		return err
	})
	return seq, err
}

// PublishAll returns once every message is stored, in order. It tries again
// through a short outage, so a message with no ID can be stored twice.
func (b *Bus) PublishAll(ctx context.Context, messages []Outgoing) error {
	for len(messages) > 0 {
		window := messages[:min(len(messages), inFlight)]
		if err := b.persist(ctx, func() error { return b.publishWindow(ctx, window) }); err != nil {
			return err
		}
		messages = messages[len(window):]
	}
	return nil
}

// swap stores data only if the subject's last message is still lastSeq (0: none).
func (b *Bus) swap(ctx context.Context, subject string, data []byte, lastSeq uint64) (uint64, error) {
	return b.request(ctx, &nats.Msg{Subject: subject, Data: data, Header: nats.Header{
		jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(lastSeq, 10)},
	}})
}

// Claim stores body only if subject has no message yet, and reports whether it
// did. At most one caller ever wins. If an acknowledgement is lost, none does.
func (b *Bus) Claim(ctx context.Context, subject string, body any) (won bool, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return false, err
	}
	err = b.persist(ctx, func() error {
		_, err := b.swap(ctx, subject, data, 0)
		return err
	})
	if errors.Is(err, errWrongLastSeq) {
		return false, nil
	}
	return err == nil, err
}

func (b *Bus) request(ctx context.Context, message *nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	reply, err := b.conn.RequestMsgWithContext(ctx, message)
	if err != nil {
		return 0, b.refusal(err, message.Subject)
	}
	return readAck(reply.Data)
}

func (b *Bus) publishWindow(ctx context.Context, messages []Outgoing) error {
	if len(messages) == 1 {
		_, err := b.request(ctx, messages[0].message())
		return err
	}
	// One reply subject serves them all: it is enough to count the acknowledgements.
	acks := make(chan *nats.Msg, len(messages))
	inbox, err := b.conn.ChanSubscribe(b.conn.NewInbox(), acks)
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	reconnects := b.conn.Stats().Reconnects
	for _, outgoing := range messages {
		message := outgoing.message()
		message.Reply = inbox.Subject
		if err := b.conn.PublishMsg(message); err != nil {
			return err
		}
	}
	silence := time.NewTicker(ackTimeout)
	defer silence.Stop()
	for stored, storedAtTick, heard := 0, 0, time.Now(); stored < len(messages); {
		select {
		case ack := <-acks:
			if !bytes.HasPrefix(ack.Data, []byte(`{"stream"`)) { // spares decoding the usual case
				if _, err := readAck(ack.Data); err != nil {
					return err
				}
			}
			stored++
		case <-silence.C:
			if stored > storedAtTick || len(acks) > 0 {
				storedAtTick, heard = stored, time.Now()
				continue
			}
			// A lone server on an unbroken connection has lost nothing. It is slow, and more would slow it further.
			intact := b.conn.IsConnected() && b.conn.Stats().Reconnects == reconnects && b.conn.ConnectedClusterName() == ""
			if err := b.refusalOfAny(nats.ErrTimeout, messages); !intact || errors.Is(err, ErrForbidden) || time.Since(heard) > patience {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// JetStream's error codes that we tell apart.
const (
	codeResourcesExceeded = 10023
	codeStorageExceeded   = 10047
	codeMessageTooLarge   = 10054
	codeWrongLastSeq      = 10071
	codeStoreFailed       = 10077
	codeWrongLastSeqRaced = 10164
)

func readAck(data []byte) (uint64, error) {
	if len(data) == 0 {
		return 0, nats.ErrNoResponders
	}
	var ack struct {
		Seq   uint64              `json:"seq"`
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(data, &ack); err != nil || ack.Error == nil && ack.Seq == 0 {
		return 0, jetstream.ErrInvalidJSAck
	}
	if ack.Error == nil {
		return ack.Seq, nil
	}
	switch ack.Error.ErrorCode {
	case codeWrongLastSeq, codeWrongLastSeqRaced:
		return 0, errWrongLastSeq
	case codeMessageTooLarge, codeStoreFailed, codeResourcesExceeded, codeStorageExceeded:
		return 0, ErrFull
	}
	return 0, ack.Error
}

// persist repeats attempt through what a restart or an election looks like.
func (b *Bus) persist(ctx context.Context, attempt func() error) error {
	for started := time.Now(); ; {
		err := attempt()
		if err == nil || !Transient(err) {
			return err
		}
		b.CheckNode()
		if time.Since(started) > patience || Pause(ctx, retryPause) != nil {
			return fmt.Errorf("the log does not answer: %w", errors.Join(ctx.Err(), err))
		}
	}
}

// Transient reports whether err can pass by itself in a moment, as after a
// restart of NATS or during an election.
func Transient(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		const codeNoPeers, codeDuplicateInProcess = 10005, 10158
		return api.Code == 503 || api.Code == 429 || api.ErrorCode == codeNoPeers || api.ErrorCode == codeDuplicateInProcess
	}
	for _, passing := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded,
		nats.ErrConnectionReconnecting, nats.ErrDisconnected, nats.ErrHeadersNotSupported, errStartOver, errBeingMade,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	return false
}

// refusal finds the reason behind a time-out: NATS tells of a forbidden
// subject only on the side, as the connection's last error.
func (b *Bus) refusal(err error, subject string) error {
	last := b.conn.LastError()
	if errors.Is(last, nats.ErrPermissionViolation) &&
		(strings.Contains(last.Error(), `"`+subject) || strings.Contains(last.Error(), `"_INBOX.`)) {
		return fmt.Errorf("%w (%w)", ErrForbidden, last)
	}
	return err
}

func (b *Bus) refusalOfAny(err error, messages []Outgoing) error {
	for _, message := range messages {
		if refused := b.refusal(err, message.Subject); errors.Is(refused, ErrForbidden) {
			return refused
		}
	}
	return err
}

// explain is refusal for a call of JetStream's API.
func (b *Bus) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return b.refusal(err, "$JS.API.")
	}
	return err
}
