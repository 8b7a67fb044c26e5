package remedy

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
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
	// Handover, if set, is a person's part of the repair. The plan is then kept unverified.
	Handover string

	steps []step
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
	if !p.undoable() {
		lines = append(lines, irreversible)
	}
	return strings.Join(lines, "\n")
}

func (p Plan) undoable() bool {
	return !slices.ContainsFunc(p.steps, func(s step) bool { return s.Kind == kindRun })
}
