package emitter

import (
	"sync"

	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// maxQueueBytes bounds the memory of the events that wait for the sender.
	maxQueueBytes = 128 << 20
	// eventOverhead is about the size of a schema.Event without its text.
	eventOverhead = 400
	// chunkEvents is the most that the sender takes at once. In chunks, a
	// growing queue is never copied in the caller's time.
	chunkEvents = 1024
)

// queue holds reported events until the sender takes them.
type queue struct {
	mu     sync.Mutex
	chunks []chunk
	bytes  int
	spare  []schema.Event
	closed bool
}

type chunk struct {
	events []schema.Event
	bytes  int
}

// push reports whether there was room.
func (q *queue) push(event *schema.Event) bool {
	size := eventOverhead + len(event.Server) + len(event.Message) + len(event.Stderr)
	for key, value := range event.Labels {
		size += len(key) + len(value)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || q.bytes+size > maxQueueBytes {
		return false
	}
	if n := len(q.chunks); n == 0 || len(q.chunks[n-1].events) == chunkEvents {
		if q.spare == nil && n > 0 {
			q.spare = make([]schema.Event, 0, chunkEvents)
		}
		q.chunks, q.spare = append(q.chunks, chunk{events: q.spare}), nil
	}
	last := &q.chunks[len(q.chunks)-1]
	last.events = append(last.events, *event)
	last.bytes += size
	q.bytes += size
	return true
}

// pop takes the oldest chunk.
func (q *queue) pop() []schema.Event {
	q.mu.Lock()
	defer q.mu.Unlock()
	oldest := q.chunks[0]
	q.chunks[0] = chunk{}
	q.chunks, q.bytes = q.chunks[1:], q.bytes-oldest.bytes
	return oldest.events
}

// recycle takes back the room of a chunk that has been sent.
func (q *queue) recycle(events []schema.Event) {
	clear(events)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.spare = events[:0]
}

// waiting returns the number of chunks, and whether the queue is filling up.
func (q *queue) waiting() (chunks int, pressed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.chunks), q.bytes > maxQueueBytes/2
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}
