package api

import (
	_ "embed"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/metrics"
	"github.com/mcpx-diag/mcpx/internal/web"
)

//go:embed openapi.yaml
var openAPI []byte

// route is one method on one path. openapi.yaml describes each.
type route struct {
	method, path string
	access       *access
	// parameters are those that its query may have.
	parameters []string
	handle     func(*call) error
}

// access says who may use a route. A nil one asks for no token.
type access struct {
	allows func(auth.Identity) bool
	needs  string
}

var (
	readers    = &access{auth.Identity.MayRead, "reader or operator"}
	operators  = &access{auth.Identity.MayFix, "operator"}
	publishers = &access{auth.Identity.MayPublish, "proxy"}
)

func (s *Server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	filtered := slices.Concat(filterParameters, pageParameters)
	return []route{
		{get, "/healthz", nil, nil, alive},
		{get, "/readyz", nil, nil, s.ready},
		{get, "/metrics", readers, nil, plain(metrics.Handler(s.Reader, s.Pipeline.Health).ServeHTTP)},
		{get, "/", readers, nil, plain(web.Page)},
		{get, "/assets/{name}", readers, nil, plain(web.Asset)},

		{post, "/api/v1/events", publishers, []string{"proxy"}, s.ingest},
		{post, "/api/v1/diagnostics/fix", operators, nil, s.fix},
		{post, "/api/v1/mutes", operators, nil, s.mute},
		{get, "/api/v1/stream", readers, streamParameters, s.stream},

		{get, "/api/v1/servers", readers, filtered, list(statePage, s.Reader.Servers)},
		{get, "/api/v1/connections", readers, filtered, list(statePage, s.connections)},
		{get, "/api/v1/reliability", readers, filtered, list(historyPage, s.Reader.Reliability)},
		{get, "/api/v1/outages", readers, slices.Concat(filtered, []string{"members"}), s.outages},
		{get, "/api/v1/codes", readers, filtered, list(statePage, s.Reader.Codes)},
		{get, "/api/v1/fixers", readers, filtered, list(statePage, s.Reader.FixerRates)},
		{get, "/api/v1/proxies", readers, pageParameters, list(statePage, s.proxies)},
		{get, "/api/v1/events", readers, filtered, list(historyPage, s.Reader.Events)},
		{get, "/api/v1/incidents", readers, filtered, list(historyPage, s.Reader.Incidents)},
		{get, "/api/v1/fixes", readers, slices.Concat(filtered, []string{"id"}), list(historyPage, s.Reader.Fixes)},
		{get, "/api/v1/rejected", readers, filtered, list(historyPage, s.Reader.Rejected)},
		{get, "/api/v1/shapes", readers, filtered, list(historyPage, s.Reader.UnknownShapes)},
		{get, "/api/v1/trend", readers, slices.Concat(filterParameters, []string{"step"}), s.trend},
		{get, "/api/v1/totals", readers, nil, one(s.Reader.Totals)},
		{get, "/api/v1/status", readers, nil, s.status},
		{get, "/api/v1/catalog", readers, nil, catalog},
		{get, "/api/v1/openapi.yaml", readers, nil, describe},

		{get, "/api/v1/session", readers, nil, session},
		{post, "/api/v1/session", readers, nil, s.signIn},
		{http.MethodDelete, "/api/v1/session", readers, nil, s.signOut},
	}
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, route := range s.routes() {
		pattern := route.path
		if pattern == "/" {
			pattern = "/{$}"
		}
		mux.Handle(route.method+" "+pattern, s.handler(route))
		methods[pattern] = append(methods[pattern], route.method)
	}
	// Without a token, these too say only that one is needed.
	anyToken := &access{allows: func(auth.Identity) bool { return true }}
	for pattern, allowed := range methods {
		mux.Handle(pattern, s.handler(route{access: anyToken, handle: func(c *call) error {
			c.w.Header().Set("Allow", strings.Join(allowed, ", "))
			return refuse(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, " or "))
		}}))
	}
	mux.Handle("/", s.handler(route{access: anyToken, handle: func(*call) error {
		return refuse(http.StatusNotFound, "there is no such route; /api/v1/openapi.yaml lists them")
	}}))
	return mux
}

func (s *Server) handler(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, w: w, writeTimeout: s.limits.write}
		err := s.admit(c, route)
		if err == nil {
			err = route.handle(c)
		}
		if err != nil {
			s.answerError(c, err)
		}
	}
}

func (s *Server) admit(c *call, route route) error {
	if route.path == "/" {
		return s.admitToPage(c)
	}
	if err := s.authorize(c, route.access); err != nil {
		return err
	}
	if !strings.HasPrefix(route.path, "/api/") {
		return nil
	}
	return c.parseQuery(route.parameters)
}

func plain(handler http.HandlerFunc) func(*call) error {
	return func(c *call) error {
		handler(c.w, c.Request)
		return nil
	}
}

func describe(c *call) error {
	c.w.Header().Set("Content-Type", "application/yaml")
	_, _ = c.w.Write(openAPI) // the client has gone
	return nil
}
