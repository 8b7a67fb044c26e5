package wrapline

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Binary is a lasting path to mcpx.
type Binary struct {
	Path string
	// CopyOf is set if Path is a copy that Install has to make.
	CopyOf string
}

// builtByGoRun matches the work folder of 'go run', and an entry of the build cache.
var builtByGoRun = regexp.MustCompile(`/go-build\d+/b\d+/|/[0-9a-f]{64}-d/[^/]+$`)

// Lasting picks a path to the running program that will still work tomorrow.
// It writes nothing.
func Lasting(dir datadir.Dir) (Binary, error) {
	running, err := os.Executable()
	if err != nil {
		return Binary{}, fmt.Errorf("cannot find the path of mcpx itself: %w", err)
	}
	return lasting(running, dir), nil
}

func lasting(running string, dir datadir.Dir) Binary {
	if builtByGoRun.MatchString(filepath.ToSlash(running)) || isTemporary(running) && !isTemporary(string(dir)) {
		name := "mcpx"
		if strings.EqualFold(filepath.Ext(running), ".exe") {
			name += ".exe"
		}
		return Binary{Path: dir.Path("bin", name), CopyOf: running}
	}
	// A package manager's link outlives the versioned folder that it points to.
	if link, err := exec.LookPath(filepath.Base(running)); err == nil && filepath.IsAbs(link) && sameFile(link, running) {
		return Binary{Path: link}
	}
	return Binary{Path: running}
}

// Install makes the copy, if one is needed and is not there already.
func (b Binary) Install() error {
	if b.CopyOf == "" {
		return nil
	}
	program, err := os.ReadFile(b.CopyOf)
	if err != nil {
		return err
	}
	if present, err := os.ReadFile(b.Path); err == nil && bytes.Equal(present, program) {
		return nil
	}
	if err = os.MkdirAll(filepath.Dir(b.Path), 0o700); err == nil {
		err = atomicfile.Write(b.Path, program, 0o700)
	}
	if err != nil {
		return fmt.Errorf("cannot copy mcpx to %s: %w", b.Path, err)
	}
	return nil
}

func isTemporary(path string) bool {
	inside, err := filepath.Rel(os.TempDir(), path)
	return err == nil && filepath.IsLocal(inside)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
