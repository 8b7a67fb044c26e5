package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/proctree"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// sideBySide bounds the probes that run at once, for the sake of memory and file descriptors.
	sideBySide = 256
	// gather is how long a result waits for others, since each visit to the pipeline may have to start it.
	gather = 400 * time.Millisecond
)

// Doctor checks servers side by side.
type Doctor struct {
	Options
	// Open is called whenever there are results to record, so that the data
	// folder is never held while a server is waited for.
	Open func(context.Context) (Pipeline, error)
	// AfterRepair also reports a file whose recovery a fix has recorded already.
	AfterRepair bool
	// OnServer, if set, gets each server as soon as its verdict is there.
	OnServer func(Server)
	// Offer, if set, names the fixer that has a plan for a fault, or none.
	Offer func(ctx context.Context, fault schema.Event, seen probe.Result) (fixerKey string)
}

// outcome is a finding on its way to the pipeline.
type outcome struct {
	Finding
	path      string
	line      int
	variables string
	disabled  bool
	// order is the server's place in the report.
	order int
}

// Run checks all of the survey. When it returns, no process of its own is left.
func (d Doctor) Run(ctx context.Context, survey Survey) (Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer proctree.AdoptOrphans()()
	var working sync.WaitGroup
	defer working.Wait()
	defer cancel()

	strays := make(chan []Check, 1)
	working.Go(func() { strays <- leftBehind(ctx, survey.Entries) })
	finished, slots := make(chan outcome, len(survey.Entries)), make(chan struct{}, sideBySide)
	for i, entry := range survey.Entries {
		working.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			if ctx.Err() == nil {
				result := d.check(ctx, entry, i)
				if result.Probe.OK && survey.refused(entry) {
					result.note(Info, "%s does not load it until the file is mended", clientconfig.Title(entry.Client))
				}
				finished <- result
			}
		})
	}

	run := recorder{open: d.Open, onServer: d.OnServer, offer: d.Offer, afterRepair: d.AfterRepair}
	// These are forgotten already, so they must not wait for a probe that may be interrupted.
	if len(survey.Gone) > 0 {
		if err := run.record(ctx, goneOutcomes(survey)); err != nil {
			return Report{}, err
		}
	}
	batch := fileOutcomes(survey)
	for waiting := len(survey.Entries); ; batch = nil {
		arrived, err := d.collect(ctx, finished, waiting)
		if err == nil {
			err = run.record(ctx, append(batch, arrived...))
		}
		if err != nil {
			return Report{}, err
		}
		if waiting -= len(arrived); waiting == 0 {
			break
		}
	}
	return Report{Checks: slices.Concat(fileChecks(survey), <-strays, run.ownChecks(d.Dir)), Servers: run.servers()}, nil
}

func (d Doctor) check(ctx context.Context, entry clientconfig.Entry, order int) outcome {
	f := CheckEntry(ctx, entry, d.Options)
	f.Event.Time = bus.Now()
	if f.Probe.OK && d.Dir != "" {
		if err := updatePins(d.Dir, entry, f.Probe.Tools); err != nil {
			f.note(Info, "its tools could not be pinned: %v", err)
		}
	}
	return outcome{Finding: f, path: entry.Path, line: entry.Line, variables: variables(entry), disabled: entry.Disabled != "", order: order}
}

// variables says all that may be shown of the values under env and headers.
func variables(entry clientconfig.Entry) string {
	if len(entry.NotChecked) > 0 { // what only the client knows would pass for not set
		return ""
	}
	var states []string
	for _, variable := range entry.Variables() {
		state := " is set"
		if !variable.Set {
			state = " is not set"
		}
		states = append(states, variable.Name+state)
	}
	return strings.Join(states, ", ")
}

// collect waits for the next results: for all of them, if nobody watches.
func (d Doctor) collect(ctx context.Context, finished <-chan outcome, waiting int) (arrived []outcome, err error) {
	var enough <-chan time.Time
	for len(arrived) < waiting {
		select {
		case result := <-finished:
			if arrived = append(arrived, result); enough == nil && d.OnServer != nil {
				enough = time.After(gather)
			}
		case <-enough:
			return arrived, ctx.Err()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return arrived, ctx.Err() // an interrupted probe says nothing about its server
}

// fileOutcomes has one "(config)" for each proxy, which several files can share: the worst of them.
func fileOutcomes(survey Survey) (outcomes []outcome) {
	for _, file := range survey.Files {
		next := outcome{Finding: CheckFile(file), path: file.Path, order: -1}
		i := slices.IndexFunc(outcomes, func(o outcome) bool { return o.Event.Proxy == file.Proxy })
		switch {
		case next.Event.Kind == schema.KindOK && !survey.Whole: // another of the proxy's files may be broken still
		case i < 0:
			outcomes = append(outcomes, next)
		case outcomes[i].Event.Kind == schema.KindOK || outcomes[i].Event.Survived && next.Event.Kind != schema.KindOK:
			outcomes[i] = next
		}
	}
	return outcomes
}

func goneOutcomes(survey Survey) (outcomes []outcome) {
	for _, name := range survey.Gone {
		event := schema.Event{Kind: schema.KindRemoved, Proxy: name.Proxy, Server: name.Server}
		outcomes = append(outcomes, outcome{Finding: Finding{Event: event}, order: len(survey.Entries)})
	}
	return outcomes
}

// fileChecks list the files that were read, with what is not their verdict.
func fileChecks(survey Survey) (checks []Check) {
	for _, file := range survey.Files {
		fault := fileFault(file)
		if fault == nil {
			text := fmt.Sprintf("%s: %s for %s", file.Path, plural(len(file.Entries), "server"), clientconfig.Title(file.Client))
			checks = append(checks, Check{Result: OK, Text: text, topic: "config"})
		}
		for _, finding := range file.Findings {
			if fault == nil || finding.String() != fault.String() {
				result := Info
				if finding.Level == clientconfig.Fatal {
					result = Fail
				}
				checks = append(checks, Check{Result: result, Text: finding.String(), Code: finding.Code, topic: "config"})
			}
		}
	}
	return checks
}

// Prepare reads the configs of scope and notes where each server comes from.
// Naming a file approves its entries as they are now.
func (d Doctor) Prepare(scope Scope) (Survey, error) {
	survey, err := Read(d.Env, scope)
	if err != nil {
		return survey, err
	}
	gone, err := clientconfig.Note(d.Dir, survey.Files)
	for _, server := range gone {
		survey.Gone = append(survey.Gone, view.Name{Proxy: server.Proxy, Server: server.Name})
	}
	if err == nil && scope.Config != "" {
		err = Approve(d.Dir, survey.Entries...)
	}
	return survey, err
}
