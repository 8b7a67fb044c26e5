package api

import "time"

// NewTight makes a Server with limits that a test can reach. A zero keeps the default.
func NewTight(config Config, connections, streams int, patience time.Duration) *Server {
	tight := defaultLimits
	if connections > 0 {
		tight.connections = connections
	}
	if streams > 0 {
		tight.streams = streams
	}
	if patience > 0 {
		tight.header, tight.body, tight.write = patience, patience, patience
	}
	return newServer(config, tight)
}

// Routes lists the parameters of each "METHOD /path".
func (s *Server) Routes() map[string][]string {
	routes := map[string][]string{}
	for _, route := range s.routes() {
		routes[route.method+" "+route.path] = route.parameters
	}
	return routes
}

// ConnectionRow is a row of /api/v1/connections.
type ConnectionRow = connection
