package remedy

import (
	"bufio"
	"cmp"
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

// installers lists where tools put programs. Each has a root in the home
// folder, which a variable may move. Real installations come before shims,
// since a shim needs its manager on the PATH.
var installers = []struct{ variable, root, folders string }{
	{"", ".local", "bin"},
	{"NVM_DIR", ".nvm", "versions/node/*/bin"},
	{"", ".config/nvm", "versions/node/*/bin"},
	{"FNM_DIR", ".local/share/fnm", "node-versions/*/installation/bin"},
	{"", ".fnm", "node-versions/*/installation/bin"},
	{"", "Library/Application Support/fnm", "node-versions/*/installation/bin"},
	{"VOLTA_HOME", ".volta", "bin"},
	{"VOLTA_HOME", ".volta", "tools/image/node/*/bin"},
	{"ASDF_DATA_DIR", ".asdf", "installs/*/*/bin"},
	{"MISE_DATA_DIR", ".local/share/mise", "installs/*/*/bin"},
	{"PYENV_ROOT", ".pyenv", "versions/*/bin"},
	{"", ".local/share/uv", "python/*/bin"},
	{"CARGO_HOME", ".cargo", "bin"},
	{"BUN_INSTALL", ".bun", "bin"},
	{"DENO_INSTALL", ".deno", "bin"},
	{"GOPATH", "go", "bin"},
	{"PNPM_HOME", ".local/share/pnpm", "."},
	{"", "Library/pnpm", "."},
	{"", ".npm-global", "bin"},
	{"", ".dotnet", "tools"},
	{"", ".docker", "bin"},
	{"", "Library/Python", "*/bin"},
	{"HOMEBREW_PREFIX", ".linuxbrew", "bin"},
	{"APPDATA", "AppData/Roaming", "npm"},
	{"", "scoop", "shims"},
	{"", ".", "bin"},
	{"ASDF_DATA_DIR", ".asdf", "shims"},
	{"MISE_DATA_DIR", ".local/share/mise", "shims"},
	{"PYENV_ROOT", ".pyenv", "shims"},
}

var systemFolders = []string{
	"/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/bin", "/opt/local/bin", "/usr/bin", "/snap/bin",
	"/Applications/Docker.app/Contents/Resources/bin", `C:\Program Files\nodejs`, `C:\Program Files\Docker\Docker\resources\bin`,
}

// programFolders lists the user's own PATH and then the installers' folders, newest version first.
func programFolders(env clientconfig.Env) []string {
	folders := filepath.SplitList(variable(env.Environ, "PATH"))
	for _, installer := range installers {
		root := cmp.Or(variable(env.Environ, installer.variable), filepath.Join(env.Home, installer.root))
		versions := below(root, installer.folders)
		slices.SortFunc(versions, func(a, b string) int { return slices.Compare(numbers(b), numbers(a)) })
		folders = append(folders, versions...)
	}
	// A relative folder would find whatever lies in the project.
	return slices.DeleteFunc(append(folders, systemFolders...), func(folder string) bool { return !filepath.IsAbs(folder) })
}

// findInstalled returns the first program of that name in programFolders.
func findInstalled(env clientconfig.Env, name string) (string, bool) {
	for _, folder := range programFolders(env) {
		if path, ok := programIn(folder, name); ok {
			return path, true
		}
	}
	return "", false
}

func programIn(folder, name string) (string, bool) {
	path, err := probe.LookPath(name, []string{"PATH=" + folder}, folder)
	return path, err == nil
}

// interpreterOf is the program that a script's shebang looks up on the PATH, if any.
func interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n')
	words := strings.Fields(strings.TrimPrefix(line, "#!"))
	if !strings.HasPrefix(line, "#!") || len(words) == 0 || filepath.Base(words[0]) != "env" {
		return ""
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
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

// programName is a command without its folder and Windows extension.
func programName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat", ".ps1"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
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
