package remedy

import (
	"context"
	"os"

	"github.com/mcpx-diag/mcpx/internal/fileedit"
)

func init() { declare(Remedy{Key: "stdio_make_executable", Plan: makeExecutable}) }

func makeExecutable(_ context.Context, c Case) (Plan, error) {
	path := c.Probe.Hints.Path
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return Plan{}, needsYou("the command %s is not a file that you can reach; point it at the program in %s", c.Entry.Command, c.File.Path)
	}
	mode := info.Mode() & fileedit.ModeBits
	// Whoever may read it may run it, and nobody else.
	runnable := mode | 0o100 | mode&0o044>>2
	if runnable == mode {
		return Plan{}, needsYou("%s has its run bit already; check that its file system is not mounted noexec, and that its interpreter may be run", path)
	}
	return Plan{
		Summary: "make " + path + " executable",
		steps:   []step{{Kind: kindChmod, Path: path, OldMode: mode, NewMode: runnable}},
	}, nil
}
