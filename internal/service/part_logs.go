package service

import (
	"context"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/source/clientlog"
)

func init() { register(part{name: "client logs", stage: StageSources, start: startLogs}) }

func startLogs(_ context.Context, s *Service) (task, error) {
	if !s.Config.Logs {
		return nil, nil
	}
	env, err := clientconfig.CurrentEnv(s.Dir)
	if err != nil {
		return nil, err
	}
	reader, err := clientlog.NewReader(env, "")
	if err != nil {
		return nil, err
	}
	reader.Problem = func(err error) { s.Log.Warn("a client's log cannot be read", "error", err) }
	return every(clientlog.Interval, func(ctx context.Context) error { return reader.Poll(ctx, s.Bus.PublishEvents) }), nil
}
