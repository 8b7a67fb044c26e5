package view

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// Namesakes lists the servers that a name can mean. The proxy may be empty.
// A removed server counts only if no other has the name.
func Namesakes(ctx context.Context, r Reader, proxy, name string) ([]Server, error) {
	servers, err := r.Servers(ctx, Filter{Proxy: proxy, Server: name})
	if removed := slices.IndexFunc(servers, func(s Server) bool { return s.Status == schema.StatusRemoved }); removed > 0 {
		servers = servers[:removed] // they come last
	}
	return servers, err
}

// ProxiesOf lists the first few of the servers' proxies, for an error that asks to pick one.
func ProxiesOf(servers []Server) string {
	const named = 10
	var proxies []string
	for _, s := range servers[:min(len(servers), named)] {
		proxies = append(proxies, strconv.Quote(s.Proxy))
	}
	if len(servers) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(proxies, ", "), len(servers)-named)
	}
	return strings.Join(proxies, ", ")
}

// FindServer returns the one server that a person means by name on a command line.
func FindServer(ctx context.Context, r Reader, proxy, name string) (Server, error) {
	if err := schema.CheckName(name); err != nil {
		return Server{}, fmt.Errorf("the server's name: %w", err)
	}
	switch servers, err := Namesakes(ctx, r, proxy, name); {
	case err != nil:
		return Server{}, err
	case len(servers) == 0:
		return Server{}, UnknownServer(ctx, r, proxy, name)
	case len(servers) > 1:
		return Server{}, fmt.Errorf("several proxies have a server named %q; pick one with --proxy: %s", name, ProxiesOf(servers))
	default:
		return servers[0], nil
	}
}

// UnknownServer is the error for a name that is not on record. It offers a longer one that is.
func UnknownServer(ctx context.Context, r Reader, proxy, name string) error {
	problem := fmt.Sprintf("no server named %q is on record", name)
	if proxy != "" {
		problem += fmt.Sprintf(" for the proxy %q", proxy)
	}
	similar, _ := r.Servers(ctx, Filter{Search: name, Limit: 50})
	for _, s := range similar {
		if s.Server != name && strings.Contains(strings.ToLower(s.Server), strings.ToLower(name)) {
			return fmt.Errorf("%s; did you mean %q?", problem, s.Server)
		}
	}
	return fmt.Errorf("%s; 'mcpx doctor' checks this machine's, and 'mcpx-report' lists them", problem)
}
