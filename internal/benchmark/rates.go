package main

import (
	"context"
	"fmt"

	"github.com/mcpx-diag/mcpx/emitter"
)

// inTurn gives each contender's median. They take turns, so that a machine that drifts favours none.
func (b *bench) inTurn(contenders ...func() (rate, error)) ([]rate, error) {
	rounds := make([][]rate, len(contenders))
	for range b.rounds {
		for i, contender := range contenders {
			took, err := contender()
			if err != nil {
				return nil, err
			}
			rounds[i] = append(rounds[i], took)
		}
	}
	medians := make([]rate, len(rounds))
	for i := range rounds {
		medians[i] = medianRate(rounds[i])
	}
	return medians, nil
}

// httpRate also raises peak to the most memory that the service took.
func (b *bench) httpRate(ctx context.Context, w workload, peak *uint64) func() (rate, error) {
	bodies := w.bodies(perRequest, asEvent)
	return func() (took rate, err error) {
		err = b.withService(ctx, w.count, func(s *service) error {
			memory := s.watchMemory(ctx)
			took, err = s.clock(w.count, func() error { return s.post(ctx, bodies, w.count) })
			*peak = max(*peak, memory())
			return err
		})
		return took, err
	}
}

func (b *bench) peerRate(ctx context.Context, w workload, perRequest int) func() (rate, error) {
	bodies := w.bodies(perRequest, asAlert)
	return func() (rate, error) { return b.alertmanagerRate(ctx, w.count, bodies) }
}

// emitterRate stops the clock at the last acknowledgement, or else at the last row.
func (b *bench) emitterRate(ctx context.Context, w workload, untilRows bool) func() (rate, error) {
	return func() (took rate, err error) {
		err = b.withService(ctx, w.count, func(s *service) error {
			return s.withEmitter(func(e *emitter.Emitter) error {
				took, err = s.clock(w.count, func() error {
					if err := emitAll(ctx, e, w); err != nil || !untilRows {
						return err
					}
					return s.awaitRows(ctx, w.count)
				})
				return err
			})
		})
		return took, err
	}
}

func (b *bench) overHTTP(ctx context.Context) error {
	w := b.workload(b.events)
	rates, err := b.inTurn(b.httpRate(ctx, w, new(uint64)), b.peerRate(ctx, w, perRequest))
	if err == nil {
		b.compare("Until queryable, 64 to an HTTP request", rates[0], "Alertmanager, 64 to a request", rates[1], 1)
	}
	return err
}

func (b *bench) fromEmitter(ctx context.Context) error {
	// A quarter of the events takes Alertmanager about as long.
	rates, err := b.inTurn(b.emitterRate(ctx, b.workload(b.events), true), b.peerRate(ctx, b.workload(b.events/4), 1))
	if err == nil {
		b.compare("Until queryable, from the emitter", rates[0], "Alertmanager, one a request", rates[1], 2)
	}
	return err
}

func (b *bench) burst(ctx context.Context) error {
	w := b.workload(b.events)
	messages := w.messages()
	plain := func() (took rate, err error) {
		err = b.withService(ctx, w.count, func(s *service) error {
			client, err := dialPlain(s.endpoint.NATSURL)
			if err != nil {
				return err
			}
			defer client.Conn().Close()
			took, err = s.clock(w.count, func() error { return client.publishAll(ctx, messages) })
			return err
		})
		return took, err
	}
	rates, err := b.inTurn(b.emitterRate(ctx, w, false), plain, func() (rate, error) { return b.bareRate(ctx, messages) })
	if err == nil {
		b.compare("Acknowledged, from the emitter", rates[0], "bare JetStream", rates[2], 0.5)
		b.compare("Acknowledged, from a plain NATS client", rates[1], "bare JetStream", rates[2], 0.5)
	}
	return err
}

func (b *bench) moreServers(ctx context.Context) error {
	var peak uint64
	many := newWorkload(b.events, 10*b.servers, b.churn)
	rates, err := b.inTurn(b.httpRate(ctx, many, &peak), b.httpRate(ctx, b.workload(b.events), new(uint64)))
	if err == nil {
		b.compare(fmt.Sprintf("Until queryable, %d servers", 10*b.servers), rates[0], fmt.Sprintf("%d servers", b.servers), rates[1], 0.8)
		b.memory("  memory, at the most", peak, floodMemoryMB)
	}
	return err
}
