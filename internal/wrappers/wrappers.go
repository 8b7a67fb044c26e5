// Package wrappers tells which config entries have a running 'mcpx wrap', and
// whether it still runs what the entry says.
//
// Each wrapper holds a lock on an empty file, whose name says all. The system
// drops the lock however the wrapper ends.
package wrappers

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// litterAge tells the file of a killed wrapper from one that is about to be locked.
const litterAge = time.Minute

func folder(dir datadir.Dir) string { return dir.Private("wrappers") }

func serverPart(entry clientconfig.Entry) string {
	return fmt.Sprintf("v1-%.12x-", sha256.Sum256(fmt.Appendf(nil, "%q%q", entry.Proxy, entry.Name)))
}

func settingsPart(entry clientconfig.Entry) string {
	entry.Wrapped = nil // the wrapper's coming and going changes nothing for the server
	return fmt.Sprintf("%.16s-", entry.Fingerprint())
}

// Same reports whether two readings of an entry start the same server.
func Same(a, b clientconfig.Entry) bool { return settingsPart(a) == settingsPart(b) }

// Announce shows this process as a wrapper that runs entry, until withdraw is called.
func Announce(dir datadir.Dir, entry clientconfig.Entry) (withdraw func(), err error) {
	if err := os.MkdirAll(folder(dir), 0o700); err != nil {
		return nil, err
	}
	Look(dir, entry) // clears away what killed wrappers have left
	lock := flock.New(filepath.Join(folder(dir), serverPart(entry)+settingsPart(entry)+rand.Text()))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() {
		_ = lock.Close()
		_ = os.Remove(lock.Path()) // an unlocked file counts for nothing
	}, nil
}

// Look reports whether any wrapper runs for entry, and whether one runs other settings than it has now.
func Look(dir datadir.Dir, entry clientconfig.Entry) (running, drifted bool) {
	files, _ := os.ReadDir(folder(dir)) // no folder, no wrappers
	for _, file := range files {
		rest, ours := strings.CutPrefix(file.Name(), serverPart(entry))
		if ours && held(filepath.Join(folder(dir), file.Name())) {
			running, drifted = true, drifted || !strings.HasPrefix(rest, settingsPart(entry))
		}
	}
	return running, drifted
}

func held(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Close()
	if info, gone := os.Stat(path); free && gone == nil && time.Since(info.ModTime()) > litterAge {
		_ = os.Remove(path)
	}
	return err == nil && !free
}

// Edited is the message of the drift of an entry that is still in its file.
func Edited(entry clientconfig.Entry) string {
	return fmt.Sprintf("the entry in %s was edited after its server started, which still runs with the old settings", entry.Path)
}

// Drift is the raw event for a wrapper that runs other settings than are stored.
func Drift(message string) schema.Event {
	return schema.Event{Kind: schema.KindFailure, Phase: "config", Code: "MCPX_CONFIG_DRIFT", Survived: true, Message: message}
}
