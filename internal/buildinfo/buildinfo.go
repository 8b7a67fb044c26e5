// Package buildinfo tells which build of mcpx is running.
package buildinfo

import "runtime/debug"

// release is set by the linker in a release archive.
var release string

// Version is the release, else what the Go toolchain noted of the source, else "devel".
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
