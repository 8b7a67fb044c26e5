package api

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard stands before every route. It keeps other sites' pages out, also those
// whose name has been pointed at this address.
func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	var err error
	if !s.ownHost(r) {
		err = refuse(http.StatusForbidden, "this service does not answer to that host name; if it should, add the name to --allowed-hosts")
	} else if origin := r.Header.Get("Origin"); origin != "" && !s.ownOrigin(origin, r) {
		err = refuse(http.StatusForbidden, "pages of another origin may not call this service")
	}
	if err != nil {
		s.answerError(&call{Request: r, w: w, writeTimeout: s.limits.write}, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *Server) ownHost(r *http.Request) bool {
	name := hostName(r.Host)
	if name == "localhost" {
		return true
	}
	if address, err := netip.ParseAddr(name); err == nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if address.IsLoopback() || local.AddrPort().Addr().Unmap().WithZone("") == address.Unmap().WithZone("") {
			return true
		}
	}
	return slices.ContainsFunc(s.AllowedHosts, func(allowed string) bool { return hostName(allowed) == name })
}

// ownOrigin compares ports too: another port of this host is another program.
// Behind a reverse proxy, the page's host may be an allowed one and not the request's.
func (s *Server) ownOrigin(origin string, r *http.Request) bool {
	page, err := url.Parse(origin)
	if err != nil || page.Host == "" || page.Scheme != "https" && (page.Scheme != "http" || r.TLS != nil) {
		return false
	}
	isPage := func(host string) bool { return strings.EqualFold(host, page.Host) }
	return isPage(r.Host) || slices.ContainsFunc(s.AllowedHosts, isPage)
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

// CheckHosts refuses what would never match as one of Config.AllowedHosts.
func CheckHosts(hosts []string) error {
	for _, host := range hosts {
		if hostName(host) == "" || strings.ContainsAny(host, "/*@ ") {
			return fmt.Errorf("--allowed-hosts takes exact names, such as mcpx.example.com or mcpx.example.com:8443, not %q", host)
		}
	}
	return nil
}
