package testrig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// startEnviron is the environment from before any test gave itself a scratch
// home, which would send the compiler to an empty cache.
var startEnviron = os.Environ()

var built sync.Map

// Root is the folder of go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Binary builds a program of this module, such as "./cmd/mcpx", and returns its
// path. All test packages share one folder of programs, which git ignores, and
// the compiler links one anew only when its source has changed.
func Binary(t testing.TB, pkg string) string {
	t.Helper()
	build, _ := built.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return buildBinary(pkg) }))
	binary, err := build.(func() (string, error))()
	Must(t, err)
	return binary
}

func buildBinary(pkg string) (string, error) {
	folder := filepath.Join(Root(), ".testbin")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	binary := filepath.Join(folder, path.Base(strings.TrimSuffix(pkg, "/v2")))
	lock := flock.New(binary + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	noteSources()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, pkg)
	build.Dir, build.Env = Root(), startEnviron
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, output)
	}
	return binary, nil
}

// noteSources lists the module's folders. The cache of `go test` sees what a
// test opens but not what its child compiles, and would serve a stale result.
func noteSources() {
	root := Root()
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
