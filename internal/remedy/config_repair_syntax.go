package remedy

import (
	"context"
	"strings"
)

func init() { declare(Remedy{Key: "config_repair_syntax", Plan: repairSyntax}) }

func repairSyntax(_ context.Context, c Case) (Plan, error) {
	repaired, mended, err := c.File.RepairSyntax(c.Content)
	if err != nil {
		return Plan{}, needsYou("correct this by hand, as mcpx cannot be sure what was meant: %v", err)
	}
	return c.Rewrite("repair the file's syntax: "+strings.Join(mended, "; "), repaired)
}
