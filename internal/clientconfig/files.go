package clientconfig

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

func ancestors(folder string) []string {
	folders := []string{folder}
	for parent := filepath.Dir(folder); parent != folder; folder, parent = parent, filepath.Dir(parent) {
		folders = append(folders, parent)
	}
	return folders
}

func isRepository(folder string) bool { return exists(filepath.Join(folder, ".git")) }

// repositoryOf is the root of the repository that folder lies in, or else folder.
func repositoryOf(folder string) string {
	folders := ancestors(folder)
	return folders[max(0, slices.IndexFunc(folders, isRepository))]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func subfolders(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// canonical resolves links, so that one folder has one name.
func canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// samePath does not follow a link in the last element: a project's file that
// links to the user's is still the project's.
func samePath(a, b string) bool {
	return filepath.Base(a) == filepath.Base(b) && (a == b || sameFolder(filepath.Dir(a), filepath.Dir(b)))
}

func sameFolder(a, b string) bool {
	if filepath.Clean(a) == filepath.Clean(b) {
		return true
	}
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func within(path, folder string) bool {
	return slices.ContainsFunc(ancestors(canonical(path)), func(above string) bool { return sameFolder(above, folder) })
}

const maxFileBytes = 128 << 20

// readFile refuses what a repository could use to stall its reader: a pipe, a device, a huge file.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder, not a file", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, info.Size()+1<<20))
}

// readEnd is at most the last limit bytes of a file; nil if it cannot be read.
func readEnd(path string, limit int64) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	end := make([]byte, min(limit, info.Size()))
	n, _ := file.ReadAt(end, info.Size()-int64(len(end)))
	return end[:n]
}
