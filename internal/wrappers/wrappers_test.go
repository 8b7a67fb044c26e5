package wrappers

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/wrapline"
)

func TestLookFollowsTheWrappersOfAnEntry(t *testing.T) {
	dir := datadir.Dir(t.TempDir())
	old := clientconfig.Entry{Proxy: "box/zed", Name: "shop", Command: "shop", Wrapped: &wrapline.Line{Binary: "mcpx"}}
	edited, unwrapped, other := old, old, old
	edited.Args, unwrapped.Wrapped, other.Proxy = []string{"--fast"}, nil, "box/cursor"
	want := func(entry clientconfig.Entry, wantRunning, wantDrifted bool) {
		t.Helper()
		if running, drifted := Look(dir, entry); running != wantRunning || drifted != wantDrifted {
			t.Errorf("running %t, drifted %t", running, drifted)
		}
	}
	want(old, false, false)
	first, err := Announce(dir, old)
	testrig.Must(t, err)
	want(old, true, false)
	want(unwrapped, true, false)
	want(edited, true, true)
	want(other, false, false)

	second, err := Announce(dir, edited)
	testrig.Must(t, err)
	want(edited, true, true)
	first()
	want(edited, true, false)
	second()
	want(edited, false, false)

	litter := filepath.Join(folder(dir), serverPart(old)+settingsPart(old)+"KILLED")
	testrig.Must(t, os.WriteFile(litter, nil, 0o600))
	testrig.Must(t, os.Chtimes(litter, time.Time{}, time.Now().Add(-2*litterAge)))
	want(old, false, false)
	if left, _ := os.ReadDir(folder(dir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
