package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// askAgainAfter spaces out what is costly or likely to be refused: a test
// dial, and the admin API where it is not open to us.
const askAgainAfter = time.Minute

// admin is mcp-data-platform's admin API. Where the key opens it, it tells a
// failed connection from a deleted one, and makes repairs possible.
type admin struct {
	api rest
	// The fields below belong to the poll.
	closedUntil time.Time
	// stored holds the upstreams of the last poll, and is nil if they are unknown.
	stored map[string]json.RawMessage
	dials  map[string]dial
}

type dial struct {
	at    time.Time
	cause string
}

func newAdmin(api rest) *admin { return &admin{api: api, dials: map[string]dial{}} }

type instance struct {
	Kind, Name string
	Config     json.RawMessage
}

// upstreams reads a list of connections, bare or in an object, and returns the MCP ones' configs.
func (a *admin) upstreams(ctx context.Context, path string) (map[string]json.RawMessage, error) {
	var body json.RawMessage
	if err := a.api.get(ctx, path, &body); err != nil {
		return nil, err
	}
	var object struct{ Connections, Instances json.RawMessage }
	if json.Unmarshal(body, &object) == nil && string(body) != "null" {
		if body = object.Connections; body == nil {
			body = object.Instances
		}
	}
	var instances []instance
	if err := json.Unmarshal(body, &instances); err != nil {
		return nil, fmt.Errorf("%s%s gives no list of connections: %w", a.api.prefix, path, err)
	}
	configs := map[string]json.RawMessage{}
	for _, i := range instances {
		if i.Kind == gatewayKind {
			configs[i.Name] = i.Config
		}
	}
	return configs, nil
}

// failedDials lists the upstreams that are stored but not live.
func (a *admin) failedDials(ctx context.Context, listed []connection) (failed []server) {
	if a.stored = nil; time.Now().Before(a.closedUntil) {
		return nil
	}
	stored, err := a.upstreams(ctx, "/connection-instances/effective")
	if err != nil {
		stored, err = a.upstreams(ctx, "/connection-instances")
	}
	var live map[string]json.RawMessage
	if err == nil {
		live, err = a.upstreams(ctx, "/connections")
	}
	if err != nil {
		if status := statusOf(err); status/100 == 4 || errors.Is(err, errMisconfigured) {
			a.closedUntil = time.Now().Add(askAgainAfter)
		}
		return nil
	}
	a.stored = stored
	for name, config := range stored {
		// One that is live and not listed is withheld from our persona.
		_, isLive := live[name]
		if isLive || slices.ContainsFunc(listed, func(c connection) bool { return c.Kind == gatewayKind && c.Name == name }) {
			delete(a.dials, name)
			continue
		}
		failed = append(failed, a.failedDial(ctx, name, config))
	}
	return failed
}

func (a *admin) failedDial(ctx context.Context, name string, config json.RawMessage) server {
	if time.Since(a.dials[name].at) > askAgainAfter {
		cause, _ := a.test(ctx, name, config) // without a cause, the drift is all that is known
		a.dials[name] = dial{time.Now(), cause}
	}
	event := schema.Event{Server: name, Kind: schema.KindFailure, Transport: "http", Message: a.dials[name].cause}
	if event.Message == "" {
		event.Code, event.Message = "MCPX_CONFIG_DRIFT", "the connection is stored, but the proxy has no live session for it"
	}
	event.Connection = &schema.ConnectionDetail{Name: name, Health: &schema.ConnectionHealth{LastError: event.Message}}
	return server{event: event, group: gatewayKind}
}

func (a *admin) deleted(name string) bool {
	_, stored := a.stored[name]
	return a.stored != nil && !stored
}

func gateway(name, action string) string { return "/gateway/connections/" + segment(name) + action }

// test has the platform list an upstream's tools, and returns why that failed.
func (a *admin) test(ctx context.Context, name string, config json.RawMessage) (cause string, err error) {
	body, err := json.Marshal(map[string]any{"config": config})
	if err != nil {
		return "", err
	}
	var reply struct {
		Healthy bool
		Error   string
	}
	err = a.api.post(ctx, gateway(name, "/test"), body, &reply)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusBadGateway {
		return cmp.Or(refused.text, refused.Error()), nil
	}
	if err != nil || reply.Healthy {
		return "", err
	}
	return cmp.Or(reply.Error, "OAuth authorization required: nobody has signed in"), nil
}

// remedies never delete and add again, which would erase the stored OAuth token.
func (c *connections) remedies() map[string]remedy {
	a := c.admin
	return map[string]remedy{
		keyRestart: {a.preview("Have the proxy drop its session with %q and dial anew from the stored config. If that fails, the connection leaves its live list."), a.refresh},
		keyLogin:   {a.preview("Have the proxy refresh the OAuth token of %q, or else start a new sign-in."), a.login},
	}
}

func (a *admin) preview(format string) func(context.Context, server) (string, error) {
	return func(ctx context.Context, s server) (string, error) {
		if s.group != gatewayKind {
			return "", blocked("the proxy can dial anew only its connections of kind mcp; repair this one in its config")
		}
		if _, err := a.upstreams(ctx, "/connections"); err != nil {
			return "", blocked(fmt.Sprintf("this needs the admin API of mcp-data-platform, and a key with the admin role for the bridge (%v)", err))
		}
		return fmt.Sprintf(format, s.event.Server), nil
	}
}

// refresh ends with a test: the platform's health is passive, and its refresh
// of an OAuth connection reports success even if the dial failed.
func (a *admin) refresh(ctx context.Context, s server) error {
	err := a.api.post(ctx, gateway(s.event.Server, "/refresh"), nil, nil)
	if status := statusOf(err); status == http.StatusNotFound || status == http.StatusConflict {
		return blocked(fmt.Sprintf("it cannot refresh a connection of its config file; restart the proxy (%v)", err))
	} else if err != nil {
		return err
	}
	// A test that cannot be run leaves the verdict to the list.
	if cause, _ := a.test(ctx, s.event.Server, nil); cause != "" {
		return errors.New(cause)
	}
	return nil
}

func (a *admin) login(ctx context.Context, s server) error {
	if a.api.post(ctx, gateway(s.event.Server, "/reacquire-oauth"), nil, nil) == nil {
		// An error stays in the connection's health until it is dialled anew.
		if a.refresh(ctx, s) == nil {
			return nil
		}
	}
	var reply struct {
		URL string `json:"authorization_url"`
	}
	err := a.api.post(ctx, "/connections/"+gatewayKind+"/"+segment(s.event.Server)+"/oauth-start", []byte("{}"), &reply)
	return cmp.Or(err, error(signIn{reply.URL}))
}
