//go:build !unix

package fileedit

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a new file takes its folder's access list.
func keepOwner(*os.File, fs.FileInfo) error { return nil }

// mayWrite sees only a file's read-only attribute; the write itself meets the rest.
func mayWrite(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() && info.Mode()&0o200 == 0 {
		return fs.ErrPermission
	}
	return err
}
