package clientconfig

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// ProxyName is the proxy of a client's servers: the user's, or with a project's folder that project's.
func ProxyName(env Env, client, project string) string {
	name := env.Machine + "/" + client
	if project != "" {
		name += "/" + projectName(env.Data, canonical(project))
	}
	return name
}

func (p place) proxy(env Env, c *client) string {
	name := ProxyName(env, c.id, p.project)
	if p.variant != "" {
		name += "@" + p.variant
	}
	return name
}

// projectName is the folder's own name for the first project that has it, and
// that name with a hash of the path for any other.
func projectName(dir datadir.Dir, folder string) string {
	trimmed := strings.TrimRight(folder, `/\`)
	plain := strings.ToValidUTF8(trimmed[strings.LastIndexAny(trimmed, `/\`)+1:], "?")
	if dir == "" && plain != "" {
		return plain
	}
	sum := sha256.Sum256([]byte(folder))
	id := fmt.Sprintf("%x", sum[:16])
	record := datadir.Record[map[string]string]{Path: dir.Private("projects.json"), Version: 1}
	if plain != "" && !strings.Contains(plain, "@") {
		owners, err := record.Load()
		if err == nil && owners[plain] == "" {
			owners, err = record.Update(func(owners *map[string]string) error {
				claimed := map[string]string{plain: id}
				maps.Copy(claimed, *owners)
				*owners = claimed
				return nil
			})
		}
		if err == nil && owners[plain] == id {
			return plain
		}
	}
	return plain + "~" + id[:6]
}
