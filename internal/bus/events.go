package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// batchBytes stays below NATS's default limit on a message.
const batchBytes = 256 << 10

var lastStamp atomic.Int64

// Now is the time to stamp on an event. It never returns one twice, so events
// keep their order on a coarse clock.
func Now() time.Time {
	for {
		last, now := lastStamp.Load(), time.Now().UnixNano()
		if now <= last && last-now < int64(time.Second) { // a clock that was set back is followed
			now = last + 1
		}
		if lastStamp.CompareAndSwap(last, now) {
			return time.Unix(0, now).UTC()
		}
	}
}

// Encoded is a raw event that is ready to leave the process.
type Encoded struct {
	Proxy, Server, ID string
	JSON              []byte
	// redacted is true if Encode made it, and false for one that was read from a file.
	redacted bool
}

// lastYear is the last that RFC 3339 can write. Milliseconds taken for seconds lie far beyond it.
const lastYear = 9999

// Encode stamps an id and a time where they are absent, removes secrets, and
// encodes. Each event must have its Proxy and Server.
func Encode(events []schema.Event) []Encoded {
	encoded := make([]Encoded, len(events))
	var buffer []byte
	for i := range events {
		event := events[i].Sanitized()
		event.Verdict = schema.Verdict{}
		if event.ID == "" {
			event.ID = NewID()
		}
		if event.Time.IsZero() || event.Time.Year() > lastYear {
			event.Time = Now()
		}
		// Events share buffers of a bounded size, since growing one would copy them all.
		if size := len(event.Message) + len(event.Stderr) + 512; cap(buffer)-len(buffer) < size {
			buffer = make([]byte, 0, max(size, min(size*(len(events)-i), 64<<10)))
		}
		start := len(buffer)
		buffer = event.AppendJSON(buffer)
		encoded[i] = Encoded{event.Proxy, event.Server, event.ID, buffer[start:len(buffer):len(buffer)], true}
	}
	return encoded
}

// PublishEvents encodes raw events and returns once they are stored.
func (b *Bus) PublishEvents(ctx context.Context, events []schema.Event) error {
	return b.PublishEncoded(ctx, Encode(events))
}

// PublishEncoded returns once the events are stored.
func (b *Bus) PublishEncoded(ctx context.Context, events []Encoded) error {
	if b.flood.add(len(events), time.Now()) {
		return b.PublishAll(ctx, batches(events))
	}
	messages := make([]Outgoing, len(events))
	for i, event := range events {
		messages[i] = Outgoing{schema.RawSubject(event.Proxy, event.Server), event.JSON, MessageID(event.Proxy, event.ID)}
	}
	return b.PublishAll(ctx, messages)
}

// redactedHere starts the id of a batch that this very process has redacted. No other can guess it.
var redactedHere = rand.Text()[:12]

// batches packs events as JSON lines, each proxy's apart and in their order.
func batches(events []Encoded) []Outgoing {
	left, mark := map[string]int{}, redactedHere
	for _, event := range events {
		if !event.redacted {
			mark = ""
		}
		left[event.Proxy] += len(event.JSON) + 1
	}
	var messages []Outgoing
	filling := map[string]int{}
	for _, event := range events {
		at, ok := filling[event.Proxy]
		if !ok || len(messages[at].Data)+len(event.JSON) >= batchBytes {
			at = len(messages)
			filling[event.Proxy] = at
			room := make([]byte, 0, min(left[event.Proxy], batchBytes))
			messages = append(messages, Outgoing{Batch.Subject(event.Proxy), room, mark + NewID()})
		}
		messages[at].Data = append(append(messages[at].Data, event.JSON...), '\n')
		left[event.Proxy] -= len(event.JSON) + 1
	}
	return messages
}

// MessageID is an Outgoing.ID for an event. An event's id is unique only
// within its proxy, and may hold what a header cannot.
func MessageID(proxy, id string) string {
	sum := sha256.Sum256([]byte(schema.EscapeName(proxy) + "." + id))
	return base64.RawURLEncoding.EncodeToString(sum[:15])
}

// Rejection is the message that stands in the log for input that could not be
// read. Its id and time are stamped where they are empty.
func Rejection(rejected schema.Rejected, input []byte) Outgoing {
	const shown, scanned = 200, 8 << 10
	// Redact more than is shown: a secret that is cut in two is hard to recognise.
	start := schema.Redact(strings.ToValidUTF8(string(input[:min(len(input), scanned)]), "\uFFFD"))
	rejected.V, rejected.Start, rejected.Reason = schema.Version, head(start, shown), schema.Redact(rejected.Reason)
	if schema.CheckName(rejected.Proxy) != nil {
		rejected.Proxy = cmp.Or(head(rejected.Proxy, shown), "(unknown)")
	}
	if rejected.ID == "" {
		rejected.ID = NewID()
	}
	if rejected.Time.IsZero() {
		rejected.Time = Now()
	}
	data, _ := json.Marshal(rejected) // strings and a time of ours always encode
	return Outgoing{Rejected.Subject(rejected.Proxy), data, MessageID(rejected.Proxy, "rejected "+rejected.ID)}
}

func head(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
