package wrap

import (
	"io"
	"sync"
	"time"
)

// outboxRoom is how much may wait for a slow reader before its sender is held back.
const outboxRoom = 1 << 20

// outbox writes to a pipe from a goroutine of its own, so that a peer that
// stops reading blocks neither the other direction nor a shutdown.
type outbox struct {
	mu      sync.Mutex
	changed sync.Cond
	queue   [][]byte
	size    int
	closed  bool
	// stuck is true while the reader is thought to have stopped for good.
	stuck bool
	// done is closed when all is written after close, or a write has failed.
	done chan struct{}
}

func newOutbox(w io.Writer) *outbox {
	o := &outbox{done: make(chan struct{})}
	o.changed.L = &o.mu
	go func() {
		defer close(o.done)
		for data := o.next(); data != nil; data = o.next() {
			if _, err := w.Write(data); err != nil {
				o.close()
				return
			}
		}
	}()
	return o
}

func (o *outbox) next() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) == 0 {
		if o.closed {
			return nil
		}
		o.changed.Wait()
	}
	data := o.queue[0]
	o.queue[0], o.queue, o.size = nil, o.queue[1:], o.size-len(data)
	o.stuck = false
	o.changed.Broadcast()
	return data
}

// send never blocks. It takes data over.
func (o *outbox) send(data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed && len(data) > 0 {
		o.queue, o.size = append(o.queue, data), o.size+len(data)
		o.changed.Broadcast()
	}
}

// offer is send for what may be lost if nobody reads it.
func (o *outbox) offer(data []byte) {
	if !o.full() {
		o.send(data)
	}
}

func (o *outbox) full() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.size > outboxRoom
}

func (o *outbox) waitForRoom() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.size > outboxRoom && !o.closed && !o.stuck {
		o.changed.Wait()
	}
}

// waitUnlessStuck waits for a slow reader, but not for one that never reads.
func (o *outbox) waitUnlessStuck() {
	if !o.full() {
		return
	}
	defer time.AfterFunc(time.Second, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.stuck = true
		o.changed.Broadcast()
	}).Stop()
	o.waitForRoom()
}

// close takes nothing more; what waits is still written.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Broadcast()
}
