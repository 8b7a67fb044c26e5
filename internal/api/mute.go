package api

import (
	"net/http"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

type muteRequest struct {
	Proxy          string `json:"proxy"`
	Server         string `json:"server"`
	For            string `json:"for"`
	UntilRecovered bool   `json:"until_recovered"`
	Off            bool   `json:"off"`
}

func (s *Server) mute(c *call) error {
	var request muteRequest
	if err := c.decode(&request); err != nil {
		return err
	}
	muted := bus.Muted{V: schema.Version, ID: bus.NewID(), Time: bus.Now(), UntilRecovered: request.UntilRecovered, Off: request.Off}
	switch {
	case request.Server == "":
		return badRequest("server is required")
	case request.Off && request.UntilRecovered, request.For != "" && (request.Off || request.UntilRecovered):
		return badRequest("give at most one of for, until_recovered and off")
	case request.For != "":
		lasts, err := view.ParseDuration(request.For)
		if err != nil || lasts <= 0 {
			return badRequest("for takes a duration such as 30m or 2d, not %.40q", request.For)
		}
		muted.Until = muted.Time.Add(lasts)
	}
	server, err := s.findServer(c.Context(), request.Proxy, request.Server)
	if err != nil {
		return err
	}
	muted.Proxy, muted.Server = server.Proxy, server.Server
	if _, err := s.Bus.Publish(c.Context(), bus.Mute.Subject(muted.Proxy, muted.Server), muted); err != nil {
		return unavailable("the mute is not stored: %v", err)
	}
	s.settle(c.Context())
	return c.answer(http.StatusAccepted, muted)
}
