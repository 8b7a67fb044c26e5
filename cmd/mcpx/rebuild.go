package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/reclassify"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/projector"
)

func init() { register(newRebuildCommand) }

func newRebuildCommand(g *cli.Globals) *cobra.Command {
	var run rebuildRun
	var anew bool
	var ruleFiles []string
	command := &cobra.Command{
		Use:   "rebuild",
		Short: "Make the database anew from the log",
		Long: `Make the database anew from the log, with or without a running service. Reports go on meanwhile.

With --reclassify, old events get the verdicts of today's rules, which last through later
rebuilds. No subscriber is alarmed again, and no fix runs.`,
		Example: "  mcpx rebuild\n  mcpx rebuild --reclassify --rules team.rules",
		Args:    cli.Args(),
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, _ []string) (err error) {
			if len(ruleFiles) > 0 && !anew {
				return errors.New("--rules goes with --reclassify")
			}
			if anew {
				if run.rules, err = rulesFor(dir, ruleFiles); err != nil {
					return err
				}
			}
			run.stderr = cmd.ErrOrStderr()
			if err := run.rebuild(cmd.Context(), dir); err != nil {
				return err
			}
			return run.report(cmd.OutOrStdout(), g.Output)
		}),
	}
	command.Flags().BoolVar(&anew, "reclassify", false, "give old events today's verdicts")
	command.Flags().StringArrayVar(&ruleFiles, "rules", nil, "`file` of your own classifier rules; can be repeated (default: the service's)")
	return command
}

// rulesFor falls back on the running service's rules, and then on those in its
// settings, lest their verdicts be taken back.
func rulesFor(dir datadir.Dir, files []string) (*classifier.Classifier, error) {
	if endpoint, err := dir.Endpoint(); err == nil && len(files) == 0 {
		files = endpoint.Rules
	}
	if len(files) == 0 {
		config, err := service.FolderConfig(dir)
		if err != nil {
			return nil, err
		}
		files = config.Rules
	}
	return classifier.Load(files...)
}

type rebuildRun struct {
	Messages uint64 `json:"messages"`
	reclassify.Result
	Seconds float64 `json:"seconds"`

	// rules is nil if verdicts stay as they are.
	rules  *classifier.Classifier
	stderr io.Writer
}

func (r *rebuildRun) rebuild(ctx context.Context, dir datadir.Dir) error {
	started := time.Now()
	pipeline, err := service.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer pipeline.Close()
	progress := render.NewProgress(r.stderr)
	defer progress.Clear()
	err = projector.Rebuild(ctx, dir.Database(), pipeline.Bus, projector.Options{Progress: func(done, total uint64) {
		r.Messages = done
		progress.Show("Reading the log: %d of %d messages (%d%%)", done, total, 100*done/total)
	}})
	if err == nil && r.rules != nil {
		r.Result, err = reclassify.Run(ctx, pipeline.Bus, pipeline.Store, r.rules, func(so reclassify.Result) {
			progress.Show("Reclassifying: %d events examined, %d changed", so.Examined, so.Changed)
		})
	}
	if err == nil {
		err = pipeline.Settle(ctx)
	}
	r.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return err
}

func (r *rebuildRun) report(out io.Writer, format render.Format) error {
	if format != render.Table {
		rows := render.Rows{Header: []string{"messages", "examined", "reclassified", "seconds"}}
		rows.Add(strconv.FormatUint(r.Messages, 10), strconv.Itoa(r.Examined), strconv.Itoa(r.Changed), fmt.Sprint(r.Seconds))
		return render.Write(out, format, rows, r)
	}
	summary := fmt.Sprintf("Rebuilt the database in %.1f s. Messages read: %d.", r.Seconds, r.Messages)
	if r.rules != nil {
		summary += fmt.Sprintf(" Verdicts changed: %d of %d.", r.Changed, r.Examined)
	}
	_, err := fmt.Fprintln(out, summary)
	return err
}
