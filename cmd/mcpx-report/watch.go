package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/render"
)

const watchEvery = time.Second

// watch prints a report again whenever it reads differently: in place on a
// terminal, and one after another anywhere else. Once it has worked, it sits out
// errors, since a service may restart.
func watch(req request, printReport func(request) error) error {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	var shown, noted string
	for first := true; ; first = false {
		results, notes, attempt := newPage(&req), new(strings.Builder), req
		attempt.out, attempt.notes = results, notes
		err := printReport(attempt)
		switch {
		case req.ctx.Err() != nil:
			return nil
		case err != nil && first:
			return err
		case err != nil:
			attempt.note("%v; trying again", err)
		}
		if first || results.String() != shown || notes.String() != noted {
			shown, noted = results.String(), notes.String()
			if err := showFrame(req, results.screen, shown, noted); err != nil {
				return err
			}
		}
		select {
		case <-tick.C:
		case <-req.ctx.Done():
			return nil
		}
	}
}

func showFrame(req request, screen render.Screen, results, notes string) error {
	if !screen.IsTerminal() {
		_, _ = io.WriteString(req.notes, notes)
		_, err := io.WriteString(req.out, results+wordIf(req.format == render.Table && results != "", "\n"))
		return err
	}
	lines := slices.Collect(strings.Lines(results + notes))
	if room := screen.Height - 1; room > 1 && len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("… %d more lines\n", len(lines)-room+1))
	}
	const home, clearScreen = "\x1b[H", "\x1b[2J"
	_, err := io.WriteString(req.out, home+clearScreen+strings.Join(lines, ""))
	return err
}
