package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// steadyEvery is the time between two events at 1,000 a second.
const steadyEvery = time.Millisecond

func (b *bench) latency(ctx context.Context) error {
	w := b.workload(b.events / 10)
	return b.withService(ctx, w.count, func(s *service) error {
		conn, err := nats.Connect(s.endpoint.NATSURL)
		if err != nil {
			return err
		}
		defer conn.Close()
		codes, err := conn.SubscribeSync(bus.Code.Under())
		if err != nil {
			return err
		}
		sent, heard, stored := make([]time.Time, w.count), make([]time.Time, w.count), make([]time.Time, w.count)
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return publishSteadily(conn, w, sent) })
		group.Go(func() error { return noteCodes(ctx, codes, w, heard) })
		group.Go(func() error { return s.noteRows(ctx, stored) })
		if err := group.Wait(); err != nil {
			return err
		}
		b.delays("Publish to code event", sent, heard)
		b.delays("Publish to row", sent, stored)
		return nil
	})
}

// publishSteadily gives each event its index as its id.
func publishSteadily(conn *nats.Conn, w workload, sent []time.Time) error {
	started := time.Now()
	for i := range w.count {
		event := w.event(i)
		event.ID = strconv.Itoa(i)
		time.Sleep(time.Until(started.Add(time.Duration(i) * steadyEvery)))
		sent[i] = time.Now()
		if err := conn.Publish(schema.RawSubject(event.Proxy, event.Server), asEvent(event)); err != nil {
			return err
		}
	}
	return nil
}

func noteCodes(ctx context.Context, codes *nats.Subscription, w workload, heard []time.Time) error {
	for i := range w.count {
		if w.event(i).Kind == schema.KindOK {
			continue
		}
		message, err := codes.NextMsgWithContext(ctx)
		if heard[i] = time.Now(); err != nil {
			return err
		}
		if event, _ := schema.ParseEvent(message.Data); event.ID != strconv.Itoa(i) {
			return fmt.Errorf("the code event %q came in the place of %d", event.ID, i)
		}
	}
	return nil
}

// noteRows asks the database again and again, so its times are up to a pause too late.
func (s *service) noteRows(ctx context.Context, stored []time.Time) error {
	for seen := 0; seen < len(stored); time.Sleep(steadyEvery / 2) {
		position, err := s.store.Position(ctx)
		if err != nil {
			return err
		}
		for now := time.Now(); seen < min(int(position), len(stored)); seen++ {
			stored[seen] = now
		}
	}
	return nil
}

func (r *report) delays(what string, sent, arrived []time.Time) {
	var delays []time.Duration
	for i, at := range arrived {
		if !at.IsZero() {
			delays = append(delays, at.Sub(sent[i]))
		}
	}
	r.note(what+" at 1,000/s, median", percentile(delays, 50).Round(10*time.Microsecond).String())
	r.within("  99th percentile", percentile(delays, 99), 10*time.Millisecond)
}

// callerCost times Failure while the emitter is sending, as it is in a storm.
func (b *bench) callerCost(ctx context.Context) error {
	const bursts = 20
	w := b.workload(b.events / 2 / bursts)
	failures := make([]error, w.count)
	for i := range failures {
		cause := &fs.PathError{Op: "fork/exec", Path: "/srv/" + w.event(i).Server, Err: syscall.ENOENT}
		failures[i] = fmt.Errorf("cannot start the server: %w", cause)
	}
	return b.withService(ctx, bursts*w.count, func(s *service) error {
		return s.withEmitter(func(e *emitter.Emitter) (err error) {
			var costs []time.Duration
			for burst := 1; burst <= bursts && err == nil; burst++ {
				started := time.Now()
				for i, failure := range failures {
					e.Failure(w.pool[i].Server, failure)
				}
				costs = append(costs, time.Since(started)/time.Duration(w.count))
				err = errors.Join(e.Flush(ctx), s.awaitRows(ctx, burst*w.count))
			}
			b.within("Reporting one error, in the caller", percentile(costs, 50), 2*time.Microsecond)
			return err
		})
	})
}
