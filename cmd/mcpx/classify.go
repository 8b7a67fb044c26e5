package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/eventfile"
	"github.com/mcpx-diag/mcpx/internal/pasted"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(newClassifyCommand) }

func newClassifyCommand(g *cli.Globals) *cobra.Command {
	var ruleFiles []string
	var transport string
	cmd := &cobra.Command{
		Use:   "classify [FILE]",
		Short: "Name the cause of an error message or log",
		Long: `Name the cause of a failure, the line that shows it, and what to do.

The input is FILE or stdin: plain text, which is one failure, or events as JSON
lines, which get one verdict each. No service is needed, and nothing is stored.
The exit status is 1 if an event could not be read.`,
		Example: `  echo 'spawn npx ENOENT' | mcpx classify
  mcpx classify --transport stdio server.log
  mcpx classify --rules team.rules -o json events.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if transport != "" && transport != "stdio" && transport != "http" && transport != "sse" && transport != "docker" {
				return fmt.Errorf("unknown transport %q; use stdio, http, sse or docker", transport)
			}
			rules, err := classifier.Load(ruleFiles...)
			if err != nil {
				return err
			}
			input := cmd.InOrStdin()
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return fmt.Errorf("%w; name a file, or send the text on stdin", err)
				}
				defer file.Close()
				input = file
			} else if file, ok := input.(*os.File); ok && render.ScreenOf(file).IsTerminal() {
				fmt.Fprintln(cmd.ErrOrStderr(), "Paste the error, then press Ctrl-D on a new line (Windows: Ctrl-Z, Enter).")
			}
			run := classifyRun{cmd: cmd, rules: rules, transport: transport, format: g.Output}
			run.rows = render.NewStream(cmd.OutOrStdout(), g.Output, "line", "server", "kind", "code", "confidence", "cause", "evidence", "rule", "error")
			done := make(chan error, 1) // a read of stdin cannot be interrupted
			go func() { done <- run.classify(input) }()
			select {
			case err := <-done:
				return err
			case <-cmd.Context().Done():
				return cmd.Context().Err()
			}
		},
	}
	cmd.Flags().StringArrayVar(&ruleFiles, "rules", nil, "a `file` of your own rules, used beside the built-in ones; may be repeated")
	cmd.Flags().StringVar(&transport, "transport", "", "stdio, http, sse or docker, for input that does not say")
	return cmd
}

type classifyRun struct {
	cmd       *cobra.Command
	rules     *classifier.Classifier
	transport string
	format    render.Format
	rows      *render.Stream
	printed   bool
}

func (r *classifyRun) classify(input io.Reader) error {
	events, text, err := pasted.Read(input)
	switch {
	case err != nil:
		return err
	case events != nil:
		return r.classifyEvents(events)
	case text == "":
		fmt.Fprintln(r.cmd.ErrOrStderr(), "Nothing to classify: the input is empty.")
		return nil
	}
	// The text is cut to an event's limit only afterwards, as the cause may stand in the middle of a long log.
	return r.print(0, r.rules.Stamp(schema.Event{Message: schema.Redact(text), Transport: r.transport}).Sanitized())
}

func (r *classifyRun) classifyEvents(events *eventfile.Reader) error {
	var status error
	for {
		record, err := events.Next()
		switch {
		case errors.Is(err, io.EOF):
			return status
		case err != nil:
			return err
		case record.Err != nil:
			status, err = cli.ErrFound, r.printUnreadable(record)
		default:
			record.Event.Transport = cmp.Or(record.Event.Transport, r.transport)
			err = r.print(record.Line, r.rules.Stamp(record.Event.Sanitized()))
		}
		if err != nil {
			return err
		}
	}
}

// printUnreadable gives a bad record a row too, so that rows and records stay in step.
func (r *classifyRun) printUnreadable(record eventfile.Record) error {
	reason := schema.Redact(record.Err.Error())
	fmt.Fprintf(r.cmd.ErrOrStderr(), "mcpx: line %d: %s\n", record.Line, render.Line(reason))
	if r.format == render.Table {
		return nil
	}
	return r.rows.Write(map[string]any{"line": record.Line, "error": reason}, strconv.Itoa(record.Line), "", "", "", "", "", "", "", reason)
}

// print takes the line 0 for plain text.
func (r *classifyRun) print(line int, e schema.Event) error {
	if r.format != render.Table {
		return r.rows.Write(e, strconv.Itoa(max(line, 1)), e.Server, string(e.Kind), string(e.Code), string(e.Confidence), e.Cause, e.Evidence, e.Rule, "")
	}
	out := r.cmd.OutOrStdout()
	var text strings.Builder
	if r.printed {
		text.WriteString("\n")
	}
	r.printed = true
	if line > 0 {
		fmt.Fprintf(&text, "%s: ", render.Line(cmp.Or(e.Server, "line "+strconv.Itoa(line))))
	}
	describeVerdict(&text, render.ScreenOf(out), e)
	_, err := io.WriteString(out, text.String())
	return err
}

func describeVerdict(text *strings.Builder, screen render.Screen, e schema.Event) {
	title := screen.Paint(render.Red, string(e.Code))
	if e.Code == "" {
		title = screen.Paint(render.Green, "no failure ("+string(e.Kind)+")")
	}
	if e.Confidence == schema.ConfidenceLow {
		title += " (low confidence)"
	}
	fmt.Fprintln(text, title)
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(text, "  %-9s %s\n", name, render.Line(value))
		}
	}
	field("Cause", e.Cause)
	field("Evidence", e.Evidence)
	for _, step := range e.FixSteps {
		field("Fix", step.Label)
		switch step.Type {
		case schema.FixStepCommand:
			field("", "  "+step.Command)
		case schema.FixStepButton:
			field("", "  mcpx fix SERVER --key "+step.FixerKey)
		case schema.FixStepLink:
			if entry, _ := schema.Get(e.Code); step.URL != entry.DocsURL {
				field("", "  "+step.URL)
			}
		}
	}
	if e.Code != "" {
		field("More", "mcpx explain "+string(e.Code))
	}
}
