package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// fixRequest is mcpproxy's, with Proxy, Plan and UndoOf added.
type fixRequest struct {
	Proxy    string      `json:"proxy"`
	Server   string      `json:"server"`
	Code     schema.Code `json:"code"`
	FixerKey string      `json:"fixer_key"`
	Mode     string      `json:"mode"`
	Plan     string      `json:"plan"`
	UndoOf   string      `json:"undo_of"`
}

// fix answers 200 whenever the request came to an end, whatever its outcome.
func (s *Server) fix(c *call) error {
	var request fixRequest
	if err := c.decode(&request); err != nil {
		return err
	}
	if request.Mode != "" && request.Mode != fixer.ModeDryRun && request.Mode != fixer.ModeExecute {
		return badRequest("mode takes %s or %s, not %.40q", fixer.ModeDryRun, fixer.ModeExecute, request.Mode)
	}
	if request.Plan != "" && schema.CheckName(request.Plan) != nil {
		return badRequest("plan takes the hash that a dry run returned")
	}
	resolve := s.resolveFix
	if request.UndoOf != "" {
		resolve = s.resolveUndo
	}
	asked, err := resolve(c.Context(), request)
	if err != nil {
		return err
	}
	asked.Asker, asked.Mode, asked.Plan = c.who.Name, cmp.Or(request.Mode, fixer.ModeDryRun), request.Plan

	ctx, cancel := s.untilStop(c)
	defer cancel()
	ended, err := fixbus.Ask(ctx, s.Bus, asked)
	if err != nil {
		return unavailable("the fix has no answer (%v); 'mcpx-report fixes' shows whether it ran", err)
	}
	if wait := fixbus.RetryAfter(ended); wait > 0 {
		return &refusal{http.StatusTooManyRequests, ended.FailureMsg, wait}
	}
	if ended.Outcome == fixer.OutcomeBlocked && asked.FixerKey == mcpproxyOnly[asked.Code] {
		ended.FailureMsg = strings.TrimSuffix(ended.FailureMsg, ".") + ". " + remedy.ManualStep(asked.Code, nil)
	}
	if asked.Mode == fixer.ModeExecute {
		s.settle(ctx)
	}
	return c.answer(http.StatusOK, envelope{Success: true, Data: ended})
}

func (s *Server) resolveFix(ctx context.Context, request fixRequest) (asked bus.FixAsked, err error) {
	switch {
	case request.Server == "" || request.Code == "" || request.FixerKey == "":
		return asked, badRequest("server, code and fixer_key are required; /api/v1/servers has them in each server's code and fix_steps")
	case !schema.Has(request.Code):
		return asked, badRequest("there is no code %.80q; /api/v1/catalog lists them", request.Code)
	}
	server, err := s.findServer(ctx, request.Proxy, request.Server)
	switch keys := offeredKeys(request.Code, server); {
	case len(keys) == 0:
		return asked, badRequest("%s has no fixer; its fix_steps in /api/v1/catalog say what a person can do", request.Code)
	case !slices.Contains(keys, request.FixerKey):
		return asked, badRequest("%.80q is no fixer for %s, whose fixers are %q", request.FixerKey, request.Code, keys)
	}
	return bus.FixAsked{Proxy: server.Proxy, Server: server.Server, Code: request.Code, FixerKey: request.FixerKey}, err
}

// mcpproxyOnly holds the buttons that mcpproxy's catalog has and ours lacks, since
// no built-in fixer helps there. A bridge or a proxy's own host may still serve them.
var mcpproxyOnly = map[schema.Code]string{
	schema.HTTPUnauth:         "oauth_reauth",
	schema.DockerSnapAppArmor: "server_disable_scanner",
}

// offeredKeys are the catalogs' fixers for a code, and those that the server's own verdict adds.
func offeredKeys(code schema.Code, server view.Server) []string {
	keys := fixer.KeysFor(code)
	if key := mcpproxyOnly[code]; key != "" {
		keys = append(keys, key)
	}
	for _, step := range server.FixSteps {
		if server.Code == code && step.Type == schema.FixStepButton && !slices.Contains(keys, step.FixerKey) {
			keys = append(keys, step.FixerKey)
		}
	}
	return keys
}

func (s *Server) resolveUndo(ctx context.Context, request fixRequest) (asked bus.FixAsked, err error) {
	fixes, err := s.Reader.Fixes(ctx, view.Filter{ID: request.UndoOf, Proxy: request.Proxy, Server: request.Server, Limit: 2})
	switch {
	case err != nil:
		return asked, err
	case len(fixes) == 0:
		return asked, refuse(http.StatusNotFound, "there is no fix %.80q; /api/v1/fixes lists them", request.UndoOf)
	case len(fixes) > 1:
		return asked, refuse(http.StatusConflict, "several fixes have the id %.80q; add proxy and server", request.UndoOf)
	}
	fix := fixes[0]
	return bus.FixAsked{Proxy: fix.Proxy, Server: fix.Server, FixerKey: fix.FixerKey, UndoOf: fix.ID}, nil
}

func (s *Server) findServer(ctx context.Context, proxy, name string) (none view.Server, err error) {
	servers, err := view.Namesakes(ctx, s.Reader, proxy, name)
	if err == nil && len(servers) == 0 {
		s.settle(ctx) // its first event may have been posted a moment ago
		servers, err = view.Namesakes(ctx, s.Reader, proxy, name)
	}
	switch {
	case err != nil:
		return none, err
	case len(servers) == 0:
		return none, refuse(http.StatusNotFound, "no server matches %.80q; /api/v1/servers lists them with their proxies", name)
	case len(servers) > 1:
		return none, refuse(http.StatusConflict, "several proxies have a server %q; add proxy, as one of %s", name, view.ProxiesOf(servers))
	}
	return servers[0], nil
}
