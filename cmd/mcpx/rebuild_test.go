package main

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func reportedServer(home *testrig.Home, args ...string) view.Server {
	var servers []view.Server
	home.Report(append(args, "-o", "json")...).Want(0).JSON(&servers)
	return servers[0]
}

func TestReclassifiedVerdictsLastAndAlarmNobody(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	rules := home.WriteFile("team.rules", `version: 1

rule: team.gnomes
code: MCPX_CONFIG_MISSING_SECRET
weight: 90
match: gnomes have left
example: the gnomes have left us
`, 0o600)
	home.Pipe(`{"server":"wiki","message":"the gnomes have left the burrow"}`+"\n"+`{"server":"zip","message":"spawn npx ENOENT"}`, "emit").Want(0)
	service := home.Serve("--rules", "team.rules")
	// First with the service's rules, and then with the same by name.
	for _, run := range []struct {
		flags   []string
		changed int
	}{{nil, 1}, {[]string{"--rules", rules}, 0}} {
		var result struct{ Examined, Reclassified int }
		home.Run(append([]string{"rebuild", "--reclassify", "-o", "json"}, run.flags...)...).Want(0).JSON(&result)
		if result.Examined != 2 || result.Reclassified != run.changed {
			t.Errorf("got %+v, want %d changed", result, run.changed)
		}
	}
	log, err := bus.DialLocal(t.Context(), home.Data)
	testrig.Must(t, err)
	defer log.Close()
	home.Pipe(`{"server":"last","kind":"ok"}`, "emit").Want(0)
	testrig.Eventually(t, "the last change of state", func() bool {
		return len(testrig.Stored(t, log, bus.StateStream, bus.State.Under("healthy"))) == 1
	})
	if changes := testrig.Stored(t, log, bus.StateStream); len(changes) != 3 {
		t.Errorf("%d changes of state for three events", len(changes))
	}
	service.Stop()

	testrig.Must(t, os.Remove(home.Data.Database()))
	home.Run("rebuild").Want(0)
	if wiki := reportedServer(home, "--server", "wiki"); wiki.Code != schema.ConfigMissingSecret || wiki.Failures != 1 {
		t.Errorf("after a later rebuild: %+v", wiki)
	}
}

func TestMute(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.Pipe(`{"proxy":"a","server":"git"}`+"\n"+`{"proxy":"b","server":"git"}`, "emit").Want(0)
	for args, problem := range map[string]string{
		"git": "pick one with --proxy", "gi": `did you mean "git"`, "git --for soon": "such as 90m", "git --off --for 1h": "neither",
	} {
		if got := home.Run(strings.Fields("mute " + args)...).Want(2).Stderr; !strings.Contains(got, problem) {
			t.Errorf("mute %s: %s", args, got)
		}
	}
	home.Run("mute", "git", "--proxy", "b", "--for", "2d").Want(0)
	if mute := reportedServer(home, "--proxy", "b").Mute; mute == nil || mute.Until.Sub(mute.Time).Hours() != 48 || reportedServer(home, "--proxy", "a").Mute != nil {
		t.Errorf("the mute is %+v", mute)
	}
	home.Run("mute", "git", "--proxy", "b", "--off").Want(0)
	if mute := reportedServer(home, "--proxy", "b").Mute; mute != nil {
		t.Errorf("still muted: %+v", mute)
	}
}
