package remedy

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

// findInstalled returns the first program of that name in programFolders.
func findInstalled(env clientconfig.Env, name string) (string, bool) {
	if found := copiesOf(name, programFolders(env)); len(found) > 0 {
		return found[0], true
	}
	return "", false
}

// copiesOf lists the different programs of that name in folders, in their order.
func copiesOf(name string, folders []string) (found []string) {
	seen := map[string]bool{}
	for _, folder := range folders {
		if path, ok := programIn(folder, name); ok {
			if target, _ := filepath.EvalSymlinks(path); !seen[target] {
				seen[target], found = true, append(found, path)
			}
		}
	}
	return found
}

func programIn(folder, name string) (string, bool) {
	path, err := probe.LookPath(name, []string{"PATH=" + folder}, folder)
	return path, err == nil
}

// shebangOf splits a script's first line into its interpreter and the options
// for that. An interpreter that env looks up is a bare name.
func shebangOf(script string) (interpreter string, options []string) {
	line, _, _ := strings.Cut(startOf(script, 512), "\n")
	rest, ok := strings.CutPrefix(line, "#!")
	words := strings.Fields(rest)
	if ok && len(words) > 0 && filepath.Base(words[0]) == "env" {
		for words = words[1:]; len(words) > 0 && (words[0][0] == '-' || strings.Contains(words[0], "=")); {
			words = words[1:]
		}
	}
	if !ok || len(words) == 0 {
		return "", nil
	}
	return words[0], words[1:]
}

// interpreterOf is the program that a script's shebang looks up on the PATH, if any.
func interpreterOf(script string) string {
	if interpreter, _ := shebangOf(script); !strings.Contains(interpreter, "/") {
		return interpreter
	}
	return ""
}

// startOf is empty for what is no regular file, such as a pipe that would never end.
func startOf(path string, limit int64) string {
	if !isFile(path) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(start)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// firstOnPath puts a folder ahead of the PATH that the server gets.
func (c Case) firstOnPath(folder string) clientconfig.Change {
	rest, written := c.Entry.Env["PATH"]
	if !written {
		rest = variable(c.Entry.Launch().Env, "PATH")
		// A reference, where the client expands one, follows later changes of the PATH.
		for _, reference := range []string{"${PATH}", "${env:PATH}", "{env:PATH}"} {
			if c.Entry.Expand(reference) == rest {
				rest = reference
				break
			}
		}
	}
	if rest != "" {
		folder += string(filepath.ListSeparator)
	}
	return clientconfig.SetEnv("PATH", folder+rest)
}

func variable(environ []string, name string) string {
	for _, pair := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(pair, "="); name != "" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// below matches a pattern under root, whose own name may hold a pattern's signs.
func below(root, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(root), pattern)
	for i, match := range matches {
		matches[i] = filepath.Join(root, match)
	}
	return matches
}

var digits = regexp.MustCompile(`\d+`)

func numbers(text string) []int {
	var found []int
	for _, number := range digits.FindAllString(text, -1) {
		value, _ := strconv.Atoi(number)
		found = append(found, value)
	}
	return found
}
