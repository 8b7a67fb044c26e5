package bridge

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// remedies uses the management routes, as mcpproxy's own fixers are placeholders.
// Enabling a server and lifting a quarantine are a person's decisions, and never done here.
func (m *mcpproxy) remedies() map[string]remedy {
	return map[string]remedy{
		keyRestart: {previewIfAllowed("Have mcpproxy restart %q."), m.restart},
		keyLogin:   {previewIfAllowed("Have mcpproxy start the sign-in for %q, which opens a browser on its machine."), m.login},
		keyLogs:    {preview: m.logs},
	}
}

func previewIfAllowed(format string) func(context.Context, server) (string, error) {
	return func(_ context.Context, s server) (string, error) {
		switch {
		case s.event.Kind == schema.KindRemoved:
			return "", blocked("the server is disabled; enable it in mcpproxy first")
		case s.event.Code.Domain() == "QUARANTINE":
			return "", blocked(s.event.Message + "; review it in mcpproxy's web UI")
		}
		return fmt.Sprintf(format, s.event.Server), nil
	}
}

func route(s server, action string) string { return "/servers/" + segment(s.event.Server) + action }

func (m *mcpproxy) restart(ctx context.Context, s server) error {
	return m.api.post(ctx, route(s, "/restart"), nil, nil)
}

// login only starts the sign-in, which a person has to finish.
func (m *mcpproxy) login(ctx context.Context, s server) error {
	var reply struct {
		Data struct {
			AuthURL string `json:"auth_url"`
		}
	}
	if err := m.api.post(ctx, route(s, "/login"), nil, &reply); err != nil {
		return err
	}
	// A provider that still knows the browser sends it back at once.
	if after, err := m.list(ctx); err == nil {
		for _, other := range after {
			if other.event.Server == s.event.Server && other.event.Kind == schema.KindOK && s.event.Kind != schema.KindOK {
				return nil
			}
		}
	}
	return signIn{reply.Data.AuthURL}
}

// logs keeps the messages alone: mcpproxy makes up the time and level of each line.
func (m *mcpproxy) logs(ctx context.Context, s server) (string, error) {
	var reply struct {
		Data struct{ Logs []struct{ Message string } }
	}
	if err := m.api.get(ctx, route(s, "/logs?tail=50"), &reply); err != nil {
		return "", fmt.Errorf("mcpproxy gives no log of this server, as is usual before its first start: %w", err)
	}
	var lines []string
	for _, line := range reply.Data.Logs {
		lines = append(lines, line.Message)
	}
	return schema.Redact(strings.Join(lines, "\n")), nil
}
