package service

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/notify"
)

func init() { register(part{name: "webhooks", stage: StageNotifier, start: startWebhooks}) }

// startWebhooks notes where each new webhook begins, so that it misses no change once the service is ready.
func startWebhooks(ctx context.Context, s *Service) (task, error) {
	var senders []*notify.Sender
	for format, urls := range map[notify.Format][]string{notify.JSON: s.Config.Webhooks, notify.Slack: s.Config.SlackWebhooks} {
		for _, url := range slices.Compact(slices.Sorted(slices.Values(urls))) {
			webhook, err := notify.NewWebhook(url, format, s.Config.WebhookSecret)
			if err != nil {
				return nil, err
			}
			sender := &notify.Sender{Bus: s.Bus, Webhook: webhook, Warn: func(err error) { s.noteProblem(webhook.String(), err) }}
			if err := sender.Start(ctx); err != nil {
				return nil, err
			}
			senders = append(senders, sender)
		}
	}
	s.webhooks.Store(&senders)
	if len(s.Config.Webhooks) > 0 && s.Config.WebhookSecret == "" {
		s.Log.Warn("webhooks are not signed; set MCPX_WEBHOOK_SECRET")
	}
	return func(ctx context.Context) error {
		var running sync.WaitGroup
		for _, sender := range senders {
			running.Go(func() { s.supervise(ctx, sender.Webhook.String(), sender.Run) })
		}
		running.Wait()
		return nil
	}, nil
}

// measureWebhooks gives the notifier the lag of its slowest webhook, if it has any.
func (p *Pipeline) measureWebhooks(ctx context.Context, changes bus.StreamInfo, lags map[string]uint64) error {
	senders := p.webhooks.Load()
	if senders == nil {
		return nil
	}
	for _, sender := range *senders {
		lag, err := sender.Lag(ctx, changes)
		if err != nil {
			return err
		}
		lags[StageNotifier] = max(lags[StageNotifier], lag)
	}
	return nil
}
