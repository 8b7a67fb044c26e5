package clientconfig

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/internal/dockerrun"
	"github.com/mcpx-diag/mcpx/schema"
)

// isShell reports whether a command hands its arguments to a shell, here or elsewhere.
func isShell(command string) bool {
	return cmdname.IsShell(command) || slices.Contains([]string{"fish", "cmd", "powershell", "pwsh", "wsl", "ssh"}, cmdname.Of(command))
}

var (
	quotedWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	quotedPart = regexp.MustCompile(`"[^"]*"|'[^']*'`)
)

// splitWords splits at white space outside quotes. It keeps variables, and the
// backslashes of Windows paths, as they are. A lone quote gives nil.
func splitWords(line string) []string {
	if strings.TrimSpace(quotedWord.ReplaceAllString(line, "")) != "" {
		return nil
	}
	words := quotedWord.FindAllString(line, -1)
	for i, word := range words {
		words[i] = quotedPart.ReplaceAllStringFunc(word, func(part string) string { return part[1 : len(part)-1] })
	}
	return words
}

func shellJoin(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// installed reports whether a command names a file, as the child would look it up.
func (r *entryReader) installed(command string) bool {
	folders := []string{r.entry.target.Dir}
	if r.isAbs(command) {
		folders = []string{""}
	} else if !strings.ContainsAny(command, `/\`) {
		folders = filepath.SplitList(r.child.get("PATH"))
	}
	return slices.ContainsFunc(folders, func(folder string) bool {
		path := filepath.Join(folder, command)
		return exists(path) || r.env.windows() && (exists(path+".exe") || exists(path+".cmd") || exists(path+".bat"))
	})
}

// isCommandLine tells "node server.js" from a path that has a space in it.
func (r *entryReader) isCommandLine(command string) bool {
	words := splitWords(command)
	if len(words) < 2 || r.installed(command) {
		return false
	}
	return !strings.ContainsAny(words[0], `/\`) || r.installed(words[0]) && filepath.Ext(words[0]) != "" || isFile(words[0]) ||
		slices.ContainsFunc(words[1:], func(word string) bool { return len(word) > 1 && word[0] == '-' || r.isAbs(word) })
}

var webAddress = regexp.MustCompile(`^https?://\S+$`)

func (r *entryReader) checkCommand() {
	command, at := r.entry.target.Command, r.words[0]
	switch {
	case webAddress.MatchString(command):
		finding := r.refuse(at, "the command is a URL; a remote server needs an entry of the remote kind")
		if len(r.words) == 1 && r.url == nil && len(r.dialect.urlKeys) > 0 && r.entry.Wrapped == nil && !r.dialect.commandList {
			finding.mendedBy(r.makeRemote(command))
		}
	case r.isCommandLine(command):
		r.note(codeHasArgs, Fatal, at, "a whole command line stands where only the program belongs; give each argument a string of its own")
	case strings.TrimSpace(command) != command && !r.installed(command):
		r.refuse(at, "the command starts or ends with white space").mendedBy(r.replace(at, strings.TrimSpace(at.Text)))
	}
}

// checkWrapper notes a wrapper that is gone, which a probe of the command inside would not show.
func (r *entryReader) checkWrapper(binary string) {
	if !r.installed(binary) {
		r.note(schema.STDIOSpawnENOENT, Fatal, r.get(r.entry.layout.commandKey), "the entry starts through mcpx, and %s is not there; run 'mcpx wrap --install' again, or 'mcpx wrap --uninstall'", r.showable(binary))
	}
}

var (
	flagWithValue = regexp.MustCompile(`^--?[A-Za-z][\w-]* +\S`)
	runners       = []string{"npx", "bunx", "pnpx", "uvx", "uv", "pipx", "docker", "podman"}
)

// isFileAndMore is true for a text such as "server.js --stdio".
func (r *entryReader) isFileAndMore(arg string) bool {
	words := splitWords(arg)
	return len(words) > 1 && isFile(r.inDir(words[0])) && !exists(r.inDir(arg))
}

// inDir is a path as the server would find it.
func (r *entryReader) inDir(path string) string {
	if r.isAbs(path) {
		return path
	}
	return filepath.Join(r.entry.target.Dir, path)
}

func (r *entryReader) checkArguments() {
	target := r.entry.target
	if isShell(target.Command) {
		return
	}
	firstOperand := slices.IndexFunc(target.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	for i, arg := range target.Args {
		isPackage := i == firstOperand && slices.Contains(runners, cmdname.Of(target.Command))
		if flagWithValue.MatchString(arg) || r.isFileAndMore(arg) || isPackage && strings.Contains(arg, " ") && !strings.ContainsAny(arg, "<>=") && !exists(arg) {
			r.note(codeHasArgs, Info, r.words[i+1], "argument %d seems to hold several; give each a string of its own", i+1).
				explaining(vagueFailures, []schema.Code{"MCPX_PACKAGE_NOT_FOUND", "MCPX_PACKAGE_INSTALL_FAILED", "MCPX_RUNTIME_ENTRY_MISSING", codeRunFlags})
			return
		}
	}
	if run, ok := dockerrun.Parse(target.Command, target.Args); ok {
		// Fatal also spares a probe with -d, which would leave a container running.
		for _, fault := range run.Faults() {
			r.note(codeRunFlags, Fatal, r.words[fault.Arg+1], "%s", fault.Text)
		}
	}
}
