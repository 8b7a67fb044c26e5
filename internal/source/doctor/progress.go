package doctor

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/render"
)

// progress is the line on a terminal that names the servers still awaited.
type progress struct {
	out     io.Writer
	awaited []clientconfig.Entry
	shown   bool
}

// Expect shows on status, if that is a terminal, which of the entries have not been printed yet.
func (p *Printer) Expect(entries []clientconfig.Entry, status io.Writer) {
	p.progress.hide()
	p.progress = progress{out: status, awaited: slices.Clone(entries)}
	p.progress.show()
}

func (p *progress) arrived(server Server) {
	p.awaited = slices.DeleteFunc(p.awaited, func(e clientconfig.Entry) bool { return e.Proxy == server.Proxy && e.Name == server.Server })
}

func (p *progress) show() {
	if len(p.awaited) == 0 {
		return
	}
	screen := render.ScreenOf(p.out)
	if p.shown = screen.IsTerminal(); !p.shown {
		return
	}
	var names []string
	for _, entry := range p.awaited {
		names = append(names, entry.Name)
	}
	line := fmt.Sprintf("Checking %s: %s", plural(len(names), "server"), render.Line(strings.Join(names, ", ")))
	fmt.Fprint(p.out, screen.Paint(render.Dim, render.Truncate(line, max(screen.Width-1, 1))))
}

func (p *progress) hide() {
	if p.shown {
		fmt.Fprint(p.out, "\r"+strings.Repeat(" ", max(render.ScreenOf(p.out).Width-1, 0))+"\r")
		p.shown = false
	}
}
