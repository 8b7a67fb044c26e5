package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/repair"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
	"github.com/mcpx-diag/mcpx/internal/view"
)

const yesUsage = "write this machine's paths into files that git tracks, without asking"

// heal is the repairing half of 'mcpx doctor --heal'.
func heal(cmd *cobra.Command, dir datadir.Dir, servers []view.Name, timeout time.Duration, yes bool) (repairs []doctor.Repair, err error) {
	err = withRepairer(cmd, dir, timeout, yes, func(ctx context.Context, r *repair.Repairer) error {
		repairs, err = r.Heal(ctx, servers)
		return err
	})
	return repairs, err
}

// recoverFixes puts right what a crash in the middle of a fix has left. It never stops the command.
func recoverFixes(cmd *cobra.Command, dir datadir.Dir) {
	recovered, err := remedy.Recover(cmd.Context(), dir)
	for _, record := range recovered {
		fmt.Fprintln(cmd.ErrOrStderr(), render.Line("mcpx: rolled back an interrupted fix of "+record.Server+": "+record.Summary))
	}
	if len(recovered) > 0 { // opening the pipeline logs their end
		err = errors.Join(err, withRepairer(cmd, dir, 0, false, func(context.Context, *repair.Repairer) error { return nil }))
	}
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "mcpx:", render.Text(err.Error()))
	}
}

// confirmer asks one question at a time. Without a terminal, the answer is no.
func confirmer(cmd *cobra.Command, yes bool) func(question string) bool {
	if yes || !term.IsTerminal(int(os.Stdin.Fd())) || !render.ScreenOf(cmd.ErrOrStderr()).IsTerminal() {
		return func(string) bool { return yes }
	}
	var asking sync.Mutex
	answers := bufio.NewReader(os.Stdin)
	return func(question string) bool {
		asking.Lock()
		defer asking.Unlock()
		if cmd.Context().Err() != nil {
			return false
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%s.\nGo ahead? [y/N] ", render.Line(question))
		typed := make(chan string, 1)
		go func() {
			line, _ := answers.ReadString('\n')
			typed <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case answer := <-typed:
			return answer == "y" || answer == "yes"
		case <-cmd.Context().Done():
			return false
		}
	}
}
