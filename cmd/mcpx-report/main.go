// Command mcpx-report shows what mcpx has recorded, whether or not the service runs.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/api/remote"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/complete"
	"github.com/mcpx-diag/mcpx/internal/explain"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/projector"
)

// report is one subcommand. Its own file registers it.
type report struct {
	use, short string
	args       cobra.PositionalArgs
	// limit is the number of rows without --limit.
	limit int
	print func(*request) error
	// variants are other ways to print it, each chosen by a flag.
	variants []variant
}

type variant struct {
	flag, usage string
	print       func(*request) error
}

// historyLimit is the number of rows that a report of history has by default.
const historyLimit = 50

var reports []report

func register(r report) { reports = append(reports, r) }

func main() {
	debug.SetGCPercent(800) // nearly all that a report allocates lives until it exits
	os.Exit(cli.Run(newRoot()))
}

type options struct {
	cli.Globals
	filter              view.Filter
	code, status, since string
	watch               bool
	url, token, ca      string
}

func newRoot() *cobra.Command {
	var o options
	root := o.command(serversReport)
	root.Use, root.Short, root.Args = "mcpx-report", "Show what mcpx has recorded", refuseUnknownReport
	root.Long = "Show what mcpx has recorded, whether or not the service runs. With no command, list the servers."
	root.Example = "  mcpx-report --status failing\n  mcpx-report show github\n  mcpx-report events --code 'MCPX_OAUTH_*' --since 24h -o csv"
	o.Bind(root)
	flags := root.PersistentFlags()
	flags.StringVar(&o.filter.Proxy, "proxy", "", "only the proxy with this `name`")
	flags.StringVar(&o.filter.Server, "server", "", "only servers with this `name`")
	flags.StringVar(&o.code, "code", "", "only this `code`, or a glob such as 'MCPX_OAUTH_*'")
	flags.StringVar(&o.status, "status", "", "only servers with this `status` now: failing, needs_user, degraded, unknown, healthy or removed")
	flags.StringVar(&o.filter.Search, "search", "", "only servers with this `text` in their name, proxy, code or cause")
	flags.StringVar(&o.since, "since", "", "only from this `time` on: 90m, 7d, a date or an RFC 3339 time")
	flags.IntVar(&o.filter.Limit, "limit", 0, fmt.Sprintf("the most `rows`; 0 is all (default: %d of history, else all)", historyLimit))
	flags.BoolVarP(&o.watch, "watch", "w", false, "keep the report up to date until interrupted")
	flags.StringVar(&o.url, "url", "", "read from the service at this `URL`, not from the data folder")
	flags.StringVar(&o.token, "token", "", "the `token` for --url (default: $MCPX_TOKEN, which other users cannot see)")
	flags.StringVar(&o.ca, "ca", "", "trust this certificate authority for --url, as a PEM `file` (default: the system's)")
	for _, r := range reports {
		root.AddCommand(o.command(r))
	}
	complete.Attach(root, &o.Globals)
	return root
}

// refuseUnknownReport allows for a slip of the pen, and for a server's name in a report's place.
func refuseUnknownReport(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	root.SuggestionsMinimumDistance = 2
	if similar := root.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("there is no report %q; did you mean %q?", args[0], similar[0])
	}
	return fmt.Errorf("there is no report %q; --help lists them, and for a server of that name use: mcpx-report show %s", args[0], quote(args[0]))
}

func (o *options) command(r report) *cobra.Command {
	command := &cobra.Command{Use: r.use, Short: r.short, Args: r.args}
	if r.args == nil {
		command.Args = cli.Args()
	}
	var names []string
	for _, v := range r.variants {
		command.Flags().Bool(v.flag, false, v.usage)
		names = append(names, v.flag)
	}
	if len(names) > 1 {
		command.MarkFlagsMutuallyExclusive(names...)
	}
	command.RunE = func(cmd *cobra.Command, args []string) error {
		printReport := r.print
		for _, v := range r.variants {
			if chosen, _ := cmd.Flags().GetBool(v.flag); chosen {
				printReport = v.print
			}
		}
		req := request{ctx: cmd.Context(), args: args, format: o.Output, out: cmd.OutOrStdout(), notes: cmd.ErrOrStderr()}
		if req.limitGiven = cmd.Flags().Changed("limit"); !req.limitGiven {
			o.filter.Limit = r.limit
		}
		return o.run(req, printReport)
	}
	return command
}

func (o *options) run(req request, printReport func(*request) error) error {
	if _, err := o.parseFilter(); err != nil {
		return err
	}
	closeReader, err := o.open(&req)
	if err != nil {
		return err
	}
	defer closeReader()
	once := func(req request) error {
		req.now, req.onTerminal = time.Now(), render.ScreenOf(req.out).IsTerminal()
		req.today = req.now.Format(time.DateOnly)
		req.filter, _ = o.parseFilter() // anew, since "--since 1h" moves with the clock
		defer req.noteSpool()
		return printReport(&req)
	}
	if o.watch {
		return watch(req, once)
	}
	return once(req)
}

func (o *options) parseFilter() (f view.Filter, err error) {
	if f = o.filter; f.Limit < 0 {
		return f, errors.New("--limit takes a number of rows, or 0 for all")
	}
	if f.Status, err = view.ParseStatus(o.status); err != nil {
		return f, err
	}
	if f.Since, err = view.ParseSince(o.since, time.Now()); err != nil {
		return f, err
	}
	f.Code, err = explain.Glob(o.code)
	return f, err
}

func (o *options) open(req *request) (closeReader func(), err error) {
	if o.url != "" {
		req.reader, err = remote.New(o.url, cmp.Or(o.token, os.Getenv("MCPX_TOKEN")), o.ca)
		return func() {}, err
	}
	if o.token != "" || o.ca != "" {
		return nil, errors.New("--token and --ca go with --url")
	}
	if req.dir, err = o.Dir(); err != nil {
		return nil, err
	}
	req.dataFlag = wordIf(o.Data != "", " --data "+quote(o.Data))
	store, err := projector.OpenStore(req.dir.Database())
	req.reader = store
	return func() { _ = store.Close() }, err
}
