package remedy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/fileedit"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

// Case is all that a remedy may act on: this machine's config, and a probe made
// just now. What the server wrote in that probe is a hint, never an instruction.
type Case struct {
	Dir  datadir.Dir
	Env  clientconfig.Env
	File clientconfig.File
	// Entry is zero for a fault of the whole file.
	Entry clientconfig.Entry
	// Content is the config file's.
	Content []byte
	// Fault is the classified outcome of the probe. It has no code if all is well.
	Fault schema.Event
	Probe probe.Result

	// raw is Fault as the doctor would emit it.
	raw schema.Event
	// patience is how long the user has the probes wait; 0 if as long as the client does.
	patience time.Duration
}

// irreversible is the last line of the preview of a plan that runs a program.
const irreversible = "This cannot be undone."

// Plan is a repair as data.
type Plan struct {
	// Summary says in a line what the plan does, as an order: "make x executable".
	Summary string
	// MachinePaths is true if the plan writes paths into the config that only this machine has.
	MachinePaths bool
	// MustAnswer marks a guess: it is kept only if the server then works,
	// since another fault may be of its own making.
	MustAnswer bool
	// Patience, if set, is how long the verification waits for the server.
	Patience time.Duration
	// Handover, if set, is a person's part of the repair. The plan is then kept also if the server does not answer yet.
	Handover string

	steps []step
	// otherwise holds the plans to try in turn if this one does not make the server work.
	otherwise []Plan
}

// maxChoices bounds how often one fix starts the server.
const maxChoices = 4

// firstThatWorks plans for each choice, such as each installed version of a
// program. Its error is the first choice's, if none has a plan.
func firstThatWorks(choices []string, planFor func(choice string) (Plan, error)) (Plan, error) {
	var plans []Plan
	var failure error
	for _, choice := range choices[:min(len(choices), maxChoices)] {
		if plan, err := planFor(choice); err == nil {
			plans = append(plans, plan)
		} else {
			failure = cmp.Or(failure, err)
		}
	}
	if len(plans) == 0 {
		return Plan{}, failure
	}
	plans[0].otherwise = plans[1:]
	return plans[0], nil
}

// Rewrite plans to give the config file this content.
func (c Case) Rewrite(summary string, content []byte) (Plan, error) {
	if bytes.Equal(content, c.Content) {
		return Plan{}, needsYou("the config already is as this fix would make it. %s", c.manualStep())
	}
	return Plan{Summary: summary, steps: []step{write(c.File.Path, c.Content, content)}}, nil
}

// Edit plans changes to the entry.
func (c Case) Edit(summary string, changes ...clientconfig.Change) (Plan, error) {
	content, err := c.Entry.Edit(c.Content, changes...)
	if errors.Is(err, clientconfig.ErrUnsupported) {
		return Plan{}, needsYou("mcpx would %s, but %s has no setting for that. %s", summary, clientconfig.Title(c.Entry.Client), c.manualStep())
	} else if err != nil {
		return Plan{}, needsYou("%s in %s yourself, as mcpx cannot edit it: %v", summary, c.File.Path, err)
	}
	return c.Rewrite(summary, content)
}

// editWithPaths is Edit for changes that hold paths of this machine.
func (c Case) editWithPaths(summary string, changes ...clientconfig.Change) (Plan, error) {
	plan, err := c.Edit(summary, changes...)
	plan.MachinePaths = true
	return plan, err
}

// namedFiles lists the files that the entry names as arguments, or as the first word of one.
func (c Case) namedFiles() (paths []string) {
	launch := c.Entry.Launch()
	for _, arg := range launch.Args {
		words, _ := c.words(arg)
		for _, path := range append([]string{arg}, words[:min(len(words), 1)]...) {
			if !filepath.IsAbs(path) {
				path = filepath.Join(cmp.Or(launch.Dir, c.Env.WorkDir), path)
			}
			if isFile(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (c Case) manualStep() string { return ManualStep(c.Fault.Code, c.Fault.FixSteps) }

// output is what the probe and the server said.
func (c Case) output() string { return c.Fault.Message + "\n" + c.Fault.Stderr }

func (c Case) works() bool { return c.Fault.Code == "" || c.Fault.Survived }

func (c Case) secrets() []string {
	var secrets []string
	for _, entry := range c.File.Entries {
		secrets = append(secrets, entry.Secrets...)
	}
	return secrets
}

// hash covers the whole of each file that the plan writes, so that any change
// since the preview shows.
func (p Plan) hash(proxy, server string) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q", proxy, server)
	for _, s := range p.steps {
		fmt.Fprintf(sum, "%q %q %o %o %q %q %q", s.Kind, s.Path, s.OldMode, s.NewMode, s.Command, s.before, s.after)
	}
	for _, other := range p.otherwise {
		fmt.Fprint(sum, other.hash(proxy, server))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

func (p Plan) preview(secrets []string) string {
	lines := []string{p.Summary}
	for _, s := range p.steps {
		if s.Kind == kindWrite {
			lines = append(lines, strings.TrimSuffix(fileedit.Diff(s.Path, s.before, s.after, secrets), "\n"))
		} else {
			lines = append(lines, s.String())
		}
	}
	for _, other := range p.otherwise {
		lines = append(lines, "If that does not help: "+other.Summary)
	}
	if !p.undoable() {
		lines = append(lines, irreversible)
	}
	return strings.Join(lines, "\n")
}

// sharedFiles lists what the plan changes besides the config: files that other servers may run too.
func (p Plan) sharedFiles(config string) (paths []string) {
	for _, s := range p.steps {
		if target, err := filepath.EvalSymlinks(s.Path); err == nil && s.Path != "" && s.Path != config {
			paths = append(paths, target)
		}
	}
	return paths
}

// obstacle says what keeps this user from writing the plan's files.
func (p Plan) obstacle() error {
	for _, s := range p.steps {
		if s.Kind != kindWrite || s.Creates {
			continue
		}
		if err := fileedit.Writable(s.Path); err != nil {
			return needsYou("%v; make it writable and ask again, or make the change by hand (%s)", err, p.Summary)
		}
	}
	return nil
}

func (p Plan) undoable() bool {
	return !slices.ContainsFunc(p.steps, func(s step) bool { return s.Kind == kindRun })
}
