package remedy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() { declare(Remedy{Key: "runtime_newer_version", Plan: newerRuntime}) }

var (
	runtimeName   = regexp.MustCompile(`^(node|python|deno|bun|java|ruby)[\d.]*$`)
	nodeMentioned = regexp.MustCompile(`(?i)\bnode(\.?js)?\b`)
	versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)
	neededPython  = regexp.MustCompile(`(?i)\bpython\W{0,3}>= ?(3\.\d{1,2})\b|\bpython (3\.\d{1,2})(?:\+| or (?:newer|later|higher))`)
)

func newerRuntime(ctx context.Context, c Case) (Plan, error) {
	launch, program := c.Entry.Launch(), c.Probe.Hints.Path
	if start, ok := uvOptionsStart(launch.Command, c.Entry.Args); ok {
		return c.askUvForPython(start)
	}
	name := cmdname.Of(program)
	direct := runtimeName.MatchString(name)
	current := program
	if !direct {
		name = interpreterOf(program)
		if slices.Contains([]string{"npx", "npm", "pnpm", "yarn"}, cmdname.Of(program)) || !runtimeName.MatchString(name) && c.blamesNode() {
			name = "node"
		}
		current, _ = probe.LookPath(name, launch.Env, launch.Dir)
	}
	family := runtimeName.FindStringSubmatch(name)
	if family == nil {
		return Plan{}, needsYou("mcpx cannot tell which runtime %s uses. %s", c.Entry.Command, c.manualStep())
	}
	// A script looks its interpreter up by name, while a command can be any version's.
	pattern := name
	if direct {
		pattern = family[1] + "*"
	}
	have := versionOf(ctx, launch, current)
	versions := c.installedVersions(ctx, pattern)
	maps.DeleteFunc(versions, func(_, version string) bool { return slices.Compare(numbers(version), numbers(have)) <= 0 })
	if len(versions) == 0 {
		return Plan{}, needsYou("no %s newer than %s is installed; install the version that the server needs, then run this fix again",
			family[1], cmp.Or(have, "this one"))
	}
	newestFirst := slices.SortedFunc(maps.Keys(versions), func(a, b string) int {
		return slices.Compare(numbers(versions[b]), numbers(versions[a]))
	})
	return firstThatWorks(newestFirst, func(path string) (Plan, error) {
		plan, err := c.editWithPaths(fmt.Sprintf("use %s %s from %s", family[1], versions[path], filepath.Dir(path)), c.switchRuntime(path, direct)...)
		plan.MustAnswer = true
		return plan, err
	})
}

// askUvForPython leaves it to uv to find the Python. Only the version's digits come from the server's output.
func (c Case) askUvForPython(start int) (Plan, error) {
	needed := neededPython.FindStringSubmatch(c.output())
	if needed == nil {
		return Plan{}, needsYou("give uv the Python that the server needs, with --python VERSION before the package in %s", c.File.Path)
	}
	version, args := needed[1]+needed[2], slices.Clone(c.Entry.Args)
	at := start
	for at < len(args) && strings.HasPrefix(args[at], "-") && args[at] != "-p" && args[at] != "--python" && !strings.HasPrefix(args[at], "--python=") {
		if uvValueOption.MatchString(args[at]) || args[at] == "--from" {
			at++
		}
		at++
	}
	switch {
	case at < len(args) && strings.HasPrefix(args[at], "--python="):
		args[at] = "--python=" + version
	case at+1 < len(args) && strings.HasPrefix(args[at], "-"):
		args[at+1] = version
	default:
		args = slices.Insert(args, start, "--python", version)
	}
	plan, err := c.Edit("have uv use Python "+version, clientconfig.SetCommand(c.Entry.Command, args))
	plan.MustAnswer = true
	return plan, err
}

// blamesNode tells what a launcher script or shim has started.
func (c Case) blamesNode() bool { return nodeMentioned.MatchString(c.output()) }

func (c Case) switchRuntime(runtime string, direct bool) []clientconfig.Change {
	if direct {
		return []clientconfig.Change{clientconfig.SetCommand(runtime, c.Entry.Args)}
	}
	changes := []clientconfig.Change{c.firstOnPath(filepath.Dir(runtime))}
	if companion, ok := programIn(filepath.Dir(runtime), filepath.Base(c.Probe.Hints.Path)); ok {
		changes = append(changes, clientconfig.SetCommand(companion, c.Entry.Args))
	}
	return changes
}

// installedVersions holds one path for each version of the runtimes that match pattern.
func (c Case) installedVersions(ctx context.Context, pattern string) map[string]string {
	versions, seen := map[string]string{}, map[string]bool{}
	for _, folder := range programFolders(c.Env) {
		if filepath.Base(folder) == "shims" {
			continue // the version behind a shim depends on the working directory
		}
		for _, candidate := range slices.Concat(below(folder, pattern), below(folder, pattern+".exe")) {
			target, err := filepath.EvalSymlinks(candidate)
			if err != nil || seen[target] || !runtimeName.MatchString(cmdname.Of(candidate)) {
				continue
			}
			seen[target] = true
			if version := versionOf(ctx, c.Entry.Launch(), candidate); !seen[version] {
				versions[candidate], seen[version] = version, true
			}
		}
	}
	return versions
}

// versionOf is empty for a runtime that does not say.
func versionOf(ctx context.Context, like probe.Target, runtime string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	like.Command, like.Args, like.Secrets = runtime, []string{"--version"}, nil
	if cmdname.Of(runtime) == "java" {
		like.Args = []string{"-version"} // Java 8 knows no other
	}
	output, err := runProgram(ctx, like)
	if err != nil {
		return ""
	}
	return versionNumber.FindString(output)
}
