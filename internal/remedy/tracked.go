package remedy

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
)

// trackedByGit errs towards true: in a repository where git cannot tell, the user is asked.
func trackedByGit(ctx context.Context, path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for folder := filepath.Dir(path); !exists(filepath.Join(folder, ".git")); folder = filepath.Dir(folder) {
		if folder == filepath.Dir(folder) {
			return false
		}
	}
	// A repository's own settings could name a program for fsmonitor.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "--literal-pathspecs",
		"ls-files", "--error-unmatch", "--", filepath.Base(path))
	git.Dir = filepath.Dir(path)
	exit, failed := errors.AsType[*exec.ExitError](git.Run())
	return !failed || exit.ExitCode() != 1
}
