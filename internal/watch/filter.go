package watch

import (
	"path"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// Filter picks events by globs. An empty one matches all.
type Filter struct{ Code, Proxy, Server string }

func (f Filter) matchesCode(code schema.Code) bool {
	return view.Filter{Code: f.Code}.MatchesCode(code)
}

func (f Filter) matchesNames(proxy, server string) bool {
	return matches(f.Proxy, proxy) && matches(f.Server, server)
}

// matches takes a name for itself, whatever it holds, and lets * cross a slash.
func matches(glob, name string) bool {
	if glob == "" || glob == name {
		return true
	}
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}
