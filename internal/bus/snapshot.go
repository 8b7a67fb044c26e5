package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	snapshotChunk   = 128 << 10
	snapshotTimeout = time.Minute
)

// SnapshotHead is what NATS needs, beside a snapshot's bytes, to restore it.
type SnapshotHead struct {
	Config map[string]json.RawMessage `json:"config"`
	State  json.RawMessage            `json:"state"`
}

// Snapshot writes a stream and its consumers to w, in NATS's own format, which
// keeps sequence numbers and times. The stream goes on taking messages.
func (b *Bus) Snapshot(ctx context.Context, stream string, w io.Writer) (head SnapshotHead, err error) {
	chunks, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return head, err
	}
	defer func() { _ = chunks.Unsubscribe() }()
	request := map[string]any{"deliver_subject": chunks.Subject, "chunk_size": snapshotChunk}
	if err := b.call(ctx, "$JS.API.STREAM.SNAPSHOT."+stream, request, &head); err != nil {
		return head, err
	}
	for {
		waiting, cancel := context.WithTimeout(ctx, snapshotTimeout)
		chunk, err := chunks.NextMsgWithContext(waiting)
		cancel()
		if err != nil {
			return head, err
		}
		if len(chunk.Data) == 0 {
			if status := chunk.Header.Get("Status"); status != "" && status != "204" {
				return head, fmt.Errorf("the snapshot broke off: %s", chunk.Header.Get("Description"))
			}
			return head, nil
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return head, err
		}
		if chunk.Reply != "" {
			_ = chunk.Respond(nil) // without it the server stops, and says so
		}
	}
}

// Restore makes a stream from a snapshot. The stream must not exist.
func (b *Bus) Restore(ctx context.Context, stream string, head SnapshotHead, snapshot io.Reader) error {
	head.Config["num_replicas"], _ = json.Marshal(b.defaultReplicas())
	var upload struct {
		Subject string `json:"deliver_subject"`
	}
	if err := b.call(ctx, "$JS.API.STREAM.RESTORE."+stream, head, &upload); err != nil {
		return err
	}
	chunk := make([]byte, snapshotChunk)
	for {
		size, err := io.ReadFull(snapshot, chunk)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		// An empty chunk ends the upload, and is answered once the stream stands.
		if err := b.exchange(ctx, upload.Subject, chunk[:size], nil); err != nil || size == 0 {
			return err
		}
	}
}

// Rewind makes a durable consumer anew, behind the sequence number in from.After.
func (b *Bus) Rewind(ctx context.Context, name string, from From) error {
	if err := b.js.DeleteConsumer(ctx, from.Stream, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	return b.EnsureConsumer(ctx, name, from)
}

func (b *Bus) call(ctx context.Context, subject string, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return b.exchange(ctx, subject, body, response)
}

func (b *Bus) exchange(ctx context.Context, subject string, body []byte, response any) error {
	ctx, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	reply, err := b.conn.RequestWithContext(ctx, subject, body)
	// In a cluster, a subject can be named before our node has heard who listens on it. Nobody got the request, so it may be repeated.
	for tries := 0; tries < 40 && errors.Is(err, nats.ErrNoResponders) && Pause(ctx, 100*time.Millisecond) == nil; tries++ {
		reply, err = b.conn.RequestWithContext(ctx, subject, body)
	}
	if err != nil || len(reply.Data) == 0 {
		return b.explain(err)
	}
	var failure struct{ Error *jetstream.APIError }
	switch {
	case json.Unmarshal(reply.Data, &failure) != nil:
		return fmt.Errorf("NATS answered: %s", reply.Data)
	case failure.Error != nil:
		return failure.Error
	case response == nil:
		return nil
	}
	return json.Unmarshal(reply.Data, response)
}
