package watch

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// Filter picks events by globs. An empty one matches all.
type Filter struct{ Code, Proxy, Server string }

// Checked completes the code as `mcpx explain` does, and refuses one that could never match.
func (f Filter) Checked() (Filter, error) {
	if f.Code == "" {
		return f, nil
	}
	if !strings.ContainsAny(f.Code, "*?[") {
		entry, err := explain.Find(f.Code)
		f.Code = string(entry.Code)
		return f, err
	}
	typed := f.Code
	for _, f.Code = range []string{typed, "MCPX_" + typed} {
		if slices.ContainsFunc(schema.All(), func(entry schema.CatalogEntry) bool { return f.matchesCode(entry.Code) }) {
			return f, nil
		}
	}
	return f, fmt.Errorf("no code matches %q; 'mcpx doctor list-codes' lists them all", typed)
}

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
