// Package wrapline writes and reads the command line that puts 'mcpx wrap' in
// front of a server, and finds a path to mcpx that a config file can rely on.
package wrapline

import (
	"os"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Line is a wrapped command line.
type Line struct {
	// Binary is the path of mcpx.
	Binary string
	// Data is empty for the default data folder.
	Data          string
	Server, Proxy string
	// Command and Args start the server itself.
	Command string
	Args    []string
}

// Words returns the command and arguments to write into a config entry.
func (l Line) Words() (command string, args []string) {
	args = []string{"wrap", "--server", l.Server}
	if l.Proxy != "" {
		args = append(args, "--proxy", l.Proxy)
	}
	if l.Data != "" {
		args = append(args, "--data", l.Data)
	}
	return l.Binary, append(append(args, "--", l.Command), l.Args...)
}

// Parse reads an entry's command and arguments, and reports whether they are a wrapped line.
func Parse(command string, args []string) (Line, bool) {
	dash := slices.Index(args, "--")
	if dash < 0 || dash == len(args)-1 {
		return Line{}, false
	}
	line := Line{Binary: command, Command: args[dash+1], Args: slices.Clone(args[dash+2:])}
	fields := map[string]*string{"--data": &line.Data, "--server": &line.Server, "--proxy": &line.Proxy}
	wraps := false
	for i := 0; i < dash; i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		switch field := fields[flag]; {
		case field != nil && joined:
			*field = value
		case field != nil && i+1 < dash:
			i++
			*field = args[i]
		case args[i] == "wrap":
			wraps = true
		case !wraps:
			return Line{}, false
		}
	}
	// The binary may have any name, so a line with --server is taken at its word.
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	if !wraps || line.Server == "" && !strings.HasPrefix(name, "mcpx") {
		return Line{}, false
	}
	return line, true
}

// DataFlag is the value for Line.Data: empty if a wrapper would find dir by
// itself. Clients trim the environment, so a folder that a variable chose is named.
func DataFlag(dir datadir.Dir) string {
	if os.Getenv("MCPX_DATA") == "" && os.Getenv("XDG_STATE_HOME") == "" {
		if usual, err := datadir.Resolve(""); err == nil && usual == dir {
			return ""
		}
	}
	return string(dir)
}
