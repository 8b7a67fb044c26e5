package remedy

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/cmdname"
)

func init() { declare(Remedy{Key: "stdio_windows_shim", Plan: windowsShim}) }

func windowsShim(_ context.Context, c Case) (Plan, error) {
	command, args := c.Entry.Command, c.Entry.Args
	if cmdname.Of(command) == "cmd" {
		// cmd splits a path with spaces, and a real program does not need it.
		if len(args) > 1 && strings.EqualFold(args[0], "/c") && strings.HasSuffix(strings.ToLower(args[1]), ".exe") {
			return c.Edit("start "+args[1]+" without cmd", clientconfig.SetCommand(args[1], args[2:]))
		}
		return Plan{}, needsYou("the entry goes through cmd already; write the program's bare name after /c, or its .exe as the command, in %s", c.File.Path)
	}
	launch := c.Entry.Launch()
	if strings.ContainsAny(launch.Command+strings.Join(launch.Args, ""), "&|<>^%\"\r\n") {
		return Plan{}, needsYou("cmd would take a part of the arguments for commands of its own; write the real program, such as node.exe and its script, in %s", c.File.Path)
	}
	// npm installs a .cmd beside each .ps1, and cmd runs only the first.
	command = strings.TrimSuffix(command, ".ps1")
	return c.Edit("start "+command+" through cmd /c", clientconfig.SetCommand("cmd", slices.Concat([]string{"/c", command}, args)))
}
