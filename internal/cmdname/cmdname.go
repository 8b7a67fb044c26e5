// Package cmdname tells which program a command names, as it is written for any system.
package cmdname

import (
	"slices"
	"strings"
)

// Of is a command in lower case, without folder, Windows extension or @version.
func Of(command string) string {
	name, _, _ := strings.Cut(strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:]), "@")
	for _, extension := range []string{".exe", ".cmd", ".bat", ".ps1"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// IsShell is true for the shells of the Bourne family.
func IsShell(command string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh"}, Of(command))
}

// RunsContainers is true for docker and podman.
func RunsContainers(command string) bool {
	return Of(command) == "docker" || Of(command) == "podman"
}
