//go:build unix

package compat

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

var recordAs = flag.String("record", "", "save today's data folder and API as those of this release")

func TestEachReleaseIsStillServed(t *testing.T) {
	api := currentPromises(t)
	// Today's is recorded at every run, so that recording is known to work when a release needs it.
	today := filepath.Join(t.TempDir(), "today")
	if *recordAs != "" {
		today = filepath.Join(releasesFolder(), *recordAs)
	}
	record(t, today, api)
	releases, _ := filepath.Glob(filepath.Join(releasesFolder(), "v*"))
	if len(releases) == 0 {
		t.Error("no release is recorded")
	}
	for _, folder := range slices.Compact(append(releases, today)) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			for promise := range strings.Lines(string(read(t, filepath.Join(folder, promisesFile)))) {
				if promise = strings.TrimSpace(promise); !api[promise] {
					t.Errorf("gone or changed: %s", promise)
				}
			}
			checkData(t, folder)
		})
	}
	t.Run("a newer format is refused", func(t *testing.T) { checkNewerFormats(t, today) })
}

func releasesFolder() string { return filepath.Join(testrig.Root(), "internal", "compat", "testdata") }

func checkData(t *testing.T, folder string) {
	var want expected
	testrig.Must(t, json.Unmarshal(read(t, filepath.Join(folder, expectedFile)), &want))
	wantReports := func(home *testrig.Home, when string) {
		for _, name := range slices.Sorted(maps.Keys(want.Reports)) {
			if difference := differ(want.Reports[name], report(home, name)); difference != "" {
				t.Errorf("%s: %s%s", when, name, difference)
			}
		}
	}
	home := unpack(t, folder)
	wantReports(home, "as stored")

	service := home.Serve()
	testrig.Eventually(t, "the spooled event", func() bool { return strings.Contains(home.Report("--proxy", "spooler").Stdout, "late") })
	wantReports(home, "under the service")
	if aside, _ := filepath.Glob(home.Data.Database() + ".[oc]*"); len(aside) > 0 {
		t.Errorf("the database was set aside: %v", aside)
	}
	testrig.Dial(t, "reader:"+want.Secret+"@"+bus.Hosts(service.NATSURL))
	home.Env = append(home.Env, "MCPX_TOKEN="+want.Secret)
	home.Report("--url", service.HTTPURL).Want(0)
	home.Run("rebuild").Want(0)
	wantReports(home, "rebuilt from the log")

	restored := testrig.NewHome(t)
	restored.Run("restore", filepath.Join(folder, backupFile)).Want(0)
	wantReports(restored, "restored from the backup")

	checkLaptop(t, folder, want.FixID)
}

// differ names the first value of old that is not in now. New fields are no difference.
func differ(old, now any) string {
	switch old := old.(type) {
	case []row:
		rows := now.([]row)
		if len(rows) != len(old) {
			return fmt.Sprintf(" has %d rows, and had %d", len(rows), len(old))
		}
		for i := range old {
			if difference := differ(old[i], rows[i]); difference != "" {
				return fmt.Sprintf("[%d]%s", i, difference)
			}
		}
	case row:
		fields, _ := now.(row)
		for _, key := range slices.Sorted(maps.Keys(old)) {
			if difference := differ(old[key], fields[key]); difference != "" {
				return "." + key + difference
			}
		}
	default:
		if fmt.Sprint(old) != fmt.Sprint(now) {
			return fmt.Sprintf(" is %v, and was %v", now, old)
		}
	}
	return ""
}
