package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// mcpproxy speaks the REST API of smart-mcp-proxy/mcpproxy-go. It does not
// listen to /events, which drops events and takes status updates from the proxy's web UI.
type mcpproxy struct{ api rest }

// MCPProxy is the mcpproxy at an address.
func MCPProxy(address Address) Proxy {
	return &mcpproxy{rest{address, address.client(), address.base("/api/v1/servers", "/api/v1", "/ui", "/mcp") + "/api/v1"}}
}

type proxied struct {
	Name, Protocol, Command            string
	Enabled                            *bool
	Quarantined, Connected, Connecting bool
	LastError                          string `json:"last_error"`
	ToolCount                          int    `json:"tool_count"`
	ErrorCode                          string `json:"error_code"`
	Health                             struct {
		Level, Summary, Detail, Action string
		AdminState                     string `json:"admin_state"`
	}
	Diagnostic struct{ Code, Cause string }
	Quarantine struct {
		Pending int `json:"pending_count"`
		Changed int `json:"changed_count"`
	}
}

func (m *mcpproxy) Close() { m.api.client.CloseIdleConnections() }

func (m *mcpproxy) list(ctx context.Context) ([]server, error) {
	var reply struct {
		Success bool
		Error   string
		Data    *struct{ Servers []proxied }
	}
	if err := m.api.get(ctx, "/servers", &reply); err != nil {
		return nil, judge(err)
	}
	if reply.Error != "" {
		return nil, fmt.Errorf("mcpproxy cannot list its servers: %s", reply.Error)
	} else if !reply.Success || reply.Data == nil {
		return nil, fmt.Errorf("%s/servers does not answer as mcpproxy does; %w", m.api.prefix, errMisconfigured)
	}
	servers := make([]server, len(reply.Data.Servers))
	for i, p := range reply.Data.Servers {
		servers[i] = p.server()
	}
	return servers, nil
}

func (m *mcpproxy) vanished(name string, _ mirrored) server {
	return removed(name, "mcpproxy no longer lists it")
}

// server does not go by the level of health alone: mcpproxy calls a server
// healthy while it is disabled, quarantined, or between two failing tries.
func (p proxied) server() server {
	event := schema.Event{Server: p.Name, Kind: schema.KindFailure, Transport: p.transport(), Client: "mcpproxy"}
	calm := p.Health.Level == "healthy" || p.Health.Level == ""
	switch {
	case p.Enabled != nil && !*p.Enabled || p.Health.AdminState == "disabled":
		return removed(p.Name, "it is disabled in mcpproxy")
	case p.Quarantined || p.Health.AdminState == "quarantined":
		event.Code, event.Message = schema.QuarantinePendingApproval, "mcpproxy holds the server in quarantine until a person reviews it"
	case calm && p.Connected && p.Quarantine.Changed > 0:
		event.Code, event.Message = schema.QuarantineToolChanged, "mcpproxy holds back tools that changed since their approval"
	case calm && p.Connected && p.Quarantine.Pending > 0:
		event.Code, event.Message = schema.QuarantinePendingApproval, "mcpproxy holds back new tools until a person approves them"
	case calm && p.Connected:
		event.Kind = schema.KindOK
	case calm && p.LastError == "" && p.Diagnostic.Code == "":
		event.Kind = schema.KindRegistered
	default:
		p.describeFailure(&event)
	}
	event.Connection = &schema.ConnectionDetail{
		Name: p.Name, OperationCount: p.ToolCount,
		Health: &schema.ConnectionHealth{Reachable: p.Connected, LastError: event.Message},
	}
	return server{event: event, pending: event.Kind == schema.KindRegistered, connecting: p.Connecting}
}

func (p proxied) transport() string {
	switch {
	case p.Protocol == "sse" || p.Protocol == "stdio":
		return p.Protocol
	case p.Command != "" && !strings.Contains(p.Protocol, "http"):
		return "stdio"
	}
	return "http"
}

func (p proxied) describeFailure(event *schema.Event) {
	text := cmp.Or(p.LastError, p.Health.Detail, p.Diagnostic.Cause, p.Health.Summary, "mcpproxy is not connected to the server")
	message, stderr, _ := strings.Cut(text, "; recent stderr:\n")
	event.Message, event.Stderr = message, strings.TrimPrefix(strings.ReplaceAll("\n"+stderr, "\n  | ", "\n"), "\n")
	event.Survived = p.Connected && p.Health.Level == "degraded" && p.Health.Summary != "Sign-in required"

	code := schema.Code(cmp.Or(p.Diagnostic.Code, p.ErrorCode))
	if code != "" {
		event.Labels = map[string]string{labelProxyCode: string(code)}
	}
	// mcpproxy takes any "runc" for the container runtime, also that of its own "(truncated)".
	if code == "" || code == schema.UnknownUnclassified || code == "MCPX_DOCKER_OCI_RUNTIME" && strings.Contains(text, "truncated") {
		code = p.codeOfHealth()
	}
	switch {
	case code == "":
	// These come from its own state. The rest are its guesses from the text, which often says more.
	case slices.Contains([]string{"OAUTH", "CONFIG", "QUARANTINE", "UPDATE"}, code.Domain()):
		event.Code = code
	default:
		pinIfVague(event, code)
	}
}

func (p proxied) codeOfHealth() schema.Code {
	switch action, summary := p.Health.Action, p.Health.Summary; {
	case action == "set_secret":
		return schema.ConfigMissingSecret
	case action == "configure":
		return "MCPX_CONFIG_INVALID_ENTRY"
	case action != "login":
		return ""
	case summary == "Refresh token expired":
		return schema.OAuthRefreshExpired
	case strings.HasPrefix(summary, "Token") || summary == "Authentication error":
		return "MCPX_OAUTH_REAUTH_REQUIRED"
	}
	return "MCPX_OAUTH_LOGIN_REQUIRED"
}
