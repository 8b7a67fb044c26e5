package remedy

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/fileedit"
)

func init() { declare(Remedy{Key: "stdio_make_executable", Plan: makeExecutable}) }

func makeExecutable(_ context.Context, c Case) (Plan, error) {
	command := c.Probe.Hints.Path
	if !isFile(command) {
		return Plan{}, needsYou("the command %s is not a file that you can reach; point it at the program in %s", c.Entry.Command, c.File.Path)
	}
	suspects := []string{command}
	if interpreter, _ := shebangOf(command); filepath.IsAbs(interpreter) {
		suspects = append(suspects, interpreter)
	}
	// A launcher such as env or sh names what it could not run. That only picks among the entry's own files.
	for _, path := range c.namedFiles() {
		if strings.Contains(c.output(), filepath.Base(path)) {
			suspects = append(suspects, path)
		}
	}
	for _, path := range suspects {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !c.lacks(path) {
			continue
		}
		// Whoever may read it may run it, and nobody else.
		mode := info.Mode() & fileedit.ModeBits
		if runnable := mode | 0o100 | mode&0o044>>2; runnable != mode {
			return Plan{
				Summary: "make " + path + " executable", MustAnswer: path != command,
				steps: []step{{Kind: kindChmod, Path: path, OldMode: mode, NewMode: runnable}},
			}, nil
		}
	}
	return Plan{}, needsYou("%s has its run bit; give one to the program that it calls, or check that the file system is not mounted noexec. %s", command, c.Fault.Cause)
}
