//go:build unix

package fleet

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

func wantSaid(t *testing.T, result testrig.Result, words string) {
	t.Helper()
	if !strings.Contains(result.Stderr, words) {
		t.Errorf("want %q in: %s", words, result.Stderr)
	}
}

func TestABackupUnderLoadHasAllThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	home, restored := testrig.NewHome(t), testrig.NewHome(t)
	service := home.Serve()
	edge := createToken(home, "edge", "proxy")
	load := startPublisher(t, edge.at(bus.Hosts(service.NATSURL)))
	awaitIngest(t, []*publisher{load})
	before, file := load.count(), filepath.Join(home.Dir, "mcpx.zip")
	home.Run("backup", file).Want(0)
	load.stop()
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v: %v", info, err)
	}
	wantSaid(t, home.Run("backup", file).Want(2), "exists")
	wantSaid(t, home.Run("restore", file).Want(2), "stop 'mcpx serve'")

	restored.Run("restore", file).Want(0)
	awaitEvents(t, restored.Data, load.acknowledged[:before])
	// The token still holds, and the log goes on from where it was saved.
	known := len(servers(restored))
	restored.Pipe(failure("new"), "emit", "--nats-url", edge.at(bus.Hosts(restored.Serve().NATSURL))).Want(0)
	awaitServers(t, restored, known+1)
}

func TestRestoreLosesNoDataThatIsThere(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.Pipe(failure("saved"), "emit").Want(0)
	home.Run("backup", "good.zip").Want(0)
	home.Pipe(failure("later"), "emit").Want(0)
	good, err := os.ReadFile(filepath.Join(home.WorkDir, "good.zip"))
	testrig.Must(t, err)
	flipped := bytes.Clone(good)
	flipped[bytes.Index(good, []byte("streams/"+bus.EventStream))+100]++
	for content, words := range map[string]string{"": "cannot read", string(good[:len(good)/2]): "cannot read", string(flipped): "damaged"} {
		wantSaid(t, home.Run("restore", "--replace", home.WriteFile("bad.zip", content, 0o600)).Want(2), words)
	}
	wantSaid(t, home.Run("restore", "good.zip").Want(2), "--replace")
	awaitServers(t, home, 2)

	home.Run("restore", "good.zip", "--replace").Want(0)
	awaitServers(t, home, 1)
	aside, _ := filepath.Glob(home.Data.Path("replaced-*"))
	if report := home.Report("--data", strings.Join(aside, "")).Want(0).Stdout; !strings.Contains(report, "later") {
		t.Errorf("the earlier data is not in %v", aside)
	}
}

func TestABackupMovesALogToAnOutsideServerAndBack(t *testing.T) {
	t.Parallel()
	single, stage, back := testrig.NewHome(t), testrig.NewHome(t), testrig.NewHome(t)
	single.Pipe(failure("before"), "emit").Want(0)
	admin := createToken(single, "admin", "service")
	there, home := filepath.Join(single.Dir, "there.zip"), filepath.Join(single.Dir, "home.zip")
	single.Run("backup", there).Want(0)

	stage.Env = append(stage.Env, "MCPX_NATS_URL="+admin.at(outsideNATS(t, single, "").client))
	stage.Run("restore", there).Want(0)
	wantSaid(t, stage.Run("restore", there, "--replace").Want(2), "already has the stream")
	service := stage.Serve()
	stage.Pipe(failure("after"), "emit").Want(0)
	awaitServers(t, stage, 2)
	service.Stop().Want(0)
	stage.Run("backup", home).Want(0)

	back.Run("restore", home).Want(0)
	awaitSameTables(t, stage.Data, back.Data)
}

func TestAMissingOrCorruptDatabaseComesBack(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	home.Pipe(failure("one")+failure("two"), "emit").Want(0)
	want := home.Report("events", "-o", "json").Want(0).Stdout
	for _, harm := range []func(){
		func() { testrig.Must(t, os.Remove(home.Data.Database())) },
		func() { home.WriteFile(home.Data.Database(), strings.Repeat("no database ", 1000), 0o600) },
	} {
		harm()
		service := home.Serve("--sync", "always")
		testrig.Eventually(t, "the same events", func() bool { return home.Report("events", "-o", "json").Stdout == want })
		service.Stop().Want(0)
	}
	if aside, err := os.ReadFile(home.Data.Database() + ".corrupt"); !bytes.HasPrefix(aside, []byte("no database")) {
		t.Errorf("the corrupt file was not set aside: %v", err)
	}
}

func TestABackupOfNothingOrToNowhereIsRefused(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	wantSaid(t, home.Run("backup", "mcpx.zip").Want(2), "nothing to back up")
	home.Pipe(failure("s"), "emit").Want(0)
	wantSaid(t, home.Run("backup", "absent/mcpx.zip").Want(2), "no folder absent")
}

// It follows the steps of docs/fleet.md.
func TestABackupIsRestoredIntoTheCluster(t *testing.T) {
	t.Parallel()
	single := testrig.NewHome(t)
	single.Pipe(failure("before"), "emit").Want(0)
	edge := createToken(single, "edge", "proxy")

	d := deployNodes(t)
	d.mount("api")
	restore := d.command("api", []string{"mcpx", "restore", "--replace", "-"})
	restore.Stdin = strings.NewReader(single.Run("backup", "-").Want(0).Stdout)
	testrig.Start(t, restore).Wait().Want(0)
	d.run("credentials", "rm", "/secrets/stages/token").Want(0)
	d.applyTokens()
	d.up("classifier-1", "api")
	single.Pipe(failure("after"), "emit", "--nats-url", edge.at(d.hosts(0)...)).Want(0)

	back := testrig.NewHome(t)
	back.Pipe(d.execute("api", "mcpx", "backup", "-").Want(0).Stdout, "restore", "-").Want(0)
	awaitServers(t, back, 2)
	awaitSameTables(t, d.data("api"), back.Data)
}
