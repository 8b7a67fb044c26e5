package remedy

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() { declare(Remedy{Key: "stdio_absolute_command", Plan: absoluteCommand}) }

// runtimes are the programs that are the same wherever they are installed.
var runtimes = []string{"node", "npx", "npm", "pnpm", "bun", "bunx", "deno", "python3", "python", "uv", "uvx", "pipx", "java", "dotnet", "docker"}

func absoluteCommand(_ context.Context, c Case) (Plan, error) {
	var summary []string
	var changes []clientconfig.Change
	program, moved := c.Probe.Hints.Path, false
	if program == "" {
		if program, moved = c.locateCommand(); !moved {
			return Plan{}, needsYou("%s is not installed anywhere that mcpx knows; install it, or write its full path as the command in %s",
				c.Entry.Command, c.File.Path)
		}
		summary = append(summary, "start "+program+" by its full path")
		changes = append(changes, clientconfig.SetCommand(program, c.Entry.Args))
	}
	folder, interpreter, err := c.interpreterFolder(program, moved)
	if err != nil {
		return Plan{}, err
	}
	if folder != "" {
		summary = append(summary, "put "+folder+" first on the server's PATH, for "+interpreter)
		changes = append(changes, c.firstOnPath(folder))
	}
	if len(changes) == 0 {
		return Plan{}, needsYou("%s is there, but not something that it calls: %s", program, c.Fault.Cause)
	}
	plan, err := c.Edit(strings.Join(summary, ", and "), changes...)
	plan.MachinePaths = true
	return plan, err
}

func (c Case) locateCommand() (string, bool) {
	command := c.Entry.Launch().Command
	name := filepath.Base(command)
	if name != command {
		if !filepath.IsAbs(command) && c.Entry.Project != "" {
			if path, err := probe.LookPath(filepath.Join(c.Entry.Project, command), nil, ""); err == nil {
				return path, true
			}
		}
		// A path into a version that was uninstalled; any other program of that name is a stranger.
		if !slices.Contains(runtimes, programName(name)) {
			return "", false
		}
	}
	path, found := findInstalled(c.Env, name)
	if !found && command == "python" {
		return findInstalled(c.Env, "python3")
	}
	return path, found
}

// interpreterFolder finds the folder that program needs on its PATH, if any.
func (c Case) interpreterFolder(program string, moved bool) (folder, interpreter string, err error) {
	if interpreter = interpreterOf(program); interpreter == "" && !moved {
		interpreter = c.runtimeNotFound()
	}
	if interpreter == "" {
		return "", "", nil
	}
	launch := c.Entry.Launch()
	onPath, missing := probe.LookPath(interpreter, launch.Env, launch.Dir)
	// A version manager's npx belongs with the node beside it, not with an older one on the PATH.
	if beside, ok := programIn(filepath.Dir(program), interpreter); ok && (missing != nil || moved && beside != onPath) {
		return filepath.Dir(beside), interpreter, nil
	}
	if missing == nil {
		return "", "", nil
	}
	if path, ok := findInstalled(c.Env, interpreter); ok {
		return filepath.Dir(path), interpreter, nil
	}
	return "", "", needsYou("%s needs %s, which is not installed anywhere that mcpx knows; install it", program, interpreter)
}

var notFound = regexp.MustCompile(`(\w+)['’"]?: (?:command )?not found|(\w+)['’"]?: No such file|spawn (\w+) ENOENT|command not found: (\w+)`)

// runtimeNotFound reads which runtime a wrapper script missed. The server's
// output only picks from our own list.
func (c Case) runtimeNotFound() string {
	for _, match := range notFound.FindAllStringSubmatch(c.output(), -1) {
		if name := strings.Join(match[1:], ""); slices.Contains(runtimes, name) {
			return name
		}
	}
	return ""
}
