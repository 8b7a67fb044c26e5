package remedy

import (
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

// moveToAnswer plans to point the entry at the place where the probe's own
// handshake worked. Otherwise is the step for when it found none.
func (c Case) moveToAnswer(otherwise string) (Plan, error) {
	answer, launch := c.Probe.Hints.Answers, c.Entry.Launch()
	if answer == nil {
		return Plan{}, needsYou("%s, in %s", otherwise, c.File.Path)
	}
	from, errFrom := url.Parse(launch.URL)
	to, errTo := url.Parse(answer.URL)
	// The entry's headers go wherever its URL points.
	if errFrom != nil || errTo != nil || !sameHost(from, to) || from.Scheme == "https" && to.Scheme != "https" {
		return Plan{}, needsYou("the server answers on another host, or without TLS; if you trust that, write its URL in %s", c.File.Path)
	}
	var summary []string
	var changes []clientconfig.Change
	if answer.URL != launch.URL {
		written, ok := c.rewriteURL(from, to)
		if !ok {
			return Plan{}, needsYou("the URL in %s comes from a variable; change that so that its path is %s on %s://%s", c.File.Path, to.Path, to.Scheme, to.Host)
		}
		// The summary is logged, and a query may hold a key.
		shown, _, _ := strings.Cut(written, "?")
		summary, changes = append(summary, "the URL "+shown), append(changes, clientconfig.SetURL(written))
	}
	if answer.Transport != launch.Transport {
		if _, err := c.Entry.Edit(c.Content, clientconfig.SetTransport(answer.Transport)); errors.Is(err, clientconfig.ErrUnsupported) {
			return Plan{}, needsYou("the server answers only over %s, which %s cannot speak; update the server, or start it through a bridge: npx -y mcp-remote %s",
				answer.Transport, clientconfig.Title(c.Entry.Client), answer)
		}
		summary, changes = append(summary, "the transport "+answer.Transport), append(changes, clientconfig.SetTransport(answer.Transport))
	}
	return c.Edit("use "+strings.Join(summary, " and ")+", where the server answers", changes...)
}

// rewriteURL changes the URL as it is written, so that the value of a variable never lands in the file.
func (c Case) rewriteURL(from, to *url.URL) (string, bool) {
	if c.Entry.URL == c.Entry.Launch().URL {
		return to.String(), true
	}
	base, query, hasQuery := strings.Cut(c.Entry.URL, "?")
	base = strings.Replace(base, from.Scheme+"://", to.Scheme+"://", 1)
	base = strings.Replace(base, "://"+from.Hostname(), "://"+strings.TrimSuffix(to.Host, ":"+to.Port()), 1)
	oldPath, newPath := from.EscapedPath(), to.EscapedPath()
	for oldPath != "" && newPath != "" && oldPath[0] == newPath[0] {
		oldPath, newPath = oldPath[1:], newPath[1:]
	}
	written := strings.TrimSuffix(base, oldPath) + newPath
	if hasQuery {
		written += "?" + query
	}
	return written, c.Entry.Expand(written) == to.String()
}

func sameHost(a, b *url.URL) bool {
	loopback := func(u *url.URL) bool {
		ip := net.ParseIP(u.Hostname())
		return strings.EqualFold(u.Hostname(), "localhost") || ip.IsLoopback() || ip.IsUnspecified()
	}
	return strings.EqualFold(a.Hostname(), b.Hostname()) || loopback(a) && loopback(b)
}
