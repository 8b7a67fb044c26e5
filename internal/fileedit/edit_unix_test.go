//go:build unix

package fileedit

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestReplaceKeepsModeOwnerAndSymlink(t *testing.T) {
	target, link := write(t, "old"), filepath.Join(t.TempDir(), "link.json")
	owner := os.Getuid()
	if owner == 0 {
		owner = 4321
	}
	err := errors.Join(os.Symlink(target, link), os.Chown(target, owner, -1), os.Chmod(target, 0o664))
	if err = errors.Join(err, replace(link, []byte("old"), []byte("new"))); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(target)
	info, _ := os.Stat(target)
	if to, _ := os.Readlink(link); to != target || string(content) != "new" {
		t.Errorf("the link leads to %q, and the target holds %q", to, content)
	}
	if uid := info.Sys().(*syscall.Stat_t).Uid; info.Mode() != 0o664 || int(uid) != owner {
		t.Errorf("mode %v, owner %d", info.Mode(), uid)
	}
}
