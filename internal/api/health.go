package api

import (
	"context"
	"net/http"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

const healthTimeout = 3 * time.Second

type check struct {
	Status string `json:"status"`
}

func alive(c *call) error { return c.answer(http.StatusOK, check{"ok"}) }

// ready says whether events can be stored. It needs no token, so it gives no details.
func (s *Server) ready(c *call) error {
	ctx, cancel := context.WithTimeout(c.Context(), healthTimeout)
	defer cancel()
	if info, err := s.Bus.Info(ctx, bus.RawStream); err != nil || info.Refusing {
		return unavailable("the log takes no events now; see 'mcpx status'")
	}
	return c.answer(http.StatusOK, check{"ready"})
}

// status answers also when the log does not: that is one of the problems.
func (s *Server) status(c *call) error {
	ctx, cancel := context.WithTimeout(c.Context(), healthTimeout)
	defer cancel()
	health, err := s.Pipeline.Health(ctx)
	if err != nil {
		health.Problems = append(health.Problems, err.Error())
	}
	return c.answer(http.StatusOK, health)
}
