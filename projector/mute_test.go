package projector

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestTroubleThatOutlastsAMuteIsAnnounced(t *testing.T) {
	r := newRig(t)
	mute := func(server string, m bus.Muted) {
		m.ID = bus.NewID()
		r.note(bus.Mute.Subject("edge", server), m)
	}
	// announced returns the repeats of a state so far. It ends with a change that follows them all.
	announced := func() (servers []string) {
		last := ok(bus.NewID(), 0)
		r.project(last)
		testrig.Eventually(t, "the last change", func() bool {
			return slices.ContainsFunc(r.changes(), func(c schema.StateChange) bool { return c.Server == last.Server })
		})
		for _, c := range r.changes() {
			if c.Status == c.Previous {
				servers = append(servers, fmt.Sprint(c.Server, " ", c.Status, " ", c.Cause, " ", c.Muted))
			}
		}
		return servers
	}
	for _, server := range []string{"lifted", "recovered", "extended"} {
		mute(server, bus.Muted{Time: at(1)})
	}
	mute("relapsed", bus.Muted{Time: at(1), UntilRecovered: true})
	for _, server := range []string{"lifted", "recovered", "extended", "relapsed", "expired", "never muted"} {
		r.project(failure(server, 2, missing))
	}
	r.project(ok("recovered", 3), ok("relapsed", 3), failure("relapsed", 4, missing), failure("broke later", 8, missing))
	for _, server := range []string{"lifted", "lifted", "recovered", "relapsed", "never muted"} {
		mute(server, bus.Muted{Time: time.Now(), Off: true})
	}
	mute("extended", bus.Muted{Time: at(5), Until: time.Now().Add(time.Hour)})
	mute("broke later", bus.Muted{Time: at(1), Until: at(6)})
	mute("expired", bus.Muted{Time: at(1), Until: at(6)})
	lifts := func(server string) int {
		return len(testrig.Stored(t, r.bus, bus.EventStream, bus.Mute.Subject("edge", server))) - 1
	}
	testrig.Eventually(t, "the mutes to be lifted", func() bool { return lifts("expired") > 0 && lifts("broke later") > 0 })

	const both = "[lifted failing because of MCPX_STDIO_SPAWN_ENOENT false expired failing because of MCPX_STDIO_SPAWN_ENOENT false]"
	want(t, both, announced())
	r.wantSameAsRebuild()

	r.stop()
	testrig.Must(t, removeDatabase(r.path))
	r.start()
	want(t, both+" 1", announced(), lifts("expired"))
}
