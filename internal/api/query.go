package api

import (
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

var (
	filterParameters = []string{"proxy", "server", "code", "status", "search", "since"}
	pageParameters   = []string{"limit", "offset"}
)

// parseQuery refuses what it would have to ignore: a misspelt filter would pass for a match of all.
func (c *call) parseQuery(known []string) (err error) {
	if c.query, err = url.ParseQuery(c.URL.RawQuery); err != nil {
		return badRequest("cannot read the query: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		switch values := c.query[name]; {
		case len(known) == 0:
			return badRequest("there is no parameter %.40q; this route takes none", name)
		case !slices.Contains(known, name):
			return badRequest("there is no parameter %.40q; this route takes %s", name, strings.Join(known, ", "))
		case len(values) > 1:
			return badRequest("%s is given %d times, and takes one value", name, len(values))
		case values[0] != "" && schema.CheckName(values[0]) != nil:
			return badRequest("%s must be valid UTF-8 of at most %d bytes", name, schema.MaxNameBytes)
		}
	}
	return nil
}

// filter reads all but the paging.
func (c *call) filter() (f view.Filter, err error) {
	get := c.query.Get
	f = view.Filter{Proxy: get("proxy"), Server: get("server"), Code: get("code"), Search: get("search"), ID: get("id")}
	if _, err := path.Match(f.Code, ""); err != nil {
		return f, badRequest("code takes a code or a glob, such as MCPX_OAUTH_*")
	}
	// A code that the catalog lacks may be in a log that a later release wrote.
	if known, err := explain.Glob(f.Code); err == nil {
		f.Code = known
	}
	if f.Status, err = view.ParseStatus(get("status")); err != nil {
		return f, badRequest("status: %v", err)
	}
	if f.Since, err = view.ParseSince(get("since"), time.Now()); err != nil {
		return f, badRequest("since: %v", err)
	}
	return f, nil
}

func (c *call) count(name string, absent int) (int, error) {
	text := c.query.Get(name)
	if text == "" {
		return absent, nil
	}
	count, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, badRequest("%s takes a whole number from 0 to %d, not %.40q", name, math.MaxInt32, text)
	}
	return int(count), nil
}
