package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	listTool = "list_connections"
	// gatewayKind is the kind of the platform's upstream MCP servers.
	gatewayKind = "mcp"
	// forgetAfter is how long an upstream that may only have failed counts as still there.
	forgetAfter = 24 * time.Hour
)

// connections calls the list_connections tool of txn2/mcp-data-platform, or of
// any server that has one. Polls come one at a time, so it needs no lock.
type connections struct {
	Address
	client *http.Client
	admin  *admin

	session *mcp.ClientSession
	// arguments carry the handle that the platform's session gate asks for.
	arguments map[string]any
}

// Connections is the MCP server at an address.
func Connections(address Address) Proxy {
	client := address.client()
	return &connections{Address: address, client: client, admin: newAdmin(rest{address, client, address.base("/mcp") + "/api/v1/admin"})}
}

type connection struct {
	Kind, Name, Description string
	IsDefault               bool   `json:"is_default"`
	CatalogID               string `json:"catalog_id"`
	OperationCount          int    `json:"operation_count"`
	Health                  *struct {
		Reachable       bool
		LastSuccess     string `json:"last_success"`
		LastSuccessUnix int64  `json:"last_success_unix"`
		LastError       string `json:"last_error"`
	}
}

func (c *connections) Close() {
	if c.session != nil {
		_ = c.session.Close() // the server may be gone
	}
	c.session, c.arguments = nil, nil
	c.client.CloseIdleConnections()
}

func (c *connections) list(ctx context.Context) ([]server, error) {
	reused := c.session != nil
	listed, err := c.fetch(ctx)
	if err != nil && reused {
		listed, err = c.fetch(ctx) // a server that restarted has forgotten the session
	}
	if err != nil {
		return nil, judge(err)
	}
	// Names are unique only within a kind. Upstream MCP servers keep the bare one.
	gatewayFirst := func(c connection) string { return strings.TrimPrefix(c.Kind, gatewayKind) }
	slices.SortStableFunc(listed, func(a, b connection) int { return cmp.Compare(gatewayFirst(a), gatewayFirst(b)) })
	servers := c.admin.failedDials(ctx, listed)
	taken := map[string]bool{}
	for _, s := range servers {
		taken[s.event.Server] = true
	}
	for _, item := range listed {
		s := item.server()
		if taken[item.Name] {
			s.event.Server = item.Kind + "/" + item.Name
		}
		servers, taken[item.Name] = append(servers, s), true
	}
	return servers, nil
}

func (c *connections) fetch(ctx context.Context) (_ []connection, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if c.session == nil {
		client := mcp.NewClient(&mcp.Implementation{Name: "mcpx", Version: buildinfo.Version()}, nil)
		transport := &mcp.StreamableClientTransport{Endpoint: c.url.String(), HTTPClient: c.client, MaxRetries: -1, DisableStandaloneSSE: true}
		if c.session, err = client.Connect(ctx, transport, nil); err != nil {
			return nil, explainConnect(err)
		}
	}
	var reply struct{ Connections json.RawMessage }
	err = c.call(ctx, listTool, &reply)
	if err != nil && (strings.Contains(err.Error(), "SESSION_") || strings.Contains(err.Error(), "SETUP_REQUIRED")) {
		if err = c.passGate(ctx); err == nil {
			err = c.call(ctx, listTool, &reply)
		}
	}
	if err != nil {
		return nil, err
	}
	var listed []connection
	if err := json.Unmarshal(reply.Connections, &listed); err != nil {
		return nil, fmt.Errorf("the result of %s holds no list of connections (%w); %w", listTool, err, errMisconfigured)
	}
	return listed, nil
}

// explainConnect goes by the text where the SDK keeps neither status nor type.
func explainConnect(err error) error {
	for _, sign := range []string{"Not Found", "Method Not Allowed", "Not Implemented", "session not found", "unsupported content type"} {
		if strings.Contains(err.Error(), sign) {
			return fmt.Errorf("no MCP server answers there (%w); %w", err, errMisconfigured)
		}
	}
	return err
}

func (c *connections) passGate(ctx context.Context) error {
	var info struct {
		SessionID string `json:"session_id"`
	}
	c.arguments = nil
	// The older gate wants the call alone, and may answer in prose.
	if err := c.call(ctx, "platform_info", &info); err != nil && !errors.Is(err, errMisconfigured) {
		return err
	}
	if info.SessionID != "" {
		c.arguments = map[string]any{"session_id": info.SessionID}
	}
	return nil
}

func (c *connections) call(ctx context.Context, tool string, reply any) error {
	params := &mcp.CallToolParams{Name: tool}
	if c.arguments != nil {
		params.Arguments = c.arguments
	}
	result, err := c.session.CallTool(ctx, params)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "unknown tool") {
		return fmt.Errorf("the server has no tool %s; %w", tool, errMisconfigured)
	} else if err != nil {
		return err
	}
	var content []byte
	if len(result.Content) > 0 {
		if text, ok := result.Content[0].(*mcp.TextContent); ok {
			content = []byte(text.Text)
		}
	}
	if result.IsError {
		return fmt.Errorf("%s failed: %.500s", tool, c.scrub(string(content)))
	}
	if result.StructuredContent != nil {
		content, _ = json.Marshal(result.StructuredContent) // it was JSON a moment ago
	}
	if err := json.Unmarshal([]byte(c.scrub(string(content))), reply); err != nil {
		return fmt.Errorf("the result of %s is not the expected JSON (%w); %w", tool, err, errMisconfigured)
	}
	return nil
}

// vanished does not take gone for recovered: the platform drops an upstream whose dial failed from its list.
func (c *connections) vanished(name string, last mirrored) server {
	if last.Group != gatewayKind || c.admin.deleted(name) || time.Since(last.MissingSince) > forgetAfter {
		return removed(name, "the proxy no longer lists it")
	}
	return server{group: gatewayKind, pending: last.Kind == schema.KindFailure, event: schema.Event{
		Server: name, Kind: schema.KindFailure, Transport: "http", Code: "MCPX_CONFIG_DRIFT",
		Message: "the connection has left the proxy's live list: its dial failed, or it was deleted or withheld; an admin key would tell which",
	}}
}

func (c connection) server() server {
	detail := &schema.ConnectionDetail{Name: c.Name, Description: c.Description, IsDefault: c.IsDefault, CatalogID: c.CatalogID, OperationCount: c.OperationCount}
	event := schema.Event{Server: c.Name, Kind: schema.KindRegistered, Connection: detail}
	if c.Kind == gatewayKind {
		event.Transport = "http"
	}
	if c.Kind != "" {
		event.Labels = map[string]string{"connection_kind": c.Kind}
	}
	if c.Health == nil {
		return server{event: event, group: c.Kind} // nothing tracks it, which is not to be healthy
	}
	detail.Health = &schema.ConnectionHealth{Reachable: c.Health.Reachable, LastSuccessUnix: c.Health.LastSuccessUnix, LastError: c.Health.LastError}
	if at, err := time.Parse(time.RFC3339, c.Health.LastSuccess); err == nil && at.Unix() > 0 {
		detail.Health.LastSuccessUnix = at.Unix()
	}
	event.Kind = schema.KindOK
	if !c.Health.Reachable {
		event.Kind, event.Message = schema.KindFailure, cmp.Or(c.Health.LastError, "the proxy has no live session with it")
		// The platform says this of every OAuth connection that is down, whatever the cause.
		if c.Description == "Awaiting OAuth authorization" {
			pinIfVague(&event, "MCPX_OAUTH_LOGIN_REQUIRED")
		}
	}
	return server{event: event, group: c.Kind}
}
