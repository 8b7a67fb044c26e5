//go:build !unix

package fileedit

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a new file takes its folder's access list.
func keepOwner(*os.File, fs.FileInfo) error { return nil }
