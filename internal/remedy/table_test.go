//go:build unix

package remedy

import (
	"cmp"
	"context"
	"slices"
	"testing"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/schema"
)

// testCase is a really broken server, and the remedy that repairs it.
type testCase struct {
	name, key string
	// server is "s" unless it is set.
	server string
	broken func(w *world)
	// writes is what the config must hold afterwards.
	writes []string
}

var cases []testCase

func TestEveryRemedyRepairsAndCanBeTakenBack(t *testing.T) {
	for _, c := range cases {
		t.Run(c.key+"/"+c.name, func(t *testing.T) {
			t.Parallel()
			w, r, server := newWorld(t), remedies[c.key], cmp.Or(c.server, "s")
			c.broken(w)
			broken := w.files()

			shown := w.want(fixer.OutcomeSuccess, r, w.request(server, fixer.ModeDryRun))
			w.unchanged("after a dry run", broken)

			execution := w.request(server, fixer.ModeExecute)
			execution.Plan = shown.Plan
			if done := w.want(fixer.OutcomeSuccess, r, execution); done.Changed == "" || done.NextCode != "" || !has(w.read(), c.writes...) {
				t.Fatalf("got %+v, and the config\n%s", done, w.read())
			}
			repaired := w.files()

			if again := w.want(fixer.OutcomeSuccess, r, w.request(server, fixer.ModeExecute)); again.Changed != "" || again.Code != "" {
				t.Errorf("a second run: %+v", again)
			}
			w.unchanged("after a second run", repaired)

			if undone := w.undo(fixer.OutcomeSuccess, execution); undone.NextCode != shown.Code {
				t.Errorf("after the undo the fault is %q, and not %q", undone.NextCode, shown.Code)
			}
			w.unchanged("after the undo", broken)
		})
	}
}

func TestEveryRemedyIsRolledBackIfItDoesNotHelp(t *testing.T) {
	for _, c := range cases {
		t.Run(c.key+"/"+c.name, func(t *testing.T) {
			t.Parallel()
			w, r := newWorld(t), remedies[c.key]
			c.broken(w)
			broken := w.files()
			r.Plan = func(ctx context.Context, found Case) (Plan, error) {
				if c.server == clientconfig.FileServer { // it has no server to spoil
					return found.Rewrite("add a line", append(slices.Clone(found.Content), '\n'))
				}
				defer w.spoil()
				return remedies[c.key].Plan(ctx, found)
			}
			if result := w.want(fixer.OutcomeFailed, r, w.request(cmp.Or(c.server, "s"), fixer.ModeExecute)); !has(result.FailureMsg, "was rolled back") {
				t.Errorf("got %+v", result)
			}
			w.unchanged("after the rollback", broken)
		})
	}
}

func TestButtonsAndFixersMatch(t *testing.T) {
	offered := map[string]bool{}
	for _, entry := range schema.All() {
		for _, key := range fixer.KeysFor(entry.Code) {
			if offered[key] = true; !slices.Contains(fixer.FixerKeys(), key) {
				t.Errorf("%s has a button for %s, which is no fixer", entry.Code, key)
			}
		}
	}
	for key, r := range remedies {
		if !offered[key] {
			t.Errorf("no code has a button for %s", key)
		}
		// A sign-in cannot be verified, and has a test of its own.
		if r.Plan != nil && key != "oauth_reauth" && !slices.ContainsFunc(cases, func(c testCase) bool { return c.key == key }) {
			t.Errorf("%s has no test case", key)
		}
	}
}
