package complete_test

import (
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func TestBothCommandsOfferWhatIsOnRecord(t *testing.T) {
	home := testrig.NewHome(t)
	home.Pipe(`{"proxy":"edge-1","server":"github"}
{"proxy":"edge-2","server":"github"}
{"proxy":"edge-2","server":"notes"}
{"proxy":"edge-2","server":"g$(date)"}`, "emit").Want(0)
	for line, want := range map[string]string{
		"mcpx mute g":                           "github\n",
		"mcpx fix n":                            "notes\n",
		"mcpx fix notes --proxy e":              "edge-1\nedge-2\n",
		"mcpx explain mcpx_http_401":            "MCPX_HTTP_401\n",
		"mcpx watch --code MCPX_HTTP_401":       "MCPX_HTTP_401\n",
		"mcpx-report show g":                    "github\n",
		"mcpx-report events --server n":         "notes\n",
		"mcpx-report codes --code MCPX_HTTP_5X": "MCPX_HTTP_5XX\n",
	} {
		words, run := strings.Fields(line), home.Run
		if words[0] == "mcpx-report" {
			run = home.Report
		}
		words[0] = "__completeNoDesc"
		if got := run(words...).Want(0).Stdout; got != want+":4\n" {
			t.Errorf("%s: %q, want %q", line, got, want)
		}
	}
}
