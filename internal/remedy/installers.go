package remedy

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

// installer says where a tool puts programs: in folders under a root, which
// lies in the home folder unless a variable moves it.
type installer struct {
	variable       string
	roots, folders []string
}

type list = []string

// Real installations come before shims, since a shim needs its manager on the PATH.
var installers = []installer{
	{"", list{".local"}, list{"bin"}},
	{"NVM_DIR", list{".nvm", ".config/nvm"}, list{"versions/node/*/bin"}},
	{"", list{".local/share/nvm"}, list{"*/bin"}},
	{"FNM_DIR", list{".local/share/fnm", ".fnm", "Library/Application Support/fnm"}, list{"node-versions/*/installation/bin"}},
	{"VOLTA_HOME", list{".volta"}, list{"bin", "tools/image/*/*/bin"}},
	{"ASDF_DATA_DIR", list{".asdf"}, list{"installs/*/*/bin", "installs/*/*/.npm/bin"}},
	{"MISE_DATA_DIR", list{".local/share/mise", ".local/share/rtx"}, list{"installs/*/*/bin", "installs/*/*", "installs/uv/*/uv-*"}},
	{"PYENV_ROOT", list{".pyenv"}, list{"versions/*/bin"}},
	{"NODENV_ROOT", list{".nodenv"}, list{"versions/*/bin"}},
	{"RBENV_ROOT", list{".rbenv"}, list{"versions/*/bin"}},
	{"N_PREFIX", list{"n", ".n"}, list{"bin"}},
	{"SDKMAN_DIR", list{".sdkman"}, list{"candidates/*/*/bin"}},
	{"", list{".local/share/uv"}, list{"python/*/bin"}},
	{"CARGO_HOME", list{".cargo"}, list{"bin"}},
	{"BUN_INSTALL", list{".bun"}, list{"bin"}},
	{"DENO_INSTALL", list{".deno"}, list{"bin"}},
	{"GOPATH", list{"go"}, list{"bin"}},
	{"PNPM_HOME", list{".local/share/pnpm", "Library/pnpm"}, list{"."}},
	{"NPM_CONFIG_PREFIX", list{".npm-global", ".npm-packages"}, list{"bin"}},
	{"HOMEBREW_PREFIX", list{".linuxbrew", "homebrew", ".homebrew"}, homebrewFolders},
	{"CONDA_PREFIX", list{"miniconda3", "miniforge3", "anaconda3"}, list{"bin"}},
	{"", list{".yarn", ".docker", ".orbstack", ".rd", ".nix-profile", ".pixi", "."}, list{"bin"}},
	{"", list{".dotnet"}, list{".", "tools"}},
	{"", list{"Library/Python"}, list{"*/bin"}},
	{"APPDATA", list{"AppData/Roaming"}, list{"npm"}},
	{"", list{"scoop"}, list{"shims"}},
	{"ASDF_DATA_DIR", list{".asdf"}, list{"shims"}},
	{"MISE_DATA_DIR", list{".local/share/mise"}, list{"shims"}},
	{"PYENV_ROOT", list{".pyenv"}, list{"shims"}},
}

// Homebrew links a versioned formula, such as node@22, only under opt.
var homebrewFolders = list{"bin", "opt/*@*/bin"}

var systemInstallers = []installer{
	{"", list{"/opt/homebrew", "/home/linuxbrew/.linuxbrew", "/usr/local"}, homebrewFolders},
	{"", list{"/opt/local", "/usr", "/usr/local/go", "/snap", "/Applications/Docker.app/Contents/Resources", `C:\Program Files\Docker\Docker\resources`}, list{"bin"}},
	{"", list{`C:\Program Files`}, list{"nodejs"}},
}

// places lists each root that the installer may have on this machine.
func (i installer) places(env clientconfig.Env) (roots []string) {
	if moved := variable(env.Environ, i.variable); moved != "" {
		roots = append(roots, moved)
	}
	for _, root := range i.roots {
		if shared, ok := strings.CutPrefix(root, ".local/share/"); ok && variable(env.Environ, "XDG_DATA_HOME") != "" {
			roots = append(roots, filepath.Join(variable(env.Environ, "XDG_DATA_HOME"), shared))
		}
		roots = append(roots, filepath.Join(env.Home, root))
	}
	return roots
}

// under lists the installer's folders that exist under roots, newest version first.
func (i installer) under(roots ...string) (folders []string) {
	for _, root := range roots {
		for _, pattern := range i.folders {
			versions := below(root, pattern)
			slices.SortStableFunc(versions, func(a, b string) int { return slices.Compare(numbers(b), numbers(a)) })
			folders = append(folders, versions...)
		}
	}
	return folders
}

// programFolders lists the user's own PATH, and then the installers' folders.
func programFolders(env clientconfig.Env) (folders []string) {
	for _, folder := range filepath.SplitList(variable(env.Environ, "PATH")) {
		// fnm gives each shell a link of its own, which does not last.
		if target, err := filepath.EvalSymlinks(folder); err == nil && strings.Contains(folder, "fnm_multishells") {
			folder = target
		}
		folders = append(folders, folder)
	}
	for _, i := range installers {
		folders = append(folders, i.under(i.places(env)...)...)
	}
	if prefix := npmSetting(env.Home, env.Home, "prefix"); prefix != "" {
		folders = append(folders, filepath.Join(prefix, "bin"))
	}
	for _, i := range systemInstallers {
		for _, root := range i.roots {
			folders = append(folders, i.under(filepath.Join(env.Root, root))...)
		}
	}
	// A relative folder would find whatever lies in the project.
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) })
}

// otherVersions lists the folders that a version manager has in place of folder, which need not exist.
func otherVersions(env clientconfig.Env, folder string) []string {
	for _, i := range installers {
		for _, root := range i.places(env) {
			inside, err := filepath.Rel(root, folder)
			if err == nil && filepath.IsLocal(inside) && slices.ContainsFunc(i.folders, func(pattern string) bool {
				matches, _ := filepath.Match(filepath.FromSlash(pattern), inside)
				return matches
			}) {
				return i.under(root)
			}
		}
	}
	return nil
}

var npmrcLine = regexp.MustCompile(`(?m)^[ \t]*([\w-]+)[ \t]*=[ \t]*"?([^"\r\n]+)`)

// npmSetting is the path that the .npmrc in folder gives for key, if any.
func npmSetting(home, folder, key string) (path string) {
	npmrc, _ := os.ReadFile(filepath.Join(folder, ".npmrc"))
	for _, line := range npmrcLine.FindAllStringSubmatch(string(npmrc), -1) {
		if line[1] == key {
			path = fromHome(home, strings.TrimSpace(line[2]))
		}
	}
	return path
}

func fromHome(home, path string) string {
	for _, start := range []string{"~/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(path, start); ok {
			return filepath.Join(home, rest)
		}
	}
	return path
}
