package remedy

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
)

func init() { declare(Remedy{Key: "stdio_repair_shebang", Plan: repairShebang}) }

const maxScriptBytes = 32 << 20

var (
	shellShebang = regexp.MustCompile(`^#!.*[/ ](ba|da|z|k)?sh\b`)
	// envWithOptions fails on Linux, which hands env the rest of the line as one name.
	envWithOptions = regexp.MustCompile(`^(#! *\S*/env)[ \t]+([^-\s]\S*[ \t]+\S)`)
)

// languages tell a script's interpreter by its extension, or else by a line that only that language has.
var languages = []struct {
	interpreter string
	extensions  []string
	telltale    *regexp.Regexp
}{
	{"node", []string{".js", ".mjs", ".cjs"}, regexp.MustCompile(`(?m)^(import .*from ["']|(const|let|var) .*\brequire\(|["']use strict["'])`)},
	{"python3", []string{".py"}, regexp.MustCompile(`(?m)^(from [\w.]+ import |import [\w., ]+\r?$|def \w+\(.*:\r?$)`)},
	{"ruby", []string{".rb"}, regexp.MustCompile(`(?m)^require(_relative)? ["']`)},
	{"sh", []string{".sh"}, regexp.MustCompile(`(?m)^(exec |set -e|export \w+=)`)},
}

func repairShebang(_ context.Context, c Case) (Plan, error) {
	for _, path := range c.scripts() {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptBytes {
			continue
		}
		script, err := os.ReadFile(path)
		if err != nil {
			return Plan{}, err
		}
		if summary, repaired := repairScript(path, script); !bytes.Equal(repaired, script) {
			return Plan{Summary: summary, steps: []step{write(path, script, repaired)}}, nil
		}
	}
	return Plan{}, needsYou("mcpx finds no script that it could repair; install the build for this OS and CPU, or start the script through its interpreter. %s", c.Fault.Cause)
}

// scripts lists the command, and after a launcher the first file that the entry hands to it.
func (c Case) scripts() []string {
	scripts := []string{c.Probe.Hints.Path}
	if named := c.namedFiles(); len(named) > 0 && (cmdname.IsShell(scripts[0]) || cmdname.Of(scripts[0]) == "env") {
		scripts = append(scripts, named[0])
	}
	return scripts
}

// repairScript returns script itself if it finds nothing to repair.
func repairScript(path string, script []byte) (summary string, repaired []byte) {
	summary, repaired = "take the byte order mark off "+path, bytes.TrimPrefix(script, []byte("\uFEFF"))
	if trimmed := bytes.TrimLeft(repaired, " \t\r\n"); len(trimmed) < len(repaired) && bytes.HasPrefix(trimmed, []byte("#!")) {
		summary, repaired = "move the shebang of "+path+" to the very start", trimmed
	}
	if !bytes.HasPrefix(repaired, []byte("#!")) {
		interpreter := languageOf(path, repaired)
		if interpreter == "" {
			return "", script
		}
		summary = "give " + path + " a shebang for " + interpreter
		repaired = slices.Concat([]byte("#!/usr/bin/env "+interpreter+"\n"), repaired)
	}
	shebang, rest, _ := bytes.Cut(repaired, []byte("\n"))
	if runtime.GOOS == "linux" && envWithOptions.Match(shebang) {
		summary, shebang = "have env split the shebang of "+path+", with -S", envWithOptions.ReplaceAll(shebang, []byte("$1 -S $2"))
	} else if bytes.HasSuffix(shebang, []byte("\r")) {
		summary = "take the carriage return off the shebang of " + path
	}
	// A shell trips over the carriage return of every line; other interpreters mind none.
	if shellShebang.Match(shebang) && bytes.Contains(rest, []byte("\r\n")) {
		summary, rest = "give the shell script "+path+" Unix line ends", bytes.ReplaceAll(rest, []byte("\r\n"), []byte("\n"))
	}
	return summary, slices.Concat(bytes.TrimRight(shebang, "\r"), []byte("\n"), rest)
}

func languageOf(path string, script []byte) string {
	if bytes.IndexByte(script, 0) >= 0 {
		return ""
	}
	// A package's command is a link to its script.
	target, _ := filepath.EvalSymlinks(path)
	for _, language := range languages {
		if slices.Contains(language.extensions, filepath.Ext(target)) {
			return language.interpreter
		}
	}
	for _, language := range languages {
		if language.telltale.Match(script) {
			return language.interpreter
		}
	}
	return ""
}
