package remedy

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() { declare(Remedy{Key: "package_reset_cache", Plan: resetCache}) }

var npxEntry = regexp.MustCompile(`/_npx/([0-9a-f]{16})(/[^\s'"]*|\b)`)

func resetCache(_ context.Context, c Case) (Plan, error) {
	if folder, ok := c.brokenNpxEntry(); ok {
		return Plan{
			Summary: "set npx's broken cache entry aside, so that the package is installed anew",
			steps:   []step{{Kind: kindSetAside, Path: folder, Cache: true}},
		}, nil
	}
	launch := c.Entry.Launch()
	if start, ok := uvOptionsStart(launch.Command, launch.Args); ok {
		uv, found := programIn(filepath.Dir(c.Probe.Hints.Path), "uv")
		if name := uvPackage(launch.Args[start:]); found && name != "" && !slices.Equal(launch.Args[:start], []string{"run"}) {
			// uv forbids changing its cache by hand.
			return Plan{Summary: "have uv drop " + name + " from its cache", steps: []step{run(launch, uv, "cache", "clean", name)}}, nil
		}
	}
	return Plan{}, needsYou("the server's output names no entry of the package cache %s. %s", c.npmCache(), c.manualStep())
}

// brokenNpxEntry takes only sixteen hex digits from the server's output. The
// rest of the path is ours, and the output must name that very folder.
func (c Case) brokenNpxEntry() (string, bool) {
	output := strings.NewReplacer(`\\`, "/", `\`, "/").Replace(c.output())
	for _, match := range npxEntry.FindAllStringSubmatch(output, -1) {
		folder := filepath.Join(c.npmCache(), "_npx", match[1])
		resolved, _ := filepath.EvalSymlinks(folder)
		if info, err := os.Lstat(folder); err != nil || !info.IsDir() || slices.Contains(strings.Split(match[2], "/"), "..") {
			continue
		}
		for _, path := range []string{filepath.ToSlash(folder), filepath.ToSlash(resolved)} {
			// Node names modules by URL, and the probe has masked the values of the entry's variables.
			forms := []string{path, (&url.URL{Path: path}).EscapedPath(), probe.Scrub(path, c.Entry.Secrets)}
			if slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(output, form) }) {
				return folder, true
			}
		}
	}
	return "", false
}

// npmCache follows npm's order: option, environment, the project's .npmrc, the user's.
func (c Case) npmCache() string {
	launch := c.Entry.Launch()
	home, option := cmp.Or(variable(launch.Env, "HOME"), c.Env.Home), ""
	for i, arg := range launch.Args {
		if value, ok := strings.CutPrefix(arg, "--cache="); ok {
			option = value
		} else if arg == "--cache" && i+1 < len(launch.Args) {
			option = launch.Args[i+1]
		}
	}
	switch cache := fromHome(home, cmp.Or(option, variable(launch.Env, "npm_config_cache"),
		npmSetting(home, cmp.Or(launch.Dir, home), "cache"), npmSetting(home, home, "cache"))); {
	case filepath.IsAbs(cache):
		return cache
	case c.Env.GOOS == "windows":
		return filepath.Join(variable(c.Env.Environ, "LOCALAPPDATA"), "npm-cache")
	}
	return filepath.Join(home, ".npm")
}

// uvOptionsStart finds where options may go in the arguments of uvx, 'uv tool run' or 'uv run'.
func uvOptionsStart(command string, args []string) (int, bool) {
	name, at := cmdname.Of(command), slices.Index(args, "run")
	if name == "uv" && at >= 0 {
		return at + 1, true
	}
	return 0, name == "uvx"
}

var (
	pythonPackage = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*($|[@=<>~!\[])`)
	uvValueOption = regexp.MustCompile(`^(-[pwifc]|--(python|with[\w-]*|index[\w-]*|(default|extra)-index[\w-]*|find-links|constraints?|env-file|directory|project|cache-dir|prerelease))$`)
)

// uvPackage is the package that these arguments of uvx run, if it comes from an index.
func uvPackage(args []string) string {
	for i := 0; i < len(args); i++ {
		arg := strings.TrimPrefix(args[i], "--from=")
		switch {
		case uvValueOption.MatchString(arg):
			i++
		case !strings.HasPrefix(arg, "-"):
			return strings.TrimRight(pythonPackage.FindString(arg), "@=<>~![")
		}
	}
	return ""
}
