package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/eventfile"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(newEmitCommand) }

func newEmitCommand(g *cli.Globals) *cobra.Command {
	run := &emitRun{Rejected: []rejectedLine{}}
	command := &cobra.Command{
		Use:   "emit [FILE]",
		Short: "Publish events from a file or stdin",
		Long: `Publish events: JSON lines, pretty-printed objects or one array. A record that is
no event is named by its line and logged as rejected; the rest go on, and the exit status is 1.`,
		Example: `  echo '{"server":"github","message":"spawn npx ENOENT"}' | mcpx emit`,
		Args:    cli.Args("[FILE]"),
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, args []string) (err error) {
			input := cmd.InOrStdin()
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return fmt.Errorf("cannot read the events: %w", err)
				}
				defer file.Close()
				input = file
			}
			if run.proxy == "" {
				if run.proxy, err = dir.Machine(); err != nil {
					return err
				}
			} else if err := schema.CheckName(run.proxy); err != nil {
				return fmt.Errorf("bad --proxy: %w", err)
			}
			run.feeder.Dir, run.stderr = dir, cmd.ErrOrStderr()
			if err := run.publish(cmd.Context(), input); err != nil {
				return err
			}
			return run.report(cmd.OutOrStdout(), g.Output)
		}),
	}
	command.Flags().StringVar(&run.proxy, "proxy", "", "`name` for events that name no proxy (default: this machine's)")
	command.Flags().StringVar(&run.feeder.NATSURL, "nats-url", "", "publish to this NATS `URL` (default: $MCPX_NATS_URL, else the data folder's pipeline)")
	return command
}

type emitRun struct {
	Accepted int            `json:"accepted"`
	Rejected []rejectedLine `json:"rejected"`

	proxy  string
	feeder service.Feeder
	stderr io.Writer
}

type rejectedLine struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

const (
	emitBatch = 256
	// emitIdle is how long input may pause before the data folder is left to other commands.
	emitIdle = time.Second
)

func (r *emitRun) publish(ctx context.Context, input io.Reader) error {
	defer r.feeder.Close()
	records := make(chan eventfile.Record, emitBatch)
	var readErr error
	go func() { // it ends with the input or the process: a read of stdin cannot be interrupted
		defer close(records)
		reader := eventfile.NewReader(input)
		for {
			var record eventfile.Record
			if record, readErr = reader.Next(); readErr != nil {
				return
			}
			if record.Err == nil && record.Event.Server == "" {
				record.Data, record.Err = bytes.Clone(record.Data), errors.New(`the event has no "server"`)
			}
			records <- record
		}
	}()
	for {
		var err error
		select {
		case record, more := <-records:
			if !more {
				if errors.Is(readErr, io.EOF) {
					readErr = nil
				}
				return errors.Join(readErr, r.feeder.Rest(ctx))
			}
			batch := []eventfile.Record{record}
			for range len(records) {
				batch = append(batch, <-records)
			}
			err = r.publishBatch(ctx, batch)
		case <-time.After(emitIdle):
			err = r.feeder.Rest(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

func (r *emitRun) publishBatch(ctx context.Context, batch []eventfile.Record) error {
	var events []schema.Event
	var rejections []bus.Outgoing
	for _, record := range batch {
		if record.Err == nil {
			record.Event.Proxy = cmp.Or(record.Event.Proxy, r.proxy)
			events = append(events, record.Event)
			continue
		}
		bad := rejectedLine{record.Line, schema.Redact(record.Err.Error())}
		reason := fmt.Sprintf("line %d: %s", bad.Line, bad.Reason)
		fmt.Fprintln(r.stderr, "mcpx:", render.Line(reason))
		r.Rejected = append(r.Rejected, bad)
		rejections = append(rejections, bus.Rejection(schema.Rejected{Proxy: r.proxy, Reason: reason}, record.Data))
	}
	switch err := r.feeder.Publish(ctx, events, rejections); {
	case errors.Is(err, service.ErrSpooled):
		return fmt.Errorf("%w; any input after the event on line %d was not sent", err, batch[len(batch)-1].Line)
	case err != nil && r.Accepted > 0:
		return fmt.Errorf("%w; the input from line %d on was not stored", err, batch[0].Line)
	case err != nil:
		return err
	}
	r.Accepted += len(events)
	return nil
}

func (r *emitRun) report(w io.Writer, format render.Format) (err error) {
	if format == render.Table {
		_, err = fmt.Fprintf(w, "%d accepted, %d rejected\n", r.Accepted, len(r.Rejected))
	} else {
		rows := render.Rows{Header: []string{"accepted", "rejected"}}
		rows.Add(strconv.Itoa(r.Accepted), strconv.Itoa(len(r.Rejected)))
		err = render.Write(w, format, rows, r)
	}
	if err == nil && len(r.Rejected) > 0 {
		return cli.ErrFound
	}
	return err
}
