package classifier

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/textfile"
	"github.com/mcpx-diag/mcpx/schema"
)

const teamRules = `# Ours.
version: 1

@ledger: ledger | books

rule: billing.seat
code: MCPX_RUNTIME_BACKEND_AUTH
match: no seat for {user} in the @ledger
cause: {user} has no seat.
fix: Give {user} a seat => seats add {user}
fix: Read the runbook => https://wiki.example.com/seats
fix: Or ask billing
example: HTTP 403: no seat for ada in the books
miss: no seat for ada in the canteen

rule: billing.chatter
code: harmless
match: ledger sync failed & will retry
example: will retry: ledger sync failed
`

func load(t *testing.T, content []byte) (*Classifier, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "team.rules")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestTeamRulesInEveryEncoding(t *testing.T) {
	for _, content := range [][]byte{
		[]byte(teamRules),
		[]byte(strings.ReplaceAll(teamRules, "\n", "\r")),
		textfile.Encoding{BOM: true}.Encode([]byte(strings.TrimSpace(teamRules))),
		textfile.Encoding{UTF16: true, BOM: true}.Encode([]byte(strings.ReplaceAll(teamRules, "\n", " \r\n"))),
	} {
		c, err := load(t, content)
		if err != nil {
			t.Fatal(err)
		}
		got := c.Stamp(schema.Event{Message: `HTTP 403: no seat for "Ada L" in the ledger`})
		if got.Rule != "billing.seat" || got.Cause != "Ada L has no seat." || got.FixSteps[0].Command != "seats add 'Ada L'" ||
			got.FixSteps[1].URL != "https://wiki.example.com/seats" || got.FixSteps[2].URL == "" {
			t.Errorf("got %+v", got.Verdict)
		}
		if got := c.Stamp(schema.Event{Message: "spawn npx ENOENT"}); got.Code != schema.STDIOSpawnENOENT {
			t.Errorf("the built-in rules are gone: %+v", got)
		}
	}
}

func TestMistakesAreToldWithTheirLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"version: 1", "version: 2", ":2: version 2 is newer"},
		{"version: 1", "", `:4: a rule file must start with "version: 1"`},
		{teamRules, "", `:1: a rule file must start`},
		{"BACKEND_AUTH", "NOPE", `:7: unknown code "MCPX_RUNTIME_NOPE"`},
		{"match: no seat for {user}", "match: transport=http & no seat for {user}", ":8: the fact transport=http stands on no line"},
		{"cause:", "because:", `:9: unknown key "because"`},
		{"cause: {user} has no seat.", "cause", `:9: expected "key: value"`},
		{"cause: {user}", "cause: {usr}", ":6: rule billing.seat uses {usr}"},
		{"cause: {user}", "cause: {user|up}", `:9: unknown filter "up"`},
		{"cause: {user} has no seat.", "weight: 101", ":9: the weight must be"},
		{"cause: {user} has no seat.", "where: user ~ (", ":9: error parsing regexp"},
		{"the @ledger", "the @ledgers", ":8: no set is named @ledgers"},
		{"the @ledger", "the (ledger", ":8: brackets must pair up"},
		{"the @ledger", "the ledger | ", ":8: \"\" needs at least one word"},
		{"seats add {user}", `seats add "{user}"`, ":10: {user} must not stand within quotes"},
		{"/seats", "/{user}", ":11: a link cannot hold a placeholder"},
		{"in the books", "in the attic", ":13: rule billing.seat does not match this example"},
		{"cause: {user} has no seat.", "weight: 5", ":13: rule billing.seat matches this example, but rule http.403 outweighs it"},
		{"in the canteen", "in the ledger", ":14: this near miss gets MCPX_RUNTIME_BACKEND_AUTH"},
		{"billing.chatter", "billing.seat", `:16: the name "billing.seat" is taken`},
		{"code: harmless", "", `:16: rule billing.chatter needs a "code:" line`},
		{"example: will retry: ledger sync failed", "", `:16: rule billing.chatter needs an "example:" line`},
	} {
		_, err := load(t, []byte(strings.Replace(teamRules, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), "team.rules"+c.want) {
			t.Errorf("with %q: got %v, want %s", c.new, err, c.want)
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "absent.rules")); err == nil || !strings.Contains(err.Error(), "absent.rules") {
		t.Errorf("a missing file: got %v", err)
	}
}

func TestTheManualsRuleFileLoads(t *testing.T) {
	manual, err := os.ReadFile("../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(manual), "```text")
	sample, _, _ := strings.Cut(rest, "```")
	if _, err := load(t, []byte(sample)); err != nil {
		t.Error(err)
	}
}
