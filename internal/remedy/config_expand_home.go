package remedy

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() { declare(Remedy{Key: "config_expand_home", Plan: expandHome}) }

// folderName matches, at the start of a path, the usual ways to write the home or the project folder.
var folderName = regexp.MustCompile(`(^|=)(~|\$HOME|\$\{(?:env:)?HOME\}|\$\{userHome\}|%USERPROFILE%|\$\{workspaceFolder\})([/\\]|$)`)

// listedFolder cuts a list such as PATH into folders and separators. The colon of ${env:HOME} is none.
var listedFolder = regexp.MustCompile(`(?:\$\{[^}]*\}|[^:;])+|[:;]`)

func expandHome(_ context.Context, c Case) (Plan, error) {
	entry, machinePaths := c.Entry, false
	expand := func(text string) string {
		return folderName.ReplaceAllStringFunc(text, func(match string) string {
			name := folderName.FindStringSubmatch(match)[2]
			folder, portable := c.spell(name)
			if folder == "" || !strings.Contains(entry.Expand(text), name) {
				return match
			}
			machinePaths = machinePaths || !portable
			return strings.Replace(match, name, folder, 1)
		})
	}
	var changes []clientconfig.Change
	args := slices.Clone(entry.Args)
	for i := range args {
		args[i] = expand(args[i])
	}
	if command := expand(entry.Command); command != entry.Command || !slices.Equal(args, entry.Args) {
		changes = append(changes, clientconfig.SetCommand(command, args))
	}
	if dir := expand(entry.Dir); dir != entry.Dir {
		changes = append(changes, clientconfig.SetDir(dir))
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		folders := []string{entry.Env[name]}
		if strings.HasSuffix(strings.ToUpper(name), "PATH") {
			folders = listedFolder.FindAllString(entry.Env[name], -1)
		}
		for i := range folders {
			folders[i] = expand(folders[i])
		}
		if value := strings.Join(folders, ""); value != entry.Env[name] {
			changes = append(changes, clientconfig.SetEnv(name, value))
		}
	}
	if len(changes) == 0 {
		return Plan{}, needsYou("only you know the value that is meant; write it in %s. %s", c.File.Path, c.Fault.Cause)
	}
	plan, err := c.Edit("write out the folder that "+clientconfig.Title(entry.Client)+" does not expand", changes...)
	plan.MachinePaths = machinePaths
	return plan, err
}

// spell writes a folder so that the client understands. A project's file is
// shared, so it gets the client's own variable where there is one.
func (c Case) spell(name string) (folder string, portable bool) {
	if name == "${workspaceFolder}" {
		return c.Entry.Project, false
	}
	if home := c.Entry.HomeVariable(); home != "" && home != name && c.Entry.Project != "" {
		return home, true
	}
	return c.Env.Home, false
}
