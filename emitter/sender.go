package emitter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// sendTimeout bounds how long events wait in memory for a log that is silent.
	sendTimeout = 5 * time.Second
	// retryAfter is how long events go straight to the spool after a failed send.
	retryAfter = 500 * time.Millisecond
	warnEvery  = 10 * time.Second
)

// sender is the emitter's one goroutine: it redacts, publishes, spools and beats.
type sender struct {
	*Emitter
	// backlog is true while the spool may hold events.
	backlog bool
	// obstacle is why the last attempt failed, at failedAt.
	obstacle error
	failedAt time.Time

	nextBeat time.Time

	warnedAt      time.Time
	warnedDropped uint64
	dropReason    error
}

func (s *sender) run() {
	defer close(s.closed)
	connected := s.Conn().StatusChanged(nats.CONNECTED)
	tick := time.NewTicker(min(time.Second, s.config.Heartbeat))
	defer tick.Stop()
	s.backlog = true // an earlier process may have left some
	for {
		_ = s.deliver() // what failed is in the spool, or counted
		s.beat()
		s.warn(warnEvery)
		select {
		case <-s.wake:
		case <-tick.C:
		case <-connected:
			s.obstacle, s.nextBeat = nil, time.Time{}
		case outcome := <-s.flushes:
			outcome <- s.deliver()
		case <-s.closing.Done():
			s.finish()
			return
		}
	}
}

func (s *sender) finish() {
	s.queue.close()
	_ = s.deliver()
	if !s.config.NoHeartbeat || s.dropped.Load() > 0 {
		s.sendBeat(0)
	}
	s.warn(0)
	s.endSending()
	s.bus.Close()
	if dropped := s.dropped.Load(); dropped > 0 {
		s.closeErr = fmt.Errorf("%d events were dropped: %w", dropped, s.whyDropped())
	}
}

// deliver sends the spool and then the queue. It returns nil if both are in the log.
func (s *sender) deliver() error {
	backlogErr := s.drainSpool()
	chunks, _ := s.queue.waiting()
	for range chunks {
		events := s.queue.pop()
		encoded := bus.Encode(slices.DeleteFunc(events, s.unfit))
		s.queue.recycle(events)
		if err := s.send(s.sending, encoded); err != nil {
			backlogErr = err
			s.toSpool(encoded)
		}
	}
	return backlogErr
}

func (s *sender) drainSpool() error {
	if !s.backlog {
		return nil
	}
	if err := s.reachable(); err != nil && s.spool.Size() > 0 {
		return err
	}
	damaged, err := s.spool.Drain(s.sending, s.send)
	s.drop(damaged, errors.New("the spool was damaged"))
	s.backlog = err != nil
	if errors.Is(err, bus.ErrForbidden) {
		// What the credential may not send must not hold up what it may.
		s.obstacle, s.backlog = nil, false
	}
	return err
}

// unfit drops an event that no subject can carry.
func (s *sender) unfit(event schema.Event) bool {
	err := errors.Join(schema.CheckName(event.Server), schema.CheckName(event.Proxy))
	if err != nil {
		s.drop(1, fmt.Errorf("bad server or proxy name: %w", err))
	}
	return err != nil
}

func (s *sender) reachable() error {
	switch {
	case !s.Conn().IsConnected():
		return errors.Join(errors.New("NATS is out of reach"), s.Conn().LastError())
	case s.obstacle != nil && time.Since(s.failedAt) < retryAfter:
		return s.obstacle
	}
	return s.sending.Err()
}

func (s *sender) send(ctx context.Context, events []bus.Encoded) error {
	if err := s.reachable(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	go s.abandon(ctx, cancel)
	err := s.bus.PublishEncoded(ctx, events)
	if errors.Is(err, bus.ErrForbidden) && !errors.Is(s.obstacle, bus.ErrForbidden) {
		s.config.Logger.Warn("mcpx: events are kept in the spool", "reason", err)
	}
	if s.obstacle, s.failedAt = err, time.Now(); err == nil {
		s.sent.Add(uint64(len(events)))
	}
	return err
}

// abandon ends a slow send early when the spool is the better place: the
// connection is gone, or the queue would overflow meanwhile.
func (s *sender) abandon(ctx context.Context, cancel context.CancelFunc) {
	for bus.Pause(ctx, 200*time.Millisecond) == nil {
		if _, pressed := s.queue.waiting(); pressed || !s.Conn().IsConnected() {
			cancel()
		}
	}
}

func (s *sender) toSpool(events []bus.Encoded) {
	dropped, err := s.spool.Add(events)
	if err == nil {
		s.spooled.Add(uint64(len(events)))
		err = errors.New("the spool is full")
	}
	s.drop(dropped, err)
	s.backlog = true
}

func (s *sender) drop(count int, reason error) {
	if count > 0 {
		s.dropped.Add(uint64(count))
		s.dropReason = reason
	}
}

func (s *sender) whyDropped() error {
	if s.dropReason == nil {
		return errors.New("they came faster than they could be sent")
	}
	return s.dropReason
}

func (s *sender) warn(unlessWithin time.Duration) {
	if dropped := s.dropped.Load(); dropped > s.warnedDropped && time.Since(s.warnedAt) >= unlessWithin {
		s.config.Logger.Warn("mcpx: events were dropped", "count", dropped-s.warnedDropped, "reason", s.whyDropped())
		s.warnedAt, s.warnedDropped = time.Now(), dropped
	}
}

func (s *sender) beat() {
	// Wall time, since a laptop that wakes from sleep should say so at once.
	if now := time.Now().Round(0); !s.config.NoHeartbeat && !now.Before(s.nextBeat) {
		s.nextBeat = now.Add(s.config.Heartbeat * 9 / 10)
		s.sendBeat(s.config.Heartbeat)
	}
}

func (s *sender) sendBeat(interval time.Duration) {
	if !s.Conn().IsConnected() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// The next beat makes up for one that is lost.
	_, _ = s.bus.Publish(ctx, bus.Heartbeat.Subject(s.config.Proxy), bus.Beat{
		V: schema.Version, ID: s.id, Proxy: s.config.Proxy,
		IntervalMS: interval.Milliseconds(), Dropped: s.dropped.Load(), SpoolBytes: s.spool.Size(),
	})
}
