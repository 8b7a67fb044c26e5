//go:build unix

package compat

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/schema"
)

// What a laptop keeps in private/ is full of paths, so it is saved apart from the log, with this in place of the home folder.
const homeMark = "@HOME@"

const laptopScript = "notes.sh"

func newLaptop(t *testing.T, scriptMode os.FileMode, toolDescription string) *testrig.Home {
	home := testrig.NewHome(t)
	home.WriteFile(home.Data.Path("machine.json"), machineRecord, 0o600)
	home.WriteFile(".mcp.json", `{"mcpServers":{"notes":{"command":"./`+laptopScript+`"}}}`, 0o644)
	home.WriteFile(laptopScript, "#!/bin/sh\nexec '"+testrig.Binary(t, fakemcp.Program)+"' -description "+toolDescription+"\n", scriptMode)
	return home
}

// recordLaptop makes an approval, pinned tools, a noted config, a fix that can be undone and a monitored connection.
func recordLaptop(t *testing.T, folder string) (fixID string) {
	home := newLaptop(t, 0o644, "first")
	home.Run("approve", "notes").Want(0)
	home.Run("doctor").Want(1)
	var fix struct{ ID string }
	home.Run("fix", "notes", "--execute", "-o", "json").Want(0).JSON(&fix)
	home.Run("doctor").Want(0)
	home.Env = append(home.Env, "PATH="+home.Dir) // a connection keeps it
	home.Run("connections", "add", "watched", "--", "watched-mcp").Want(0)
	write(t, filepath.Join(folder, laptopFile), pack(t, home, func(name string, content []byte) []byte {
		// A project is known by a hash of its path, which no other machine has.
		if !strings.HasPrefix(name, "private/") || name == "private/projects.json" {
			return nil
		}
		return bytes.ReplaceAll(content, []byte(home.Dir), []byte(homeMark))
	}))
	return fix.ID
}

func checkLaptop(t *testing.T, folder, fixID string) {
	home := newLaptop(t, 0o755, "second")
	archive, err := zip.OpenReader(filepath.Join(folder, laptopFile))
	testrig.Must(t, err)
	defer archive.Close()
	for _, entry := range archive.File {
		content, err := fs.ReadFile(archive, entry.Name)
		testrig.Must(t, err)
		home.WriteFile(home.Data.Path(entry.Name), strings.ReplaceAll(string(content), homeMark, home.Dir), 0o600)
	}
	if listed := home.Run("connections", "list").Want(0).Stdout; !strings.Contains(listed, "watched-mcp") {
		t.Errorf("the connection is gone: %s", listed)
	}
	// It takes the approval to start the server, and the pins to see that its tool has changed.
	if found := home.Run("doctor").Stdout; !strings.Contains(found, string(schema.QuarantineToolChanged)) {
		t.Errorf("the approval or the pins are gone: %s", found)
	}
	home.Run("fix", "--undo", fixID).Want(0)
	if info, err := os.Stat(filepath.Join(home.WorkDir, laptopScript)); err != nil || info.Mode().Perm()&0o100 != 0 {
		t.Errorf("the fix was not undone: %v", err)
	}
}
