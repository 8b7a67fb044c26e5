//go:build unix

package fileedit

import (
	"io/fs"
	"os"
	"syscall"
)

func keepOwner(file *os.File, original fs.FileInfo) error {
	created, err := file.Stat()
	if err != nil {
		return err
	}
	want, have := original.Sys().(*syscall.Stat_t), created.Sys().(*syscall.Stat_t)
	if want.Uid == have.Uid && want.Gid == have.Gid {
		return nil
	}
	return file.Chown(int(want.Uid), int(want.Gid))
}

func mayWrite(path string) error {
	const writeAccess = 2
	return syscall.Access(path, writeAccess)
}
