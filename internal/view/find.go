package view

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// FindServer returns the one server that a person means by name. The proxy may
// be empty. A removed server counts only if no other has the name.
func FindServer(ctx context.Context, r Reader, proxy, name string) (Server, error) {
	if err := schema.CheckName(name); err != nil {
		return Server{}, fmt.Errorf("the server's name: %w", err)
	}
	servers, err := r.Servers(ctx, Filter{Proxy: proxy, Server: name})
	if err != nil {
		return Server{}, err
	}
	var proxies []string
	for _, s := range servers { // the removed ones come last
		if s.Status != schema.StatusRemoved || servers[0].Status == schema.StatusRemoved {
			proxies = append(proxies, strconv.Quote(s.Proxy))
		}
	}
	switch {
	case len(proxies) == 1:
		return servers[0], nil
	case len(proxies) > 1:
		return Server{}, fmt.Errorf("several proxies have a server named %q; pick one with --proxy: %s", name, strings.Join(proxies, ", "))
	}
	return Server{}, UnknownServer(ctx, r, proxy, name)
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
