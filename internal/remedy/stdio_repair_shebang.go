package remedy

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

func init() { declare(Remedy{Key: "stdio_repair_shebang", Plan: repairShebang}) }

const maxScriptBytes = 32 << 20

var (
	shellShebang = regexp.MustCompile(`[/ ](ba|da|z|k)?sh\b`)
	interpreters = map[string]string{".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node", ".sh": "sh", ".rb": "ruby"}
)

func repairShebang(_ context.Context, c Case) (Plan, error) {
	path := c.Probe.Hints.Path
	otherBuild := needsYou("%s is no program for this system; install the build for this OS and CPU, or start it through its interpreter", c.Entry.Command)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptBytes {
		return Plan{}, otherBuild
	}
	script, err := os.ReadFile(path)
	if err != nil {
		return Plan{}, err
	}
	summary, repaired := "repair the shebang of "+path, bytes.TrimPrefix(script, []byte("\uFEFF"))
	if !bytes.HasPrefix(repaired, []byte("#!")) {
		interpreter := interpreters[filepath.Ext(path)]
		if interpreter == "" || bytes.IndexByte(script, 0) >= 0 {
			return Plan{}, otherBuild
		}
		summary = "give " + path + " a shebang for " + interpreter
		repaired = slices.Concat([]byte("#!/usr/bin/env "+interpreter+"\n"), repaired)
	}
	shebang, rest, _ := bytes.Cut(repaired, []byte("\n"))
	if bytes.HasSuffix(shebang, []byte("\r")) {
		summary = "take the carriage return off the shebang of " + path
	}
	// A shell trips over the carriage return of every line; other interpreters mind none.
	if shellShebang.Match(shebang) {
		rest = bytes.ReplaceAll(rest, []byte("\r\n"), []byte("\n"))
	}
	repaired = slices.Concat(bytes.TrimRight(shebang, "\r"), []byte("\n"), rest)
	if bytes.Equal(repaired, script) {
		return Plan{}, otherBuild
	}
	return Plan{Summary: summary, steps: []step{write(path, script, repaired)}}, nil
}
