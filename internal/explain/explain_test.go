package explain_test

import (
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestFindForgivesTheWayACodeIsTyped(t *testing.T) {
	for _, typed := range []string{"MCPX_HTTP_401", "mcpx_http_401", "http-401", " HTTP 401\n", "401"} {
		if entry, err := explain.Find(typed); err != nil || entry.Code != schema.HTTPUnauth {
			t.Errorf("%q: %s, %v", typed, entry.Code, err)
		}
	}
}

func TestFindSuggestsAndDoesNotGuess(t *testing.T) {
	for typed, want := range map[string]string{
		"MCPX_DOCKER_DEAMON_DOWN": "did you mean MCPX_DOCKER_DAEMON_DOWN?",
		"enoent":                  "did you mean MCPX_STDIO_SPAWN_ENOENT?",
		"oauth_refresh":           "MCPX_OAUTH_REFRESH_403 or MCPX_OAUTH_REFRESH_EXPIRED",
		"banana":                  "list-codes",
		"":                        "list-codes",
	} {
		if _, err := explain.Find(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", typed, err)
		}
	}
}
