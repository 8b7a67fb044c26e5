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
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/broker"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Target says where a backup goes back to.
type Target struct {
	Dir datadir.Dir
	// Outside, if set, is a NATS that has none of the streams yet. Else the log goes into Dir.
	Outside *bus.Bus
	// Replace allows a Dir that has data. That data is moved aside, not deleted.
	Replace bool
}

// Restore checks the whole backup, and then brings it back. It returns the
// folder that holds what it replaced, if anything.
func Restore(ctx context.Context, file string, target Target) (aside string, err error) {
	return restore(ctx, file, file, target)
}

// RestoreFrom is Restore for a pipe. A zip file is read from its end, so the data folder holds a copy meanwhile.
func RestoreFrom(ctx context.Context, in io.Reader, target Target) (aside string, err error) {
	if err := target.Dir.Create(); err != nil {
		return "", err
	}
	copied, err := os.CreateTemp(string(target.Dir), "restoring-*.zip")
	if err != nil {
		return "", err
	}
	defer os.Remove(copied.Name())
	_, err = io.Copy(copied, in)
	if err = errors.Join(err, copied.Close()); err != nil {
		return "", err
	}
	return restore(ctx, copied.Name(), "the input", target)
}

func restore(ctx context.Context, file, shownAs string, target Target) (aside string, err error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return "", fmt.Errorf("cannot read %s as a backup of mcpx: %w", shownAs, err)
	}
	defer archive.Close()
	contents, err := verify(&archive.Reader, shownAs)
	if err != nil {
		return "", err
	}
	lock, err := target.Dir.TryLock()
	if errors.Is(err, datadir.ErrLocked) || err == nil && target.Dir.Serving() {
		err = fmt.Errorf("the data folder %s is in use; stop 'mcpx serve' first", target.Dir)
	}
	if lock != nil {
		defer lock.Release()
	}
	if err != nil {
		return "", err
	}
	old := inTheWay(target.Dir)
	if len(old) > 0 && !target.Replace {
		return "", fmt.Errorf("the data folder %s has data; name an empty one with --data, or add --replace to move that data aside", target.Dir)
	}

	// All is laid out beside the old data first, so that a failure leaves that as it was.
	staging := datadir.Dir(target.Dir.Path("restoring"))
	defer os.RemoveAll(string(staging))
	if err := errors.Join(os.RemoveAll(string(staging)), restoreFiles(&archive.Reader, staging)); err != nil {
		return "", err
	}
	if err := restoreLog(ctx, archive, contents, staging, target.Outside); err != nil {
		return "", err
	}
	if len(old) > 0 {
		aside = target.Dir.Path("replaced-" + time.Now().UTC().Format("20060102T150405.000"))
	}
	return aside, swapIn(target.Dir, staging, old, aside)
}

// verify reads every entry, which checks its CRC.
func verify(archive *zip.Reader, file string) (contents manifest, err error) {
	content, err := fs.ReadFile(archive, manifestName)
	if err == nil {
		err = json.Unmarshal(content, &contents) // it reads the version also if other fields have changed their form
	}
	if contents.V > format {
		return contents, datadir.NewerFormat(file, contents.V, format)
	}
	if err != nil {
		return contents, fmt.Errorf("%s is no backup of mcpx: it has no readable %s", file, manifestName)
	}
	for _, stream := range streamOrder {
		if contents.Streams[stream].Config == nil {
			return contents, fmt.Errorf("%s lacks the stream %s", file, stream)
		}
	}
	for _, entry := range archive.File {
		reader, err := entry.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, reader)
			err = errors.Join(err, reader.Close())
		}
		if err != nil {
			return contents, fmt.Errorf("%s is damaged at %s: %w", file, entry.Name, err)
		}
	}
	return contents, nil
}

// inTheWay lists the folder's data that a restore would replace.
func inTheWay(dir datadir.Dir) (names []string) {
	entries, _ := os.ReadDir(string(dir))
	for _, entry := range entries {
		name, path := entry.Name(), dir.Path(entry.Name())
		if inside, err := os.ReadDir(path); err == nil && len(inside) == 0 {
			continue
		}
		if slices.Contains(kept, name) || path == dir.Log() || strings.HasPrefix(path, dir.Database()) {
			names = append(names, name)
		}
	}
	return names
}

func restoreFiles(archive *zip.Reader, dir datadir.Dir) error {
	for _, entry := range archive.File {
		name, isFile := strings.CutPrefix(entry.Name, "files/")
		if !isFile || entry.FileInfo().IsDir() {
			continue
		}
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the backup names a file outside the data folder: %q", name)
		}
		content, err := fs.ReadFile(archive, entry.Name)
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(dir.Path(name)), 0o700)); err != nil {
			return err
		}
		if err := atomicfile.Write(dir.Path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func restoreLog(ctx context.Context, archive fs.FS, contents manifest, dir datadir.Dir, b *bus.Bus) error {
	if b == nil {
		credentials, err := auth.Load(dir)
		if err != nil {
			return err
		}
		server, err := broker.Start(broker.Config{Store: dir.Log(), Address: "127.0.0.1:0", Users: credentials.Users()})
		if err != nil {
			return err
		}
		defer server.Stop()
		if b, err = bus.Dial(ctx, auth.ServiceName+":"+credentials.Service+"@"+server.Address()); err != nil {
			return err
		}
		defer b.Close()
	}
	for _, stream := range streamOrder {
		if _, err := b.Info(ctx, stream); err == nil {
			return fmt.Errorf("that NATS already has the stream %s; restore before any stage starts there", stream)
		} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
	}
	for _, stream := range streamOrder {
		snapshot, err := archive.Open("streams/" + stream)
		if err == nil {
			err = errors.Join(b.Restore(ctx, stream, contents.Streams[stream], snapshot), snapshot.Close())
		}
		if err != nil {
			return fmt.Errorf("cannot restore the stream %s: %w", stream, err)
		}
	}
	// The saved consumer can be ahead of the saved stream, and would skip new events.
	return b.Rewind(ctx, bus.ClassifierConsumer, bus.From{Stream: bus.RawStream, After: contents.Classified})
}

func swapIn(dir, staging datadir.Dir, old []string, aside string) error {
	for _, name := range old {
		if err := errors.Join(os.MkdirAll(aside, 0o700), os.Rename(dir.Path(name), filepath.Join(aside, name))); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(string(staging))
	for _, entry := range entries {
		_ = os.Remove(dir.Path(entry.Name())) // an empty folder of that name
		err = errors.Join(err, os.Rename(staging.Path(entry.Name()), dir.Path(entry.Name())))
	}
	return err
}
