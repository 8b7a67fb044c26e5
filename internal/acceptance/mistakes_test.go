package acceptance

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestAMistakeGetsOneLineWithTheWayOut(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	service := home.Serve()
	home.Pipe(`{"server":"github"}`, "emit").Want(0)
	taken, other := strings.TrimPrefix(service.HTTPURL, "http://"), t.TempDir()
	unwritable := filepath.Join(home.WriteFile("a-file", "", 0o600), "data") // also for root

	for name, mistake := range map[string]struct {
		args         []string
		cause, leads string
	}{
		"HTTP port in use":  {[]string{"serve", "--data", other, "--nats", "127.0.0.1:0", "--http", taken}, "in use", "--http"},
		"NATS port in use":  {[]string{"serve", "--data", other, "--http", "127.0.0.1:0", "--nats", taken}, "in use", "--nats"},
		"locked folder":     {[]string{"serve", "--nats", "127.0.0.1:0", "--http", "127.0.0.1:0"}, "already runs", "--data"},
		"unwritable folder": {[]string{"serve", "--data", unwritable}, unwritable, "--data"},
		"no folder to emit": {[]string{"emit", "--data", unwritable}, unwritable, "--data"},
		"unknown code":      {[]string{"explain", "MCPX_STDIO_SPAWN_ENOEN"}, "MCPX_STDIO_SPAWN_ENOEN", "MCPX_STDIO_SPAWN_ENOENT"},
		"unknown server":    {[]string{"fix", "gitlab"}, "gitlab", "mcpx"},
		"unknown flag":      {[]string{"emit", "--proxi", "a"}, "--proxi", "--help"},
		"unknown format":    {[]string{"status", "-o", "yaml"}, "yaml", "json"},
		"missing file":      {[]string{"emit", "nowhere.json"}, "nowhere.json", "no such file"},
	} {
		result := home.Run(mistake.args...)
		if said := result.Stderr; result.Status != 2 || result.Stdout != "" || strings.Count(said, "\n") != 1 ||
			!strings.Contains(said, mistake.cause) || !strings.Contains(said, mistake.leads) {
			t.Errorf("%s: exit status %d, stdout %q, stderr %q", name, result.Status, result.Stdout, said)
		}
	}
}
