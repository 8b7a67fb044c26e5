package service

import (
	"context"
	"net"

	"github.com/mcpx-diag/mcpx/internal/api"
	"github.com/mcpx-diag/mcpx/internal/auth"
)

func init() { register(part{name: "api", stage: StageAPI, start: startAPI}) }

func startAPI(_ context.Context, s *Service) (task, error) {
	machine, err := s.Dir.Machine()
	if err != nil {
		return nil, err
	}
	hosts := s.Config.AllowedHosts
	if err := api.CheckHosts(hosts); err != nil {
		return nil, err
	}
	if own, _, _ := net.SplitHostPort(s.Config.HTTP); own != "" && net.ParseIP(own) == nil {
		hosts = append([]string{s.Config.HTTP}, hosts...)
	}
	server := api.New(api.Config{
		Bus: s.Bus, Reader: s.Store, Pipeline: s.Pipeline, Tokens: auth.NewChecker(s.Dir),
		Machine: machine, Instance: machine + ":" + string(s.Dir), AllowedHosts: hosts, Log: s.Log,
	})
	return func(ctx context.Context) error { return server.Serve(ctx, s.HTTP) }, nil
}
