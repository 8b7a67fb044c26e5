package doctor

import (
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/render"
)

type terminal struct {
	strings.Builder
	width int
}

func (t *terminal) Screen() render.Screen { return render.Screen{Width: t.width} }

func TestTheLayoutFollowsTheWidth(t *testing.T) {
	const wide = `
ok    倉庫       2 tools
FAIL  notes      The server cannot reach its backend at port 5432
                 | connection refused, and no attempt is left
info             It is muted
`
	for width, want := range map[int]string{0: wide, 120: wide, 44: `
ok    倉庫       2 tools
FAIL  notes
      The server cannot reach its backend at
      port 5432
      | connection refused, and no attempt
        is left
      info  It is muted
`} {
		out := &terminal{width: width}
		p := NewPrinter(out, clientconfig.Env{}, Survey{}, Advice{})
		p.Server(Server{Server: "倉庫", Checks: []Check{{Result: OK, Text: "2 tools"}}})
		p.Server(Server{Server: "notes", Checks: []Check{
			{Result: Fail, Text: "the server cannot reach its backend at port 5432.", Details: []string{quoted + "connection refused, and no attempt is left"}},
			{Result: Info, Text: "it is muted"},
		}})
		if got := "\n" + out.String(); got != want {
			t.Errorf("at width %d:%s\nwant:%s", width, got, want)
		}
	}
}
