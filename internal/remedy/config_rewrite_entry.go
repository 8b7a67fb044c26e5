package remedy

import (
	"context"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { declare(Remedy{Key: "config_rewrite_entry", Plan: rewriteEntry}) }

func rewriteEntry(_ context.Context, c Case) (Plan, error) {
	return c.mend("rewrite it in the dialect of "+clientconfig.Title(c.File.Client), "MCPX_CONFIG_INVALID_ENTRY")
}

// mend plans the sure corrections of the findings that have code.
func (c Case) mend(summary string, code schema.Code) (Plan, error) {
	edited, mended, err := c.File.Mend(c.Content, c.Entry, code)
	switch {
	case err != nil:
		return Plan{}, needsYou("correct this by hand: %v", err)
	case len(mended) == 0:
		return Plan{}, needsYou("correct this by hand, as mcpx knows no sure correction: %s", c.Fault.Message)
	}
	return c.Rewrite(summary+" ("+strings.Join(mended, "; ")+")", edited)
}
