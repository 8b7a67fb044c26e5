// Package backup saves a data folder and its log to one zip file, and brings them back.
//
// The file holds manifest.json, a NATS snapshot of each stream under streams/,
// and the folder's own files under files/. SQLite is left out: it comes back from the log.
package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

const (
	format       = 1
	manifestName = "manifest.json"
)

// streamOrder makes snapshots of a running log fit together: whatever an
// earlier one marks as handled is in a later one.
var streamOrder = []string{bus.RawStream, bus.ControlStream, bus.StateStream, bus.EventStream}

// kept lists what a data folder holds that cannot be made anew from the log.
var kept = []string{"machine.json", "config.toml", "private", "spool", "spool-remote", "client-logs.json", "bridges", "forwarded.json"}

type manifest struct {
	V       int                         `json:"v"`
	Release string                      `json:"release"`
	Time    time.Time                   `json:"time"`
	Streams map[string]bus.SnapshotHead `json:"streams"`
	// Classified is how far the classifier had come before the first snapshot.
	Classified uint64 `json:"classified"`
}

// WriteFile saves to a new file that only its owner may read, since it holds the folder's credentials.
func WriteFile(ctx context.Context, b *bus.Bus, dir datadir.Dir, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists; name a new file", file)
	}
	if _, err := os.Stat(filepath.Dir(file)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; make it first", filepath.Dir(file))
	}
	return atomicfile.Write(file, nil, 0o600, func(out *os.File) error {
		return errors.Join(Write(ctx, b, dir, out), out.Sync())
	})
}

// Write saves to out.
func Write(ctx context.Context, b *bus.Bus, dir datadir.Dir, out io.Writer) error {
	archive := zip.NewWriter(out)
	// Files first: a spool that is drained meanwhile is in the log by the time that is saved.
	if err := addFiles(archive, dir); err != nil {
		return err
	}
	if err := addLog(ctx, archive, b); err != nil {
		return err
	}
	return archive.Close()
}

// HasData reports whether dir holds anything that a backup saves.
func HasData(dir datadir.Dir) bool { return len(inTheWay(dir)) > 0 }

func addLog(ctx context.Context, archive *zip.Writer, b *bus.Bus) error {
	progress, err := b.Progress(ctx, bus.RawStream, bus.ClassifierConsumer)
	if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	contents := manifest{format, buildinfo.Version(), time.Now().UTC(), map[string]bus.SnapshotHead{}, progress.Done}
	for _, stream := range streamOrder {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: "streams/" + stream, Method: zip.Store}) // compressed already
		if err != nil {
			return err
		}
		if contents.Streams[stream], err = b.Snapshot(ctx, stream, entry); err != nil {
			return fmt.Errorf("cannot save the stream %s: %w", stream, err)
		}
	}
	entry, err := archive.Create(manifestName)
	if err != nil {
		return err
	}
	return json.NewEncoder(entry).Encode(contents)
}

func addFiles(archive *zip.Writer, dir datadir.Dir) error {
	folder := os.DirFS(string(dir))
	for _, root := range kept {
		err := fs.WalkDir(folder, root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(name, ".lock") {
				err = addFile(archive, folder, name)
			}
			if errors.Is(err, fs.ErrNotExist) { // never made, or removed by the running service
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func addFile(archive *zip.Writer, folder fs.FS, name string) error {
	file, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	entry, err := archive.Create(path.Join("files", name))
	if err == nil {
		_, err = io.Copy(entry, file)
	}
	return err
}
