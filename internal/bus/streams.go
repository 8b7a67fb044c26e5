package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// The streams of the log.
const (
	// RawStream holds what publishers sent.
	RawStream = "MCPX_RAW"
	// EventStream holds all that the projector folds, so that its place in the log is one number.
	EventStream = "MCPX_EVENTS"
	// StateStream holds changes of state.
	StateStream = "MCPX_STATE"
	// ControlStream holds the last message of each of its subjects.
	ControlStream = "MCPX_CONTROL"
)

// Streams lists the streams of the log.
var Streams = []string{RawStream, EventStream, StateStream, ControlStream}

const (
	logFormat = 1
	formatKey = "mcpx.format"
	idKey     = "mcpx.id"
)

var topicsOf = map[string][]Topic{
	RawStream:     {Raw, Batch},
	EventStream:   {Code, Seen, Rejected, Reclassified, FixRequest, FixResult, Mute, Healing, Checkpoint},
	StateStream:   {State},
	ControlStream: {Heartbeat, FixClaim, Control},
}

// streamConfig sets no limit of age or size: NATS would enforce one by dropping
// messages that nobody has read. The service trims the log itself.
func streamConfig(name string, replicas int) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name:        name,
		Storage:     jetstream.FileStorage,
		Replicas:    replicas,
		Compression: jetstream.S2Compression,
		// The window spares subscribers the repeats of a retry, and costs memory
		// for each message in it. SQLite's unique key has the last word.
		Duplicates: 15 * time.Second,
		Metadata:   map[string]string{formatKey: strconv.Itoa(logFormat), idKey: rand.Text()[:12]},
	}
	for _, topic := range topicsOf[name] {
		config.Subjects = append(config.Subjects, topic.Under())
	}
	if name == ControlStream {
		config.MaxMsgsPerSubject = 1
		config.Compression = jetstream.NoCompression
	}
	return config
}

var errBeingMade = errors.New("another stage is making it, and not every node knows it yet")

// EnsureStreams creates the streams that are missing, and refuses a log in a
// newer format. With replicas 0 it takes 3 on a cluster and 1 elsewhere.
func (b *Bus) EnsureStreams(ctx context.Context, replicas int) error {
	if replicas == 0 {
		replicas = b.defaultReplicas()
	}
	for _, name := range Streams {
		stream, err := b.js.Stream(ctx, name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = b.js.CreateStream(ctx, streamConfig(name, replicas))
			if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // another stage was quicker
				stream, err = b.js.Stream(ctx, name)
			}
			if errors.Is(err, jetstream.ErrStreamNotFound) {
				err = errBeingMade
			}
		}
		if err != nil {
			return fmt.Errorf("cannot set up the stream %s: %w", name, b.explain(err))
		}
		if found, _ := strconv.Atoi(stream.CachedInfo().Config.Metadata[formatKey]); found > logFormat {
			return datadir.NewerFormat("the stream "+name, found, logFormat)
		}
	}
	return nil
}

func (b *Bus) defaultReplicas() int {
	if b.conn.ConnectedClusterName() != "" {
		return 3
	}
	return 1
}

// StreamInfo is a stream's identity and extent.
type StreamInfo struct {
	// ID differs between a stream and one made anew under its name.
	ID                string
	FirstSeq, LastSeq uint64
	Messages, Bytes   uint64
	// FirstTime is when the oldest message arrived. Reading that message would load its whole block.
	FirstTime time.Time
	// Refusing is true while SetRefusing is in force.
	Refusing bool
	// Leader is the node of a cluster that takes its messages. Away lists the nodes whose copy is out of touch.
	Leader string
	Away   []string
}

// replicaSilence is several of the heartbeats that a copy answers each second.
const replicaSilence = 5 * time.Second

// Info describes a stream.
func (b *Bus) Info(ctx context.Context, name string) (StreamInfo, error) {
	stream, err := b.stream(ctx, name)
	if err != nil {
		return StreamInfo{}, err
	}
	info := stream.CachedInfo()
	described := StreamInfo{
		ID:       info.Config.Metadata[idKey],
		FirstSeq: info.State.FirstSeq, LastSeq: info.State.LastSeq,
		Messages: info.State.Msgs, Bytes: info.State.Bytes, FirstTime: info.State.FirstTime,
		Refusing: info.Config.MaxMsgSize == refusingSize,
	}
	if info.Cluster != nil {
		described.Leader = info.Cluster.Leader
		for _, replica := range info.Cluster.Replicas {
			neverHeard := replica.Active == 0 && !replica.Current // by a leader that came after it left
			if replica.Offline || replica.Active > replicaSilence || neverHeard {
				described.Away = append(described.Away, replica.Name)
			}
		}
	}
	return described, nil
}

// Last returns the newest message that matches subject.
func (b *Bus) Last(ctx context.Context, name, subject string) (message Message, found bool, err error) {
	stream, err := b.stream(ctx, name)
	if err != nil {
		return Message{}, false, err
	}
	return stored(stream.GetLastMsgForSubject(ctx, subject))
}

// Next returns the oldest message from seq on that matches filter.
func (b *Bus) Next(ctx context.Context, name, filter string, seq uint64) (message Message, found bool, err error) {
	stream, err := b.stream(ctx, name)
	if err != nil {
		return Message{}, false, err
	}
	return stored(stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(filter)))
}

func stored(raw *jetstream.RawStreamMsg, err error) (Message, bool, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Message{}, false, nil
	} else if err != nil {
		return Message{}, false, err
	}
	return Message{Subject: raw.Subject, Data: raw.Data, Seq: raw.Sequence, Time: raw.Time}, true, nil
}

// Purge drops the messages that match filter ("" for all), up to and including through.
func (b *Bus) Purge(ctx context.Context, name, filter string, through uint64) error {
	if through == 0 {
		return nil
	}
	stream, err := b.stream(ctx, name)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(filter), jetstream.WithPurgeSequence(through+1))
}

// refusingSize is a limit on the size of a message that no event meets. A limit
// on the stream's bytes would read better, but lowering one drops messages.
const refusingSize = 1

// SetRefusing makes RawStream answer every publisher with an error, or stop doing so.
func (b *Bus) SetRefusing(ctx context.Context, refusing bool) error {
	stream, err := b.stream(ctx, RawStream)
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	if (config.MaxMsgSize == refusingSize) == refusing {
		return nil
	}
	config.MaxMsgSize = -1
	if refusing {
		config.MaxMsgSize = refusingSize
	}
	_, err = b.js.UpdateStream(ctx, config)
	return err
}

func (b *Bus) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := b.js.Stream(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, b.explain(err))
	}
	return stream, nil
}

// ClassifierConsumer is the durable consumer on RawStream that the classifiers share.
const ClassifierConsumer = "mcpx-classifier"

// StageConsumers lists the service's own durable consumers by stream, so that other credentials can be kept away from them.
var StageConsumers = map[string][]string{
	RawStream: {ClassifierConsumer},
}
