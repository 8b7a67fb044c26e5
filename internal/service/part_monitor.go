package service

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/source/monitor"
)

func init() { register(part{name: "monitor", stage: StageSources, start: startMonitor}) }

// startMonitor checks the connections of 'mcpx connections', and reconnects them on request.
func startMonitor(_ context.Context, s *Service) (task, error) {
	machine, err := s.Dir.Machine()
	if err != nil {
		return nil, err
	}
	var trust []nats.Option
	if s.Config.NATSURL != "" {
		trust = bus.Trusting(s.Config.NATSCA)
	}
	return func(ctx context.Context) error {
		events, err := emitter.New(emitter.Config{
			Proxy: machine + "/monitor", DataDir: string(s.Dir), NoHeartbeat: true, Logger: s.Log,
			URL: s.Config.NATSURL, NATSOptions: trust,
		})
		if err != nil {
			return err
		}
		defer func() { _ = events.Close() }() // it has logged what it had to drop
		m := monitor.New(monitor.OpenStore(s.Dir), events.Proxy(), events.Emit, s.Log)
		stop, err := m.Host().Start(s.Bus.Conn())
		if err != nil {
			return err
		}
		defer stop()
		return m.Run(ctx)
	}, nil
}
