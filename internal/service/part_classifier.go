package service

import (
	"context"
	"path/filepath"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/bus"
)

func init() {
	register(part{name: StageClassifier, stage: StageClassifier, embedded: true, start: startClassifier})
}

func startClassifier(ctx context.Context, s *Service) (task, error) {
	rules, err := classifier.Load(s.Config.Rules...)
	if err != nil {
		return nil, err
	}
	for _, file := range s.Config.Rules {
		absolute, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		s.Endpoint.Rules = append(s.Endpoint.Rules, absolute)
	}
	// On our own log, no other worker can have outlived the last run.
	if s.broker != nil {
		if err := s.Bus.EnsureConsumer(ctx, bus.ClassifierConsumer, bus.From{Stream: bus.RawStream}); err != nil {
			return nil, err
		}
		if err := s.Bus.Redeliver(ctx, bus.RawStream, bus.ClassifierConsumer); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context) error { return rules.Consume(ctx, s.Bus) }, nil
}
