package main

import (
	"bytes"
	"io"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpx-diag/mcpx/internal/render"
)

// page gathers text for a screen, and writes it in one piece.
type page struct {
	bytes.Buffer
	out    io.Writer
	screen render.Screen
	err    error
}

func newPage(r *request) *page { return &page{out: r.out, screen: render.ScreenOf(r.out)} }

// Screen makes a table that is drawn on the page fit where the page goes.
func (p *page) Screen() render.Screen { return p.screen }

func (p *page) heading(text string) { p.WriteString("\n" + p.screen.Paint(render.Bold, text) + "\n") }

// paragraph wraps text, if there is any, under its lead.
func (p *page) paragraph(lead, text string) {
	if text == "" {
		return
	}
	indent, columns := len([]rune(lead)), 0
	if p.screen.IsTerminal() {
		columns = max(p.screen.Width-indent, 20)
	}
	for _, line := range render.Wrap(render.Line(text), columns) {
		p.WriteString(lead + line + "\n")
		lead = strings.Repeat(" ", indent)
	}
}

func (p *page) table(rows render.Rows) {
	if err := render.WriteTable(p, rows); err != nil {
		p.err = err
	}
}

func (p *page) flush() error {
	if p.err != nil {
		return p.err
	}
	_, err := p.WriteTo(p.out)
	return err
}

// quote makes a name one word of a command that people paste.
func quote(name string) string {
	quoted, err := syntax.Quote(name, syntax.LangBash)
	if err != nil {
		return "NAME"
	}
	return quoted
}
