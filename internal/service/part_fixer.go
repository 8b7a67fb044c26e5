package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/healer"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() {
	register(part{name: "fixer", stage: StageFixer, start: startFixer})
	// It goes with the projector, which every set-up has, and which knows the active codes.
	register(part{name: "fix requests", stage: StageProjector, start: startFixWatcher})
	register(part{name: "healer", stage: StageFixer, start: startHealer})
}

// startFixer serves the remedies for the servers of this machine's clients.
func startFixer(ctx context.Context, s *Service) (task, error) {
	recovered, err := remedy.Recover(ctx, s.Dir)
	if err != nil {
		s.noteProblem("fixer", err)
	}
	for _, record := range recovered {
		s.Log.Warn("rolled back a fix that was interrupted", "id", record.ID, "server", record.Server)
	}
	engine, err := remedy.New(s.Dir, s.Bus)
	if err != nil {
		return nil, err
	}
	stops := map[string]func(){}
	listen := func(context.Context) error {
		proxies, err := s.fixableProxies()
		for _, proxy := range proxies {
			if stops[proxy] == nil && err == nil {
				host := engine.Host()
				host.Proxy, host.Logger = proxy, s.Log
				stops[proxy], err = host.Start(s.Bus.Conn())
			}
		}
		return err
	}
	if err := listen(ctx); err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		for bus.Pause(ctx, 2*time.Second) == nil {
			if err := listen(ctx); err != nil {
				s.noteProblem("fixer", err)
			}
		}
		for _, stop := range stops {
			if stop != nil {
				stop()
			}
		}
		return nil
	}, nil
}

// fixableProxies is "" for all. A proxy's credential may only listen by name.
func (s *Service) fixableProxies() (proxies []string, err error) {
	if !s.Endpoint.ProxyOnly {
		return []string{""}, nil
	}
	noted, err := clientconfig.Noted(s.Dir)
	for _, location := range noted {
		proxies = append(proxies, location.Proxy)
	}
	return proxies, err
}

func startFixWatcher(_ context.Context, s *Service) (task, error) {
	watcher := &fixbus.Watcher{Bus: s.Bus, ActiveCode: func(ctx context.Context, proxy, server string) (schema.Code, error) {
		rows, err := s.Store.Servers(ctx, view.Filter{Proxy: proxy, Server: server})
		if len(rows) == 0 {
			return "", err
		}
		return rows[0].Code, nil
	}}
	return s.leased("fix-requests", watcher.Run), nil
}

func startHealer(_ context.Context, s *Service) (task, error) {
	if !s.Config.Heal {
		return nil, nil
	}
	if !s.Config.Runs(StageProjector) {
		return nil, errors.New("--heal reads the servers' state, so it needs the projector in --stages")
	}
	policy := healer.Policy{Attempts: s.Config.HealAttempts, Backoff: s.Config.HealBackoff}
	for _, typed := range s.Config.HealCodes {
		if glob, err := explain.Glob(typed); err != nil {
			return nil, fmt.Errorf("--heal-codes: %w", err)
		} else if glob != "" {
			policy.Codes = append(policy.Codes, glob)
		}
	}
	h := &healer.Healer{
		Bus: s.Bus, Log: s.Log, Policy: policy,
		Servers: func(ctx context.Context, filter view.Filter) ([]view.Server, error) {
			if err := s.Settle(ctx); err != nil {
				return nil, err
			}
			return s.Store.Servers(ctx, filter)
		},
	}
	return s.leased("healer", h.Run), nil
}
