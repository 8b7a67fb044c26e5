package remedy

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() { declare(Remedy{Key: "package_pin_sdk", Plan: pinSDK}) }

// pins holds, for each Python SDK, the versions from before its last breaking
// release. The server's output only picks one; none of it reaches the config.
var pins = []struct {
	blamed      *regexp.Regexp
	requirement string
}{
	{regexp.MustCompile(`(from|module|named) '?fastmcp[.' ]|site-packages[/\\]fastmcp[/\\]`), "fastmcp<3"},
	{regexp.MustCompile(`(from|module|named) '?mcp[.' ]|site-packages[/\\]mcp[/\\]|'Server' object has no|(FastMCP|Server)\.__init__`), "mcp<2"},
}

func pinSDK(_ context.Context, c Case) (Plan, error) {
	var requirements []string
	for _, pin := range pins {
		if pin.blamed.MatchString(c.output()) && !slices.Contains(c.Entry.Args, pin.requirement) {
			requirements = append(requirements, pin.requirement)
		}
	}
	if len(requirements) == 0 {
		return Plan{}, needsYou("update the server, or pin the dependency in the server's own project. %s", strings.TrimSpace(c.Fault.Cause))
	}
	start, ok := uvOptionsStart(c.Entry.Command, c.Entry.Args)
	if !ok {
		return Plan{}, needsYou("install the older SDK in the server's environment: pip install '%s'", requirements[0])
	}
	return firstThatWorks(requirements, func(requirement string) (Plan, error) {
		args := slices.Insert(slices.Clone(c.Entry.Args), start, "--with", requirement)
		plan, err := c.Edit("have uv install "+requirement+" with the server", clientconfig.SetCommand(c.Entry.Command, args))
		plan.MustAnswer = true
		return plan, err
	})
}
