package service

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/nats-io/nats.go/jetstream"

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

// measureClassifier gives the classifier its lag, and fails if none takes the events.
func (p *Pipeline) measureClassifier(ctx context.Context, raw bus.StreamInfo, lags map[string]uint64) error {
	const wayOut = "start one with 'mcpx serve --stages classifier'"
	progress, err := p.Bus.Progress(ctx, bus.RawStream, bus.ClassifierConsumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		lags[StageClassifier] = raw.Messages
		return errors.New("no classifier has ever run on this log; " + wayOut)
	}
	if err == nil {
		lags[StageClassifier] = progress.Lag
	}
	if progress.Unattended {
		return errors.New("events wait, and no classifier takes them; " + wayOut)
	}
	return nil
}
