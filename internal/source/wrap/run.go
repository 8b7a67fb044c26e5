package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

// ErrServerFailed ends a session whose server was not working at the end. The
// client and stderr have been told why.
var ErrServerFailed = errors.New("the server has failed")

// Config describes a session.
type Config struct {
	// Dir is empty if there is no data folder; the session then goes unreported.
	Dir    datadir.Dir
	Server string
	// Proxy is empty to take the name that the doctor uses for the server's entry.
	Proxy   string
	Command string
	Args    []string
	// StartTimeout is DefaultStartTimeout if zero.
	StartTimeout   time.Duration
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run serves the client on Stdin and Stdout until it leaves or ctx ends. Trouble
// with reporting is noted on Stderr, and never keeps the server from working.
func Run(ctx context.Context, config Config) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	target := probe.Target{Transport: probe.Stdio, Command: config.Command, Args: config.Args, Env: os.Environ()}
	report := &reporter{
		common:  schema.Event{Proxy: config.Proxy, Server: config.Server, Transport: target.EventTransport()},
		secrets: probe.SecretsIn(target.Env, target.Args),
	}
	entry := findEntry(config)
	if entry != nil {
		report.common.Proxy, report.common.Client = cmp.Or(config.Proxy, entry.bound.Proxy), entry.bound.Client
		report.secrets = append(report.secrets, entry.bound.Secrets...)
	} else if config.Proxy == "" {
		report.common.Proxy = machineName(config.Dir) + "/wrap"
	}

	s := newSession(config.Server, target, report, config.Stdout, config.Stderr)
	s.pace.start = cmp.Or(config.StartTimeout, DefaultStartTimeout)
	events, err := emitter.New(emitter.Config{
		Proxy: report.common.Proxy, DataDir: string(config.Dir), Logger: slog.New(slog.NewTextHandler(config.Stderr, nil)),
		// The client's other servers share the proxy's name, and would go stale with this one.
		NoHeartbeat: true,
		NATSOptions: []nats.Option{nats.ReconnectErrHandler(func(*nats.Conn, error) { signal(s.worked) })},
	})
	report.emit = events.Emit
	defer func() { _ = events.Close() }() // it has logged what it had to drop
	stop := func() {}
	if err == nil {
		stop, err = s.host(entry).Start(events.Conn())
	}
	if err != nil {
		s.say(fmt.Sprintf("this session is not reported to mcpx: %v", err))
	} else {
		defer stop()
	}
	if entry != nil {
		entry.announce()
		defer entry.leave()
		go entry.watch(ctx, report)
	}
	go keepSmall(ctx, s.worked)
	return s.run(ctx, config.Stdin)
}

func machineName(dir datadir.Dir) string {
	if dir != "" {
		if name, err := dir.Machine(); err == nil {
			return name
		}
	}
	name, _ := os.Hostname()
	return cmp.Or(name, "localhost")
}
