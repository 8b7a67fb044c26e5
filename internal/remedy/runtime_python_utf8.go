package remedy

import (
	"context"
	"regexp"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() { declare(Remedy{Key: "runtime_python_utf8", Plan: pythonUTF8}) }

var pythonCodec = regexp.MustCompile(`Unicode(En|De)codeError|codec can't`)

func pythonUTF8(_ context.Context, c Case) (Plan, error) {
	if !pythonCodec.MatchString(c.output()) {
		return Plan{}, needsYou("the error is not Python's; set the server's runtime to UTF-8 under env in %s", c.File.Path)
	}
	// The first covers files; the second covers the pipes, where it outranks the first.
	return c.Edit("set PYTHONUTF8=1 and PYTHONIOENCODING=utf-8 for the server",
		clientconfig.SetEnv("PYTHONUTF8", "1"), clientconfig.SetEnv("PYTHONIOENCODING", "utf-8"))
}
