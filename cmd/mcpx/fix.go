package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/repair"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/view"
)

func init() { register(newFixCommand) }

type fixFlags struct {
	proxy, key, plan, undo, code string
	execute, dryRun, all, yes    bool
	timeout                      time.Duration
}

func newFixCommand(g *cli.Globals) *cobra.Command {
	var f fixFlags
	command := &cobra.Command{
		Use:   "fix {SERVER | --all | --undo ID}",
		Short: "Preview, carry out or undo a repair",
		Long: `Preview, carry out or undo a repair.

Without --execute nothing is changed. An execution is kept only if the server
then answers, or gets as far as another fault that has a name.`,
		Example: "  mcpx fix github\n  mcpx fix github --execute\n  mcpx fix --all --code 'MCPX_STDIO_*' --execute\n  mcpx fix --undo ID",
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, args []string) error {
			if err := f.check(args); err != nil {
				return err
			}
			results, err := f.run(cmd, dir, args)
			if err != nil {
				return err
			}
			if err := f.print(cmd.OutOrStdout(), g, results); err != nil {
				return err
			}
			if slices.ContainsFunc(results, func(ended bus.FixEnded) bool { return ended.Outcome != fixer.OutcomeSuccess }) {
				return cli.ErrFound
			}
			return nil
		}),
	}
	flags := command.Flags()
	flags.StringVar(&f.proxy, "proxy", "", "the server's proxy, by `name`")
	flags.StringVar(&f.key, "key", "", "the `fixer` to use (default: the best for the active code)")
	flags.BoolVar(&f.execute, "execute", false, "carry the fix out")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only preview; the default, except with --undo")
	flags.StringVar(&f.plan, "plan", "", "go ahead only if the plan is still the one with this `hash`")
	flags.StringVar(&f.undo, "undo", "", "take back the fix with this `id`")
	flags.BoolVar(&f.all, "all", false, "fix every failing server")
	flags.StringVar(&f.code, "code", "", "with --all: only servers whose code matches this `glob`")
	flags.BoolVarP(&f.yes, "yes", "y", false, "with --all: "+yesUsage)
	flags.DurationVar(&f.timeout, "timeout", 0, "how long to wait for a server (default: as long as its client does)")
	return command
}

func (f fixFlags) check(args []string) error {
	switch several := f.all || f.undo != ""; {
	case f.all && f.undo != "", several && len(args) > 0, !several && len(args) != 1:
		return errors.New("name one server, or use --all, or --undo ID; see 'mcpx fix --help'")
	case f.execute && f.dryRun:
		return errors.New("--execute and --dry-run rule each other out")
	case f.code != "" && !f.all:
		return errors.New("--code goes with --all")
	case f.plan != "" && f.all:
		return errors.New("a plan belongs to one server, so --plan does not go with --all")
	case f.key != "" && f.undo != "":
		return errors.New("--undo takes no --key")
	case f.timeout < 0:
		return errors.New("--timeout must be more than 0")
	}
	return nil
}

func (f fixFlags) mode() string {
	if f.execute || f.undo != "" && !f.dryRun {
		return fixer.ModeExecute
	}
	return fixer.ModeDryRun
}

func (f fixFlags) run(cmd *cobra.Command, dir datadir.Dir, args []string) (results []bus.FixEnded, err error) {
	if f.code, err = explain.Glob(f.code); err != nil {
		return nil, err
	}
	recoverFixes(cmd, dir)
	err = withRepairer(cmd, dir, f.timeout, f.yes, func(ctx context.Context, r *repair.Repairer) error {
		if f.all {
			results, err = r.FixAll(ctx, view.Filter{Proxy: f.proxy, Code: f.code}, f.key, f.mode())
			return err
		}
		asked, err := f.request(ctx, r, args)
		if err != nil {
			return err
		}
		asked.Asker, asked.Mode, asked.Plan = "cli", f.mode(), f.plan
		ended, err := r.FixPatiently(ctx, asked)
		results = append(results, ended)
		return err
	})
	return results, err
}

func (f fixFlags) request(ctx context.Context, r *repair.Repairer, args []string) (bus.FixAsked, error) {
	if f.undo != "" {
		return r.UndoRequest(ctx, f.undo)
	}
	row, err := r.Server(ctx, f.proxy, args[0])
	if err == nil {
		err = r.CheckKey(row, f.key)
	}
	return bus.FixAsked{Proxy: row.Proxy, Server: row.Server, FixerKey: f.key, Code: row.Code}, err
}

func withRepairer(cmd *cobra.Command, dir datadir.Dir, timeout time.Duration, yes bool, work func(context.Context, *repair.Repairer) error) error {
	pipeline, err := service.Open(cmd.Context(), dir)
	if err != nil {
		return err
	}
	defer pipeline.Close()
	r, err := repair.New(pipeline)
	if err == nil {
		err = r.EndInterrupted(cmd.Context())
	}
	if err != nil {
		return err
	}
	r.Engine.Timeout, r.Engine.Confirm = timeout, confirmer(cmd, yes)
	return work(cmd.Context(), r)
}

// fixJSON always has the fields that a script is most likely to read.
type fixJSON struct {
	bus.FixEnded
	Plan       string `json:"plan"`
	Preview    string `json:"preview"`
	FailureMsg string `json:"failure_msg"`
}

func (f fixFlags) print(w io.Writer, g *cli.Globals, results []bus.FixEnded) error {
	format, command := g.Output, programName()+" fix "
	if g.Data != "" {
		command += "--data " + remedy.Quote(g.Data) + " "
	}
	rows := render.Rows{Header: []string{"id", "proxy", "server", "fixer_key", "mode", "outcome", "plan", "preview", "failure_msg"}}
	values := []fixJSON{}
	for _, e := range results {
		rows.Add(e.ID, e.Proxy, e.Server, e.FixerKey, e.Mode, e.Outcome, e.Plan, e.Preview, e.FailureMsg)
		values = append(values, fixJSON{e, e.Plan, e.Preview, e.FailureMsg})
	}
	switch {
	case format != render.Table && f.all:
		return render.Write(w, format, rows, values)
	case format != render.Table:
		return render.Write(w, format, rows, values[0])
	case len(results) == 0:
		_, err := fmt.Fprintln(w, "No server needs a fix.")
		return err
	}
	stories := make([]string, len(results))
	for i, ended := range results {
		stories[i] = tellFix(render.ScreenOf(w), command, ended)
	}
	_, err := io.WriteString(w, strings.Join(stories, "\n"))
	return err
}

// tellFix describes a result, and what to type next. Command is the start of that.
func tellFix(screen render.Screen, command string, ended bus.FixEnded) string {
	var story strings.Builder
	say := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&story, "  %-8s%s\n", label, render.Line(text))
		}
	}
	planned := ended.Mode != fixer.ModeExecute && ended.Outcome == fixer.OutcomeSuccess
	word := ended.Outcome
	if planned {
		word = "preview"
	}
	fmt.Fprintf(&story, "%s  %s\n", screen.Paint(render.ToneOf(word), render.Line(word)),
		render.Line(strings.TrimSpace(ended.Server+"  ("+ended.Proxy+")  "+ended.FixerKey)))
	for line := range strings.Lines(render.Text(ended.Preview)) {
		tone := map[byte]render.Tone{'-': render.Red, '+': render.Green}[line[0]]
		fmt.Fprintf(&story, "  %s\n", screen.Paint(tone, strings.TrimSuffix(line, "\n")))
	}
	say("why:", ended.FailureMsg)
	say("next:", ended.Next)
	again := command + remedy.Quote(ended.Server) + " --proxy " + remedy.Quote(ended.Proxy)
	switch {
	case ended.UndoOf != "":
		say("fault:", string(ended.NextCode))
	case planned && ended.Plan != "":
		say("run:", again+" --key "+remedy.Quote(ended.FixerKey)+" --execute --plan "+remedy.Quote(ended.Plan))
	case ended.NextCode != "":
		say("left:", string(ended.NextCode)+" lay behind this fault; see: "+again)
	}
	if remedy.Undoable(ended) {
		say("undo:", command+"--undo "+remedy.Quote(ended.ID))
	}
	return story.String()
}
