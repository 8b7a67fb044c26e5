//go:build unix

package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/settings"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.WriteFile(home.Data.Config(), `stages = ["classifier"]`, 0o600)
	wantStages := func(want []string, args ...string) {
		t.Helper()
		running := home.Serve(args...)
		if running.Stop().Want(0); !slices.Equal(running.Stages, want) {
			t.Errorf("it runs %v, want %v", running.Stages, want)
		}
	}
	wantStages([]string{"classifier"})
	home.Env = append(home.Env, "MCPX_STAGES=classifier, projector")
	wantStages([]string{"classifier", "projector"})
	wantStages([]string{"api"}, "--stages", "api")
}

func TestBadSettingsAreRefusedWithTheirPlace(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.Env = append(home.Env, "MCPX_CONFIG=my.toml")
	wantSaid(t, home.Run("serve").Want(2), "my.toml")
	for line, words := range map[string]string{
		`sync = "often"`:     "interval or always",
		`stages = ["apis"]`:  `no stage "apis"`,
		`tls_cert = "c.pem"`: "go together",
		`replicas = 3`:       "needs a cluster",
		`http = "8722"`:      "host:port",
		// An address for documentation, which no machine has.
		`http = "192.0.2.1:0"`:                     "--allow-plaintext",
		"nats = '192.0.2.1:0'\nstages = ['fixer']": "--allow-plaintext",
	} {
		home.WriteFile("my.toml", "version = 1\n"+line, 0o600)
		refused := home.Run("serve").Want(2)
		wantSaid(t, refused, words)
		wantSaid(t, refused, "my.toml:2")
	}
}

func TestTheManualNamesEverySetting(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testrig.Root(), "docs", "configuration.md"))
	testrig.Must(t, err)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(service.Config).Flags(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		if !strings.Contains(string(page), "`"+settings.Key(flag.Name)+"`") {
			t.Errorf("docs/configuration.md lacks %s", settings.Key(flag.Name))
		}
	})
}

func TestTheShellCompletesValues(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	createToken(home, "grafana", "reader")
	for typed, offered := range map[string]string{
		"token revoke": "grafana", "token create x --role": "operator", "serve --stages": "notifier", "serve --sync": "always", "status -o": "csv",
	} {
		if got := home.Run(append(strings.Fields("__complete "+typed), "")...).Want(0).Stdout; !strings.Contains(got, offered) {
			t.Errorf("%s offers %q", typed, got)
		}
	}
}
