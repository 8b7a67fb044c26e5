package clientlog_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func ids(events []schema.Event) (ids []string) {
	for _, event := range events {
		ids = append(ids, event.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

func TestALogInPiecesGivesTheSameEventsThroughRestarts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for client, path := range logs {
		whole, pieces := newMachine(t), newMachine(t)
		var text string
		for _, c := range attempts {
			// A fall-back withdraws a failure only if its line comes within a second.
			if c.client == client && !strings.Contains(c.script, "falling back") {
				text += whole.lines(client, c.script)
			}
		}
		whole.add(path, text)
		var got []schema.Event
		for reader := pieces.reader(); text != ""; {
			cut := min(len(text), 1+random.IntN(150))
			pieces.add(path, text[:cut])
			if text = text[cut:]; random.IntN(4) == 0 {
				reader = pieces.reader()
			}
			got = append(got, pieces.collect(reader.Poll)...)
		}
		got = append(got, pieces.read()...)
		if want := whole.read(); len(want) == 0 || !slices.Equal(ids(got), ids(want)) {
			t.Errorf("%s:\n got %s\nwant %s", client, summary(got), summary(want))
		}
		if again := pieces.read(); len(again) > 0 {
			t.Errorf("%s: a further run gave %s", client, summary(again))
		}
	}
}

func TestRotationLosesAndRepeatsNothing(t *testing.T) {
	renamed := func(ending string) func(string) error {
		return func(path string) error { return os.Rename(path, strings.TrimSuffix(path, ".log")+ending) }
	}
	for name, rotate := range map[string]func(path string) error{
		"renamed with a number behind": renamed(".log.1"),
		"renamed with a number inside": renamed(".1.log"),
		"numbered like a server":       renamed("1.log"),
		"copied and truncated": func(path string) error {
			content, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path+".1", content, 0o644), os.Truncate(path, 0))
		},
	} {
		for _, restart := range []bool{false, true} {
			m := newMachine(t)
			const path = ".config/Claude/logs/mcp-server-s3.log"
			write := func(script string) { m.add(path, strings.ReplaceAll(m.lines("claude-desktop", script), "[s]", "[s3]")) }
			reader := m.reader()
			write(desktopWorks)
			got := m.collect(reader.Poll)
			write(desktopFails + "\n" + desktopStart)
			testrig.Must(t, rotate(m.env.InHome(path)))
			write(desktopReply + "\n" + desktopFails + "\n" + desktopWorks)
			if restart {
				reader = m.reader()
			}
			got = slices.Concat(got, m.collect(reader.Poll), m.collect(reader.Read), m.read())
			if summary(got) != "ok RUNTIME_MODULE_MISSING ok RUNTIME_MODULE_MISSING ok" || slices.ContainsFunc(got, func(e schema.Event) bool { return e.Server != "s3" }) {
				t.Errorf("%s, restart %v: got %s", name, restart, summary(got))
			}
		}
	}
}

func TestATruncatedLogIsReadFromItsStart(t *testing.T) {
	for client, path := range logs {
		m := newMachine(t)
		reader := m.reader()
		for _, starts := range []int{2, 1, 3} { // shorter than before, then longer
			m.WriteFile(m.env.InHome(path), m.lines(client, strings.Repeat(works[client]+"\n", starts)), 0o644)
			if got := m.collect(reader.Poll); len(got) != starts {
				t.Errorf("%s: %d starts gave %s", client, starts, summary(got))
			}
		}
	}
}

func TestALastLineWithoutItsEndCountsOnceItIsSurelyWhole(t *testing.T) {
	m := newMachine(t)
	m.add(logs["claude-code"], strings.TrimSpace(m.lines("claude-code", codeWorks)))
	m.add(logs["vscode"], strings.TrimSpace(m.lines("vscode", vscodeWorks)))
	if got := m.read(); len(got) != 1 || got[0].Client != "claude-code" {
		t.Errorf("while the logs are fresh: %+v", got)
	}
	testrig.Must(t, os.Chtimes(m.env.InHome(logs["vscode"]), m.clock, m.clock))
	m.add(logs["claude-code"], "\n")
	if got := m.read(); len(got) != 1 || got[0].Client != "vscode" {
		t.Errorf("once they have rested: %+v", got)
	}
}

func TestAFailureInALogThatNeverRestsIsGivenOut(t *testing.T) {
	m := newMachine(t)
	reader := m.reader()
	m.add(logs["claude-desktop"], m.lines("claude-desktop", desktopFails))
	var got []schema.Event
	for i := range 20 {
		m.add(logs["claude-desktop"], fmt.Sprintln("a child that lives on says", i))
		got = append(got, m.collect(reader.Poll)...)
	}
	if len(got) != 1 {
		t.Errorf("got %s", summary(got))
	}
}

func TestLinesStayUnreadUntilTheyAreStored(t *testing.T) {
	m := newMachine(t)
	m.add(logs["cursor"], m.lines("cursor", cursorWorks))
	reader, full := m.reader(), errors.New("the log is full")
	if err := reader.Poll(t.Context(), func(context.Context, []schema.Event) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	if got := summary(m.collect(reader.Poll)); got != "ok" {
		t.Errorf("the next try gave %q", got)
	}
}

func TestOnlyLinesWrittenWhileFollowingAreNews(t *testing.T) {
	m := newMachine(t)
	yesterday := m.clock
	m.add(logs["claude-code"], m.lines("claude-code", codeWorks))
	m.clock = time.Now().Add(3 * time.Hour) // as a log from further east seems
	m.add(logs["vscode"], m.lines("vscode", vscodeWorks))
	testrig.Must(t, os.Chtimes(m.env.InHome(logs["vscode"]), yesterday, yesterday))
	reader := m.reader()
	m.clock = time.Now()
	m.add(logs["cursor"], m.lines("cursor", cursorWorks))
	events := m.collect(reader.Poll)
	if len(events) != 3 || slices.ContainsFunc(events, func(e schema.Event) bool { return e.Backfill == (e.Client == "cursor") }) {
		t.Errorf("got %+v", events)
	}
}

func TestALogInAnUnknownFormIsReportedOnce(t *testing.T) {
	m := newMachine(t)
	m.add(logs["cursor"], m.lines("cursor", cursorWorks))
	reader := m.reader()
	var problems []error
	reader.Problem = func(err error) { problems = append(problems, err) }
	for range 2 {
		m.add(logs["vscode"], "10:00 | INFO | Discovered 2 tools\n")
		m.collect(reader.Read)
	}
	if len(problems) != 1 || !strings.Contains(problems[0].Error(), logs["vscode"]) {
		t.Errorf("got %v", problems)
	}
}
