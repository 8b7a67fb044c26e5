//go:build unix

package remedy

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

func init() { cases = append(append(append(cases, launchCases...), packageCases...), remoteCases...) }

// oldOrNewNode installs a node that serves only from version 18 on.
func (w *world) oldOrNewNode(folder string, major int) {
	w.script(folder+"/node", fmt.Sprintf(`[ "$1" = --version ] && echo v%d.1.0 && exit
[ %[1]d -lt 18 ] && echo "Error: this server requires Node.js 18 or newer; you are running v%[1]d.1.0" >&2 && exit 1
`, major)+w.serve())
}

// uvxNeedsPython installs a uvx that serves only with these arguments.
func (w *world) uvxNeedsPython(args string) {
	w.script("path/uvx", `[ "$*" != '`+args+`' ] && echo "No solution found when resolving tool dependencies:
Because the current Python version (3.9.2) does not satisfy Python>=3.13 and notes depends on it, notes cannot be used." >&2 && exit 1
`+w.serve())
}

var launchCases = []testCase{
	{name: "in ~/.local/bin", key: "stdio_absolute_command", writes: []string{`/.local/bin/notes-mcp"`}, broken: func(w *world) {
		w.script(".local/bin/notes-mcp", w.serve())
		w.stdio("notes-mcp")
	}},
	{name: "with its interpreter, newest version", key: "stdio_absolute_command", writes: []string{`v20.1.0/bin/launcher"`, `v20.1.0/bin:${PATH}"`}, broken: func(w *world) {
		for _, version := range []string{"v9.0.0", "v20.1.0"} {
			w.script(".nvm/versions/node/"+version+"/bin/runtime", w.serve())
			w.WriteFile(w.in(".nvm/versions/node/"+version+"/bin/launcher"), "#!/usr/bin/env runtime\n", 0o755)
		}
		w.stdio("launcher")
	}},
	{name: "only the interpreter", key: "stdio_absolute_command", writes: []string{"/.volta/bin:"}, broken: func(w *world) {
		w.script(".volta/bin/runtime", w.serve())
		w.stdio(w.WriteFile("server", "#!/usr/bin/env runtime\n", 0o755))
	}},
	{name: "the newest version does not work", key: "stdio_absolute_command", writes: []string{`v18.0.0/bin/notes-mcp"`}, broken: func(w *world) {
		w.script(".nvm/versions/node/v22.0.0/bin/notes-mcp", "[ -e '"+w.spoiler+"' ] || "+traceback("ModuleNotFoundError: No module named 'left'"))
		w.script(".nvm/versions/node/v18.0.0/bin/notes-mcp", w.serve())
		w.stdio("notes-mcp")
	}},
	{name: "in a version that was uninstalled", key: "stdio_absolute_command", writes: []string{`/3.13.0/bin/notes-mcp"`}, broken: func(w *world) {
		w.script(".local/bin/notes-mcp", "exit 1")
		w.script(".pyenv/versions/3.13.0/bin/notes-mcp", w.serve())
		w.stdio(w.in(".pyenv/versions/3.9.0/bin/notes-mcp"))
	}},
	{name: "behind a link of one fnm shell", key: "stdio_absolute_command", writes: []string{`/installation/bin/notes-mcp"`}, broken: func(w *world) {
		w.script("elsewhere/installation/bin/notes-mcp", w.serve())
		w.link(w.in("elsewhere/installation"), "fnm_multishells/77")
		w.setenv("PATH", w.in("fnm_multishells/77/bin"))
		w.servers(object{"s": object{"command": "notes-mcp", "env": object{"PATH": w.in("path")}}})
	}},
	{name: "under npm's own prefix", key: "stdio_absolute_command", writes: []string{`/my tools/bin/notes-mcp"`}, broken: func(w *world) {
		w.WriteFile(w.in(".npmrc"), "fund=false\nprefix=${HOME}/my tools\n", 0o600)
		w.script("my tools/bin/notes-mcp", w.serve())
		w.stdio("notes-mcp")
	}},
	{name: "a versioned formula of Homebrew", key: "stdio_absolute_command", writes: []string{`/node@22/bin/notes-mcp"`}, broken: func(w *world) {
		w.script("root/opt/homebrew/opt/node@22/bin/notes-mcp", w.serve())
		w.stdio("notes-mcp")
	}},
	{name: "called by a shell", key: "stdio_absolute_command", writes: []string{"/.cargo/bin:"}, broken: func(w *world) {
		w.script(".cargo/bin/notes-mcp", w.serve())
		w.stdio("/bin/sh", "-c", "exec notes-mcp")
	}},
	{name: "a shebang for a runtime that has moved", key: "stdio_absolute_command", writes: []string{`/path/python3"`, `"-u"`}, broken: func(w *world) {
		w.script("path/python3", w.serve())
		w.stdio(w.WriteFile("server", "#!/gone/bin/python3 -u\n", 0o755))
	}},
	{name: "written for Windows", key: "stdio_absolute_command", writes: []string{`"command": "notes-mcp"`}, broken: func(w *world) {
		w.script("path/notes-mcp", w.serve())
		w.stdio("cmd", "/c", "notes-mcp")
	}},
	{name: "the wrapper has moved", key: "stdio_absolute_command", writes: []string{`"wrap"`}, broken: func(w *world) {
		w.stdio(w.in("gone/mcpx"), "wrap", "--server", "s", "--", w.script("server", w.serve()))
	}},
	{name: "behind env", key: "stdio_make_executable", broken: func(w *world) {
		w.stdio("/usr/bin/env", "MODE=x", w.WriteFile("my server", "#!/bin/sh\n"+w.serve(), 0o640))
	}},
	{name: "none, in a linked script", key: "stdio_repair_shebang", broken: func(w *world) {
		w.script("path/node", w.serve())
		w.stdio(w.link(w.WriteFile("dist/index.js", "main()\n", 0o755), "path/notes-mcp"))
	}},
	{name: "none, and no extension", key: "stdio_repair_shebang", broken: func(w *world) {
		w.script("path/python3", w.serve())
		w.stdio(w.WriteFile("server", "from notes import main\nmain()\n", 0o755))
	}},
	{name: "after a blank line", key: "stdio_repair_shebang", broken: func(w *world) {
		w.stdio(w.WriteFile("server", "\n#!/bin/sh\n"+w.serve(), 0o755))
	}},
	{name: "slower than its client, not than mcpx", key: "stdio_longer_timeout", writes: []string{"startup_timeout_ms = 30000"}, broken: func(w *world) {
		w.config(".codex/config.toml", fmt.Sprintf("[mcp_servers.s]\ncommand = %q\nargs = ['-delay', '300ms', '-fail-if', %q]\nstartup_timeout_ms = 200\n", w.Fake, w.spoiler))
	}},
	{name: "Claude Code's own variable", key: "stdio_longer_timeout", broken: func(w *world) {
		w.impatient()
		w.setenv("MCP_TIMEOUT", "200")
		w.stdio(w.Fake, append(w.FakeArgs(), "-delay", "1s")...)
	}},
	{name: "the newest is too new", key: "runtime_newer_version", writes: []string{"/v98.1.0/bin/node"}, broken: func(w *world) {
		w.oldOrNewNode("path", 12)
		w.oldOrNewNode(".nvm/versions/node/v98.1.0/bin", 98)
		w.script(".volta/bin/node", `[ "$1" = --version ] && echo v99.0.0`)
		w.stdio("node", "server.js")
	}},
	{name: "paths with spaces", key: "config_split_command", writes: []string{`/my bin/server"`, `/my notes/a b.txt"`}, broken: func(w *world) {
		w.stdio(w.script("my bin/server", "[ -f \"$1\" ] && "+w.serve()) + " " + w.WriteFile("my notes/a b.txt", "", 0o600) + " -v")
	}},
	{name: "no run bit", key: "stdio_make_executable", broken: func(w *world) {
		w.stdio(w.WriteFile("server", "#!/bin/sh\n"+w.serve(), 0o640))
	}},
	{name: "CRLF", key: "stdio_repair_shebang", broken: func(w *world) {
		w.stdio(w.WriteFile("server", strings.ReplaceAll("#!/bin/sh\n\n"+w.serve(), "\n", "\r\n"), 0o755))
	}},
	{name: "none", key: "stdio_repair_shebang", broken: func(w *world) {
		w.script("path/python3", w.serve())
		w.stdio(w.WriteFile("server.py", "import sys\n", 0o755))
	}},
	// Scripts stand in for Windows here: a shim that only cmd can start, and cmd.
	{name: "batch file", key: "stdio_windows_shim", writes: []string{`"cmd"`, `"/c"`}, broken: func(w *world) {
		w.script("path/cmd", "shift; BY_CMD=1 exec \"$@\"\n")
		w.script("path/tool.cmd", "[ -z \"$BY_CMD\" ] && echo 'Error: spawn tool.cmd EINVAL' >&2 && exit 1\n"+w.serve())
		w.stdio("tool.cmd", "serve")
	}},
	{name: "from the environment", key: "stdio_safe_profile", broken: func(w *world) {
		w.setenv(prefixVariable, w.script("prefix", "exec \"$1\"\n"))
		w.stdio(w.Fake, w.FakeArgs()...)
	}},
	{name: "from the settings", key: "stdio_safe_profile", broken: func(w *world) {
		w.WriteFile(w.in(".claude/settings.json"), fmt.Sprintf(`{"env": {%q: %q}}`, prefixVariable, w.script("prefix", "exec \"$1\"\n")), 0o644)
		w.stdio(w.Fake, w.FakeArgs()...)
	}},
	{name: "banner", key: "stdio_wrap_noise", writes: []string{`"wrap"`}, broken: func(w *world) {
		w.stdio(w.Fake, append(w.FakeArgs(), "-stdout", "Ready\n")...)
	}},
	{name: "slow start", key: "stdio_longer_timeout", writes: []string{"startup_timeout_ms = 30000 # short"}, broken: func(w *world) {
		w.impatient()
		w.config(".codex/config.toml", fmt.Sprintf("[mcp_servers.s]\ncommand = %q\nargs = ['-delay', '1s', '-fail-if', %q]\nstartup_timeout_ms = 200 # short\n", w.Fake, w.spoiler))
	}},
	{name: "node as the command", key: "runtime_newer_version", writes: []string{"/v98.1.0/bin/node"}, broken: func(w *world) {
		w.oldOrNewNode("path", 12)
		w.oldOrNewNode(".nvm/versions/node/v98.1.0/bin", 98)
		w.stdio("node", "server.js")
	}},
	{name: "node behind a shebang", key: "runtime_newer_version", writes: []string{"/98.1.0/bin:${PATH}"}, broken: func(w *world) {
		w.oldOrNewNode("path", 12)
		w.oldOrNewNode(".asdf/installs/nodejs/98.1.0/bin", 98)
		w.stdio(w.WriteFile("server", "#!/usr/bin/env node\n", 0o755))
	}},
	{name: "uv is told the Python", key: "runtime_newer_version", writes: []string{`"3.13"`}, broken: func(w *world) {
		w.uvxNeedsPython("--python 3.13 notes-mcp -p 80")
		w.stdio("uvx", "notes-mcp", "-p", "80")
	}},
	{name: "uv was told an old Python", key: "runtime_newer_version", broken: func(w *world) {
		w.uvxNeedsPython("--from notes -p 3.13 notes-mcp")
		w.stdio("uvx", "--from", "notes", "-p", "3.9", "notes-mcp")
	}},
	{name: "CRLF, for a shell that is named", key: "stdio_repair_shebang", broken: func(w *world) {
		w.stdio("/bin/sh", w.WriteFile("start.sh", "set -e\r\n"+strings.ReplaceAll(w.serve(), "\n", "\r\n"), 0o644))
	}},
	{name: "CRLF, and options behind env", key: "stdio_repair_shebang", broken: func(w *world) {
		w.script("path/runtime", w.serve())
		w.stdio(w.WriteFile("server", "#!/usr/bin/env runtime -u\r\n", 0o755))
	}},
	{name: "in a list of folders", key: "config_expand_home", writes: []string{`"/lib:${HOME}/a:${HOME}/b"`, `"x:~/a"`}, broken: func(w *world) {
		w.script("server", w.serve())
		w.servers(object{"s": object{"command": "~/server", "env": object{"NODE_PATH": "/lib:~/a:~/b", "TARGET": "x:~/a"}}})
	}},
	{name: "code page", key: "runtime_python_utf8", writes: []string{`"PYTHONUTF8": "1"`}, broken: func(w *world) {
		w.stdio(w.script("server", `[ "$PYTHONIOENCODING" = utf-8 ] || { `+
			traceback("UnicodeEncodeError: 'charmap' codec can't encode character in position 4: character maps to <undefined>")+"; }\n"+w.serve()))
	}},
	{name: "quotes and a variable", key: "config_split_command", writes: []string{`"two words"`, `"MODE": "x"`, `"${HOME}/a"`}, broken: func(w *world) {
		w.stdio("MODE=x "+w.Fake+` -description "two words" -stderr ${HOME}/a`, w.FakeArgs()...)
	}},
	{name: "in one argument", key: "config_split_command", writes: []string{`"-page-size",`}, broken: func(w *world) {
		w.stdio(w.Fake, append(w.FakeArgs(), "-page-size 5")...)
	}},
	{name: "in a project's file", key: "config_expand_home", writes: []string{`"${HOME}/server"`}, broken: func(w *world) {
		w.script("server", w.serve())
		w.stdio("~/server")
	}},
	{name: "in cwd", key: "config_expand_home", writes: []string{`/project" # here`}, broken: func(w *world) {
		w.config(".codex/config.toml", fmt.Sprintf("[mcp_servers.s]\ncommand = %q\ncwd = \"~/project\" # here\n", w.script("server", w.serve())))
	}},
}

// npxFailsOn installs an npx that fails, naming folder, for as long as folder is there.
func (w *world) npxFailsOn(folder string) {
	w.WriteFile(folder+"/node_modules/left/index.js", "half", 0o644)
	w.script("path/npx", fmt.Sprintf(`[ -e '%s' ] && echo "npm error code ENOTEMPTY
npm error ENOTEMPTY: directory not empty, rename '%[1]s/node_modules/left' -> '%[1]s/node_modules/.left-x'" >&2 && exit 217
`, folder)+w.serve())
	w.stdio("npx", "-y", "notes-mcp")
}

var packageCases = []testCase{
	{name: "npx", key: "package_reset_cache", broken: func(w *world) { w.npxFailsOn(w.in(".npm/_npx/0123456789abcdef")) }},
	{name: "npx, its cache moved by the entry", key: "package_reset_cache", broken: func(w *world) {
		w.npxFailsOn(w.in("my cache/_npx/0123456789abcdef"))
		w.servers(object{"s": object{"command": "npx", "args": []string{"-y", "notes-mcp"}, "env": object{"npm_config_cache": w.in("my cache")}}})
	}},
	{name: "the SDK under the one that is blamed", key: "package_pin_sdk", writes: []string{`"mcp<2"`}, broken: func(w *world) {
		w.script("path/uv", `[ "$4" = 'mcp<2' ] || { echo '  File "/c/site-packages/fastmcp/server.py", line 9' >&2; `+
			traceback("ImportError: cannot import name 'McpError' from 'mcp.shared' (/c/site-packages/mcp/shared.py)")+"; }\n"+w.serve())
		w.stdio("uv", "tool", "run", "notes-mcp")
	}},
	{name: "uvx", key: "package_pin_sdk", writes: []string{`"--with"`, `"mcp<2"`}, broken: func(w *world) {
		w.script("path/uvx", `[ "$2" = 'mcp<2' ] || { `+
			traceback("ImportError: cannot import name 'FastMCP' from 'mcp.server' (/c/site-packages/mcp/server/__init__.py)")+"; }\n"+w.serve())
		w.stdio("uvx", "notes-mcp")
	}},
}

func (w *world) remote(transport, url string) {
	w.servers(object{"s": object{"type": transport, "url": url}})
}

var remoteCases = []testCase{
	{name: "SSE declared", key: "remote_transport", writes: []string{`"type": "http"`}, broken: func(w *world) {
		w.remote("sse", w.site(fakemcp.Server{}.Streamable("/mcp"))+"/mcp")
	}},
	{name: "no path, and a key in a variable", key: "remote_path", writes: []string{`/mcp?key=${KEY}"`}, broken: func(w *world) {
		w.setenv("KEY", "hush-hush")
		w.remote("http", w.site(fakemcp.Server{}.Streamable("/mcp"))+"/?key=${KEY}")
	}},
	{name: "moved", key: "remote_redirect", writes: []string{`/v2"`}, broken: func(w *world) {
		routes := http.NewServeMux()
		routes.Handle("/v1", http.RedirectHandler("/v2", http.StatusMovedPermanently))
		routes.Handle("/v2", fakemcp.Server{}.Streamable("/v2"))
		w.remote("http", w.site(routes)+"/v1")
	}},
	{name: "and a wrong path", key: "remote_loopback", writes: []string{"127.0.0.1", `/api/mcp"`}, broken: func(w *world) {
		w.remote("http", strings.Replace(w.site(fakemcp.Server{}.Streamable("/api/mcp")), "127.0.0.1", "[::1]", 1))
	}},
	{name: "IPv4 only", key: "remote_loopback", writes: []string{"127.0.0.1"}, broken: func(w *world) {
		w.remote("http", strings.Replace(w.site(fakemcp.Server{}.Streamable("/mcp")), "127.0.0.1", "[::1]", 1)+"/mcp")
	}},
}
