package remedy

import (
	"context"

	"github.com/mcpx-diag/mcpx/schema"
)

func init() { declare(Remedy{Key: "config_migrate_deprecated", Plan: migrateDeprecated}) }

func migrateDeprecated(_ context.Context, c Case) (Plan, error) {
	return c.mend("migrate the deprecated fields", schema.ConfigDeprecatedField)
}
