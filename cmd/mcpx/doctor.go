package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/remedy"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/source/doctor"
)

func init() { register(newDoctorCommand) }

// doctorRun is one run of the command.
type doctorRun struct {
	doctor.Doctor
	cmd       *cobra.Command
	globals   *cli.Globals
	scope     doctor.Scope
	heal, yes bool
	// printer is nil unless the output is for people.
	printer *doctor.Printer
}

func newDoctorCommand(g *cli.Globals) *cobra.Command {
	run := &doctorRun{globals: g}
	cmd := &cobra.Command{
		Use:   "doctor [SERVER...]",
		Short: "Check this machine's MCP servers, and say why each broken one fails",
		Long: `Finds the configs of your MCP clients, starts every server as its client would,
and says what is wrong and what to do next. It exits with 1 if a check says FAIL.

A command from a project's file is started only once you have approved it: in
its client, with 'mcpx approve', or by naming the file with --config.`,
		Example: `  mcpx doctor
  mcpx doctor github --client cursor
  mcpx doctor --config .mcp.json --timeout 5s -o json
  mcpx doctor --heal`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			if cmd.Flags().Changed("timeout") && run.Timeout <= 0 {
				return errors.New("--timeout must be more than 0, such as 5s")
			}
			run.cmd, run.scope.Names = cmd, names
			return run.run()
		},
	}
	bindScope(cmd, &run.scope)
	cmd.Flags().DurationVar(&run.Timeout, "timeout", 0, "wait this long for each server (default: as its client would, up to 1m)")
	cmd.Flags().BoolVar(&run.heal, "heal", false, "apply to failing servers every fix that can be undone")
	cmd.Flags().BoolVarP(&run.yes, "yes", "y", false, "with --heal, "+yesUsage)
	cmd.AddCommand(newListCodesCommand(g))
	return cmd
}

func bindScope(cmd *cobra.Command, scope *doctor.Scope) {
	cmd.Flags().StringVar(&scope.Config, "config", "", "read only this `file`, whose path tells its client")
	cmd.Flags().StringVar(&scope.Client, "client", "", "read only this client's files, or take --config for one of its: "+strings.Join(clientconfig.Clients(), ", "))
	cmd.Flags().StringVar(&scope.Proxy, "proxy", "", "take only the servers of this proxy")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		// An unset shell variable must not widen the command to every file.
		if cmd.Flags().Changed("config") && scope.Config == "" {
			return errors.New("--config needs the path of a file")
		}
		return nil
	}
}

func (r *doctorRun) run() (err error) {
	if r.Dir, err = r.globals.Dir(); err != nil {
		return err
	}
	if r.Env, err = clientconfig.CurrentEnv(r.Dir); err != nil {
		return err
	}
	recoverFixes(r.cmd, r.Dir)
	r.Open = r.openPipeline
	defer outlastSignals(r.cmd.Context())()
	r.OnInstall = func(server string) {
		fmt.Fprintf(r.cmd.ErrOrStderr(), "mcpx: %s is still being downloaded; waiting up to a minute, since stopping now could break its cache\n", render.Line(server))
	}
	report, survey, err := r.check(func(survey doctor.Survey) doctor.Survey { return survey })
	if err != nil {
		return err
	}
	if len(survey.Entries) == 0 && len(report.Servers) == 0 && r.scope.Config == "" && survey.Whole {
		report.Checks = slices.Concat(doctor.NoConfig(r.Env, r.scope.Client), report.Checks, []doctor.Check{r.advice(survey).Sample(sampleConfig())})
	}
	if r.heal {
		if err := r.repair(&report); err != nil {
			return err
		}
	}
	return r.finish(report, r.advice(survey))
}

// outlastSignals keeps a second Ctrl-C, or a reader such as head that has
// left, from ending the doctor before it has ended the servers.
func outlastSignals(ctx context.Context) (release func()) {
	const cleanUp = 5 * time.Second
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	release = func() { signal.Stop(held) }
	context.AfterFunc(ctx, func() { time.AfterFunc(cleanUp, release) })
	return release
}

// check reads the configs anew, and checks the part of them that narrow leaves.
func (r *doctorRun) check(narrow func(doctor.Survey) doctor.Survey) (doctor.Report, doctor.Survey, error) {
	survey, err := r.Prepare(r.scope)
	if err != nil {
		return doctor.Report{}, survey, err
	}
	if r.scope.Proxy != "" && len(survey.Files) == 0 {
		return doctor.Report{}, survey, fmt.Errorf("no config here belongs to the proxy %q; 'mcpx-report' lists the proxies, and a project's is checked from its folder", r.scope.Proxy)
	}
	narrowed := narrow(survey)
	if r.globals.Output == render.Table {
		r.printer = doctor.NewPrinter(r.cmd.OutOrStdout(), r.Env, survey, r.advice(survey))
		r.OnServer, r.Offer = r.printer.Server, (&remedy.Engine{Dir: r.Dir, Env: r.Env}).Offer
		r.printer.Expect(narrowed.Entries, r.cmd.ErrOrStderr())
		defer r.printer.Expect(nil, nil)
	}
	report, err := r.Run(r.cmd.Context(), narrowed)
	return report, survey, err
}

func (r *doctorRun) openPipeline(ctx context.Context) (doctor.Pipeline, error) {
	p, err := service.Open(ctx, r.Dir)
	if err != nil {
		return doctor.Pipeline{}, err
	}
	return doctor.Pipeline{Bus: p.Bus, Reader: p.Store, Settle: p.Settle, Close: p.Close, Embedded: p.Embedded, Healing: p.Healing}, nil
}

// repair heals the report's servers and checks those that changed again. A
// repaired file can bring more servers to light, which get their turn.
func (r *doctorRun) repair(report *doctor.Report) error {
	r.AfterRepair = true
	for names := report.Untreated(); len(names) > 0; names = report.Untreated() {
		repairs, err := heal(r.cmd, r.Dir, names, r.Timeout, r.yes)
		if err != nil {
			return err
		}
		report.Repairs = append(report.Repairs, repairs...)
		if r.printer != nil {
			r.printer.Repairs(*report, repairs)
		}
		if !slices.ContainsFunc(repairs, doctor.Repair.Changed) {
			break
		}
		if r.printer != nil {
			r.printer.Heading("After the repairs")
		}
		again, _, err := r.check(func(survey doctor.Survey) doctor.Survey { return survey.Repaired(*report, repairs) })
		if err != nil {
			return err
		}
		report.Update(again)
	}
	return nil
}

func (r *doctorRun) finish(report doctor.Report, advice doctor.Advice) error {
	if r.printer != nil {
		r.printer.Finish(report)
	} else if err := render.Write(r.cmd.OutOrStdout(), r.globals.Output, report.Rows(), report); err != nil {
		return err
	}
	if !report.Failed() {
		return nil
	}
	healable := func(s doctor.Server) bool { return s.Failed() && slices.Contains(remedy.Automatic(s.Code), s.Fixer) }
	if !r.heal && slices.ContainsFunc(report.Servers, healable) {
		fmt.Fprintf(r.cmd.OutOrStdout(), "To apply every fix that can be undone, run: %s\n", render.Line(advice.Doctor("--heal")))
	}
	return cli.ErrFound
}

func (r *doctorRun) advice(survey doctor.Survey) doctor.Advice {
	return doctor.Advice{Program: programName(), Data: r.globals.Data, Scope: r.scope, Survey: survey}
}

// programName is what the user types to start this program.
func programName() string {
	if _, err := os.Stat(filepath.Join("cmd", "mcpx", "doctor.go")); err == nil && strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/mcpx"
	}
	if strings.HasPrefix(os.Args[0], ".") && !strings.ContainsAny(os.Args[0], " '\"") {
		return os.Args[0]
	}
	return "mcpx"
}

// sampleConfig is the sample's path, and whether it is there: it is only in a checkout.
func sampleConfig() (path string, here bool) {
	path = "examples/.mcp.json"
	_, err := os.Stat(path)
	return path, err == nil
}
