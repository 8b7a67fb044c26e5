//go:build unix

package compat

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

const refusal = "has format version 99, and this mcpx reads up to"

var serve = []string{"serve", "--nats", "127.0.0.1:0", "--http", "127.0.0.1:0"}

func checkNewerFormats(t *testing.T, folder string) {
	for name, meet := range map[string]func(*testing.T, *testrig.Home) (said string){
		"tokens.json":  newerFile("private/tokens.json", `"v": ?\d+`, `"v":99`),
		"machine.json": newerFile("machine.json", `"v": ?\d+`, `"v":99`),
		"config.toml":  newerFile("config.toml", `version = \d+`, "version = 99"),
		"mcpx.db":      newerDatabase,
		"the log":      newerLog,
		"the spool":    newerSpool,
		"a backup":     newerBackup,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if said := meet(t, unpack(t, folder)); !strings.Contains(said, refusal) || !strings.Contains(said, "upgrade mcpx") {
				t.Errorf("got: %s", said)
			}
		})
	}
}

func newerFile(name, version, newer string) func(*testing.T, *testrig.Home) string {
	return func(t *testing.T, home *testrig.Home) string {
		file := home.Data.Path(name)
		return refusedUntouched(t, home, file, regexp.MustCompile(version).ReplaceAll(read(t, file), []byte(newer)))
	}
}

func refusedUntouched(t *testing.T, home *testrig.Home, file string, content []byte) string {
	write(t, file, content)
	said := home.Run(serve...).Want(2).Stderr
	if !bytes.Equal(read(t, file), content) {
		t.Error("the file was changed")
	}
	return said
}

func newerDatabase(t *testing.T, home *testrig.Home) string {
	const userVersionAt = 60 // in SQLite's header
	content := read(t, home.Data.Database())
	binary.BigEndian.PutUint32(content[userVersionAt:], 99)
	refusedUntouched(t, home, home.Data.Database(), content)
	return home.Report().Want(2).Stderr
}

func newerLog(t *testing.T, home *testrig.Home) string {
	service := home.Serve()
	credentials, err := auth.Load(home.Data)
	testrig.Must(t, err)
	js, err := jetstream.New(testrig.Dial(t, auth.ServiceName+":"+credentials.Service+"@"+bus.Hosts(service.NATSURL)).Conn())
	testrig.Must(t, err)
	stream, err := js.Stream(t.Context(), bus.EventStream)
	testrig.Must(t, err)
	config := stream.CachedInfo().Config
	config.Metadata["mcpx.format"] = "99"
	_, err = js.UpdateStream(t.Context(), config)
	testrig.Must(t, err)
	service.Stop().Want(0)
	return home.Run(serve...).Want(2).Stderr
}

// A newer emitter's spool stops no service: it waits for the upgrade, and status says so.
func newerSpool(t *testing.T, home *testrig.Home) (said string) {
	files, _ := filepath.Glob(filepath.Join(home.Data.Spool(), "*.v*"))
	newer := filepath.Join(home.Data.Spool(), regexp.MustCompile(`\.v\d+\.`).ReplaceAllString(filepath.Base(files[0]), ".v99."))
	testrig.Must(t, os.Rename(files[0], newer))
	home.Serve()
	testrig.Eventually(t, "status to tell", func() bool {
		status := home.Run("status")
		said = status.Stdout
		return status.Status == 1
	})
	read(t, newer)
	return said
}

func newerBackup(t *testing.T, home *testrig.Home) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	manifest, err := archive.Create("manifest.json")
	testrig.Must(t, err)
	_, err = manifest.Write([]byte(`{"v":99,"streams":"in a form that is not known yet"}`))
	testrig.Must(t, err)
	testrig.Must(t, archive.Close())
	return home.Run("restore", "--replace", home.WriteFile(backupFile, packed.String(), 0o600)).Want(2).Stderr
}
