// Command benchmark runs the built mcpx, Prometheus Alertmanager and bare
// JetStream in turn on the same events, and prints each figure beside its
// target. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// measure fills some rows of the report.
type measure struct {
	name string
	run  func(*bench, context.Context) error
}

var measures = []measure{
	{"http", (*bench).overHTTP},
	{"emitter", (*bench).fromEmitter},
	{"burst", (*bench).burst},
	{"latency", (*bench).latency},
	{"caller", (*bench).callerCost},
	{"servers", (*bench).moreServers},
	{"flood", (*bench).flood},
}

// bench is one run of the command.
type bench struct {
	events, floodEvents, servers, rounds int
	churn                                float64
	// programs is the folder of the built commands, and peer Alertmanager's path.
	programs, peer string
	scratch        string
	report
}

func main() {
	var b bench
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the `measures` to take")
	flag.IntVar(&b.events, "events", 200_000, "events in one round of a rate")
	flag.IntVar(&b.floodEvents, "flood", 1_000_000, "events in the flood")
	flag.IntVar(&b.servers, "servers", 1000, "servers that the events are about")
	flag.IntVar(&b.rounds, "rounds", 3, "rounds of each rate; the median is shown")
	flag.Float64Var(&b.churn, "churn", 0.1, "the chance that an event changes its server's fault")
	flag.StringVar(&b.programs, "programs", "", "`folder` with mcpx, mcpx-report and fakemcp (default: build them)")
	flag.StringVar(&b.peer, "alertmanager", "prometheus-alertmanager", "Alertmanager's `command`")
	bareStore := flag.String(bareFlag, "", "be the bare JetStream server, with its store in this `folder`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if *bareStore != "" {
		err = serveBare(ctx, *bareStore)
	} else if err = b.check(strings.Split(*only, ","), names); err == nil {
		err = b.run(ctx, strings.Split(*only, ","))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(2)
	}
}

func (b *bench) check(chosen, known []string) (err error) {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no measure %q; -only takes %s", name, strings.Join(known, ", "))
		}
	}
	if min(b.events, b.floodEvents) < 100 || min(b.servers, b.rounds) < 1 {
		return errors.New("-events and -flood take 100 or more, -servers and -rounds 1 or more")
	}
	if slices.Contains(chosen, "http") || slices.Contains(chosen, "emitter") {
		if b.peer, err = exec.LookPath(b.peer); err != nil {
			return fmt.Errorf("%w; install it, name it with -alertmanager, or leave http and emitter out of -only", err)
		}
	}
	return nil
}

func (b *bench) run(ctx context.Context, chosen []string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "mcpx-benchmark-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if err := b.build(ctx); err != nil {
		return err
	}
	for _, m := range measures {
		if slices.Contains(chosen, m.name) && err == nil {
			fmt.Fprintln(os.Stderr, "measuring:", m.name)
			if err = m.run(b, ctx); err != nil {
				err = fmt.Errorf("%s: %w", m.name, err)
			}
		}
	}
	fmt.Printf("%s/%s, %d cores; %d servers, churn %g, events of %.0f bytes\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.servers, b.churn, b.workload(1000).bytesEach())
	return errors.Join(err, b.print(os.Stdout))
}

func (b *bench) build(ctx context.Context) (err error) {
	if b.programs != "" {
		b.programs, err = filepath.Abs(b.programs)
		return err
	}
	const module = "github.com/mcpx-diag/mcpx"
	b.programs = b.scratch
	fmt.Fprintln(os.Stderr, "building")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", b.programs, module+"/cmd/...", module+"/internal/testrig/fakemcp/cmd/fakemcp")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w; run this in a checkout, or name built commands with -programs\n%s", err, output)
	}
	return nil
}
