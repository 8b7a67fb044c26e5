package remedy

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() { declare(Remedy{Key: "runtime_newer_version", Plan: newerRuntime}) }

var (
	runtimeName   = regexp.MustCompile(`^(node|python|deno|bun|java|ruby)[\d.]*$`)
	versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)
)

func newerRuntime(ctx context.Context, c Case) (Plan, error) {
	launch, program := c.Entry.Launch(), c.Probe.Hints.Path
	name := programName(program)
	direct := runtimeName.MatchString(name)
	current := program
	if !direct {
		name = interpreterOf(program)
		if slices.Contains([]string{"npx", "npm", "pnpm", "yarn"}, programName(program)) {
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
	path, version := c.newestRuntime(ctx, pattern)
	if slices.Compare(numbers(version), numbers(have)) <= 0 {
		return Plan{}, needsYou("no %s newer than %s is installed; install the version that the server needs, then run this fix again",
			family[1], cmp.Or(have, "this one"))
	}
	plan, err := c.Edit(fmt.Sprintf("use %s %s from %s", family[1], version, filepath.Dir(path)), c.switchRuntime(path, direct)...)
	plan.MachinePaths, plan.MustAnswer = true, true
	return plan, err
}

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

func (c Case) newestRuntime(ctx context.Context, pattern string) (path, version string) {
	seen := map[string]bool{}
	for _, folder := range programFolders(c.Env) {
		if filepath.Base(folder) == "shims" {
			continue // the version behind a shim depends on the working directory
		}
		for _, candidate := range slices.Concat(below(folder, pattern), below(folder, pattern+".exe")) {
			target, err := filepath.EvalSymlinks(candidate)
			if err != nil || seen[target] || !runtimeName.MatchString(programName(candidate)) {
				continue
			}
			seen[target] = true
			if found := versionOf(ctx, c.Entry.Launch(), candidate); slices.Compare(numbers(found), numbers(version)) > 0 {
				path, version = candidate, found
			}
		}
	}
	return path, version
}

// versionOf is empty for a runtime that does not say.
func versionOf(ctx context.Context, like probe.Target, runtime string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	like.Command, like.Args, like.Secrets = runtime, []string{"--version"}, nil
	if programName(runtime) == "java" {
		like.Args = []string{"-version"} // Java 8 knows no other
	}
	output, err := runProgram(ctx, like)
	if err != nil {
		return ""
	}
	return versionNumber.FindString(output)
}
