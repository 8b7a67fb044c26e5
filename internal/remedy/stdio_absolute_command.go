package remedy

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() { declare(Remedy{Key: "stdio_absolute_command", Plan: absoluteCommand}) }

// runtimes are the programs that are the same wherever they are installed.
var runtimes = []string{"node", "npx", "npm", "pnpm", "bun", "bunx", "deno", "python3", "python", "uv", "uvx", "pipx", "java", "dotnet", "docker", "ruby", "bash"}

func absoluteCommand(_ context.Context, c Case) (Plan, error) {
	if c.wrapperIsGone() {
		return c.throughWrapper("name the mcpx that is installed now as the server's wrapper", *c.Entry.Wrapped)
	}
	if args := c.Entry.Args; c.Env.GOOS != "windows" && cmdname.Of(c.Entry.Command) == "cmd" && len(args) > 1 && strings.EqualFold(args[0], "/c") {
		return c.Edit("start "+args[1]+" without cmd /c, which only Windows has", clientconfig.SetCommand(args[1], args[2:]))
	}
	if program := c.Probe.Hints.Path; program != "" {
		return c.supplyWhatItCalls(program)
	}
	programs := c.locateCommand()
	if len(programs) == 0 {
		return Plan{}, needsYou("%s is not installed anywhere that mcpx knows; install it, or write its full path as the command in %s%s",
			c.Entry.Command, c.File.Path, c.projectsOwn())
	}
	return firstThatWorks(programs, func(program string) (Plan, error) {
		summary, changes := "start "+program+" by its full path", []clientconfig.Change{clientconfig.SetCommand(program, c.Entry.Args)}
		if folder := c.interpreterFolder(program); folder != "" {
			summary, changes = summary+", and "+putFirst(folder, interpreterOf(program)), append(changes, c.firstOnPath(folder))
		}
		return c.editWithPaths(summary, changes...)
	})
}

func putFirst(folder, program string) string {
	return fmt.Sprintf("put %s first on the server's PATH, for %s", folder, program)
}

// locateCommand lists the programs that the entry's command may mean, the likeliest first.
func (c Case) locateCommand() []string {
	command := c.Entry.Launch().Command
	name, folders := filepath.Base(command), programFolders(c.Env)
	if name != command {
		if inProject := filepath.Join(c.Entry.Project, command); !filepath.IsAbs(command) && c.Entry.Project != "" && isFile(inProject) {
			return []string{inProject}
		}
		// Outside its version manager, any other program of that name is a stranger.
		siblings := otherVersions(c.Env, filepath.Dir(command))
		if !slices.Contains(runtimes, cmdname.Of(name)) {
			folders = nil
		}
		folders = append(siblings, folders...)
	}
	if found := c.installedAs(name, folders); len(found) > 0 {
		return found
	}
	for _, folder := range folders {
		if isFile(filepath.Join(folder, name)) {
			return []string{filepath.Join(folder, name)} // its run bit is the next fault
		}
	}
	return nil
}

// installedAs also knows the names that a program has on this system, in place of another's.
func (c Case) installedAs(name string, folders []string) []string {
	found, bare := copiesOf(name, folders), cmdname.Of(name)
	if len(found) == 0 && bare != name && c.Env.GOOS != "windows" && slices.Contains(runtimes, bare) {
		found = copiesOf(bare, folders)
	}
	if len(found) == 0 && bare == "python" {
		found = copiesOf("python3", folders)
	}
	return found
}

// projectsOwn only points at a project's program: an approval of a bare name does not cover it.
func (c Case) projectsOwn() string {
	for _, folder := range []string{"node_modules/.bin", ".venv/bin", "venv/bin"} {
		if path, ok := programIn(filepath.Join(c.Entry.Project, folder), filepath.Base(c.Entry.Command)); ok && c.Entry.Project != "" {
			return " (the project has " + path + ")"
		}
	}
	return ""
}

// interpreterFolder is what a program from outside the server's PATH needs on that, if anything.
func (c Case) interpreterFolder(program string) string {
	interpreter, launch := interpreterOf(program), c.Entry.Launch()
	if interpreter == "" {
		return ""
	}
	onPath, missing := probe.LookPath(interpreter, launch.Env, launch.Dir)
	// A version manager's npx belongs with the node beside it, not with an older one on the PATH.
	if beside, ok := programIn(filepath.Dir(program), interpreter); ok && !sameFile(beside, onPath) {
		return filepath.Dir(beside)
	}
	if path, ok := findInstalled(c.Env, interpreter); ok && missing != nil {
		return filepath.Dir(path)
	}
	return ""
}

// supplyWhatItCalls is for a command that is there, while its interpreter or a program that it starts is not.
func (c Case) supplyWhatItCalls(program string) (Plan, error) {
	interpreter, options := shebangOf(program)
	missing := interpreter
	if !c.lacks(interpreter) {
		if missing = c.calledAndNotFound(program); missing == "" {
			return Plan{}, needsYou("%s is there, but not something that it calls. %s", program, c.Fault.Cause)
		}
	}
	name, folders := filepath.Base(missing), append([]string{filepath.Dir(program)}, programFolders(c.Env)...)
	if found := copiesOf(name, folders); name == missing && len(found) > 0 {
		return firstThatWorks(found, func(path string) (Plan, error) {
			return c.editWithPaths(putFirst(filepath.Dir(path), name), c.firstOnPath(filepath.Dir(path)))
		})
	}
	// No PATH helps a shebang that names a place, or a name that this system does not use.
	found := c.installedAs(name, folders)
	if len(found) == 0 || missing != interpreter || !slices.Contains(runtimes, name) && !runtimeName.MatchString(name) {
		return Plan{}, needsYou("%s needs %s, which is not installed anywhere that mcpx knows; install it", program, missing)
	}
	return firstThatWorks(found, func(path string) (Plan, error) {
		plan, err := c.editWithPaths("start "+program+" through "+path+", in place of "+missing,
			clientconfig.SetCommand(path, slices.Concat(options, []string{program}, c.Entry.Args)))
		plan.MustAnswer = true // another interpreter has other packages
		return plan, err
	})
}

// lacks reports whether the server's environment has no such program.
func (c Case) lacks(program string) bool {
	launch := c.Entry.Launch()
	_, err := probe.LookPath(program, launch.Env, launch.Dir)
	return program != "" && err != nil
}

var notFound = regexp.MustCompile(`(\w[\w.-]*)['’"]?: (?:(?:command )?not found|No such file)|spawn (\w[\w.-]*) ENOENT|(?:command not found|No such file or directory): '?(\w[\w.-]*)`)

// calledAndNotFound reads which program a launcher missed. The server's output
// only picks from our own list, or from the words of the entry and its script.
func (c Case) calledAndNotFound(program string) string {
	written := strings.Join(c.Entry.Args, " ")
	if interpreter, _ := shebangOf(program); cmdname.IsShell(interpreter) {
		written += " " + startOf(program, 64<<10)
	}
	known := append(strings.FieldsFunc(written, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()'\"", r) }), runtimes...)
	for _, match := range notFound.FindAllStringSubmatch(c.output(), -1) {
		if name := strings.Join(match[1:], ""); slices.Contains(known, name) && c.lacks(name) {
			return name
		}
	}
	return ""
}
