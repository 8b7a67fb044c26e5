package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	pullMessages = 4096
	pullBytes    = 2 << 20
	pullExpiry   = 2 * time.Second
)

// errStartOver means that deliveries stopped or have a gap, and the consumer must be looked up anew.
var errStartOver = errors.New("the delivery of messages broke off")

// pump moves a pull consumer's messages to a handler. Whatever arrives while
// the handler works is its next batch, so a quiet stream has no delay and a
// busy one has large batches. The client library's own loops give one message
// at a time, and bound their buffer by count or by bytes, but not by both.
type pump struct {
	conn             *nats.Conn
	stream, consumer string
	handle           Handler
	// acks is true for a durable consumer. Without, a gap in the deliveries is an error.
	acks bool

	inbox     string
	owed      int       // messages that the open pull request may still bring
	pulled    time.Time // when that request was sent
	oversized bool      // the next message is larger than pullBytes
	delivered uint64

	waiting      []Message
	waitingBytes int
	// replies holds the reply subjects of the batch in hand, and then of those waiting.
	replies []string
	inHand  int
}

func (p *pump) run(ctx context.Context) (err error) {
	arrivals := make(chan *nats.Msg, pullMessages+8)
	p.inbox = p.conn.NewInbox()
	subscription, err := p.conn.ChanSubscribe(p.inbox, arrivals)
	if err != nil {
		return err
	}
	reconnected := p.conn.StatusChanged(nats.CONNECTED)
	defer p.conn.RemoveStatusListener(reconnected)
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	handled := make(chan error, 1)
	defer func() {
		_ = subscription.Unsubscribe()
		if p.inHand > 0 {
			if failure := p.finish(<-handled); failure != nil {
				err = failure
			}
		}
		for len(arrivals) > 0 {
			_ = p.receive(<-arrivals)
		}
		p.answer(p.replies, "-NAK")
	}()

	for err == nil {
		if len(arrivals) > 0 {
			err = p.receive(<-arrivals)
			continue
		}
		if p.inHand == 0 && len(p.waiting) > 0 {
			batch := p.waiting
			p.inHand, p.waiting, p.waitingBytes = len(batch), nil, 0
			go func() { handled <- p.handle(ctx, batch) }()
		}
		if p.owed == 0 && p.waitingBytes < pullBytes && len(p.waiting) < pullMessages {
			if err = p.pull(); err != nil {
				break
			}
		}
		select {
		case message := <-arrivals:
			err = p.receive(message)
		case failure := <-handled:
			err = p.finish(failure)
		case <-tick.C:
			p.answer(p.replies, "+WPI")
			if p.owed > 0 && len(arrivals) == 0 && time.Since(p.pulled) > pullExpiry+time.Second {
				err = errStartOver
			}
		case <-reconnected:
			err = errStartOver
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (p *pump) pull() error {
	messages, bytes := pullMessages, pullBytes
	if p.oversized {
		messages, bytes, p.oversized = 1, 0, false
	}
	p.owed, p.pulled = messages, time.Now()
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, messages, bytes, pullExpiry)
	return p.conn.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+p.stream+"."+p.consumer, p.inbox, request)
}

func (p *pump) receive(message *nats.Msg) error {
	if message.Reply == "" {
		return p.receiveStatus(message.Header.Get("Status"), message.Header.Get("Description"))
	}
	meta, err := message.Metadata()
	if err != nil {
		return errStartOver
	}
	if p.delivered++; !p.acks && meta.Sequence.Consumer != p.delivered {
		return errStartOver
	}
	p.owed = max(p.owed-1, 0)
	p.waiting = append(p.waiting, Message{
		Subject: message.Subject, Data: message.Data, Seq: meta.Sequence.Stream, Time: meta.Timestamp, Pending: meta.NumPending,
		Redacted: strings.HasPrefix(message.Header.Get(nats.MsgIdHdr), redactedHere),
	})
	p.waitingBytes += len(message.Data)
	if p.acks {
		p.replies = append(p.replies, message.Reply)
	}
	return nil
}

// receiveStatus takes the server's word that a pull request has ended.
func (p *pump) receiveStatus(status, description string) error {
	tooLarge := description == "Message Size Exceeds MaxBytes"
	if status != "408" && !tooLarge && description != "Batch Completed" {
		return errStartOver
	}
	p.oversized, p.owed = tooLarge && p.owed == pullMessages, 0
	return nil
}

func (p *pump) finish(failure error) error {
	if failure == nil && p.acks {
		p.answer(p.replies[:p.inHand], "+ACK")
		p.replies = slices.Delete(p.replies, 0, p.inHand)
	}
	p.inHand = 0
	return failure
}

// answer ignores errors: a lost answer only means that a message comes again.
func (p *pump) answer(replies []string, word string) {
	body := []byte(word)
	for _, reply := range replies {
		_ = p.conn.Publish(reply, body)
	}
}
