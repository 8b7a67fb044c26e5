package probe

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	onWindows  = runtime.GOOS == "windows"
	execFormat = "MCPX_STDIO_SPAWN_EXEC_FORMAT"
)

// LookPath finds command as a child with that environment and working
// directory would; exec.LookPath would use ours, and hide the commonest fault.
// For a file that may not be executed, it returns the path and fs.ErrPermission.
func LookPath(command string, env []string, dir string) (string, error) {
	folders := []string{""}
	if !strings.ContainsAny(command, "/"+string(filepath.Separator)) {
		folders = filepath.SplitList(searchPath(env))
		if onWindows {
			folders = append([]string{""}, folders...)
		}
	}
	var forbidden string
	for _, folder := range folders {
		candidate := absolute(filepath.Join(folder, command), dir)
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
		info, err := os.Stat(candidate)
		if forbidden == "" && err == nil && (!info.IsDir() || folder == "") || errors.Is(err, fs.ErrPermission) && folder == "" {
			forbidden = candidate
		}
	}
	if forbidden != "" && command != "" {
		return forbidden, fs.ErrPermission
	}
	return "", exec.ErrNotFound
}

func absolute(path, dir string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

func searchPath(env []string) string {
	if path := getenv(env, "PATH"); path != "" || onWindows {
		return path
	}
	return "/usr/bin:/bin" // as execvp
}

func getenv(env []string, name string) string {
	if env == nil {
		return os.Getenv(name)
	}
	for _, variable := range slices.Backward(env) {
		if key, value, _ := strings.Cut(variable, "="); key == name || onWindows && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// Command prepares a stdio Target's process, or says why it cannot start.
func Command(t Target) (*exec.Cmd, *Result) {
	t = t.withDefaults()
	cmd, failure := t.command()
	if failure != nil {
		return nil, &t.seal(failure, "spawn").Result
	}
	return cmd, nil
}

func (t Target) command() (*exec.Cmd, *Failure) {
	if info, err := os.Stat(cmp.Or(t.Dir, ".")); errors.Is(err, fs.ErrPermission) {
		return nil, pinf("MCPX_RUNTIME_FILE_ACCESS", "the working directory %s may not be entered", t.Dir).atSpawn("EACCES", Hints{})
	} else if err != nil || !info.IsDir() {
		return nil, pinf("MCPX_STDIO_CWD_MISSING", "the working directory %s does not exist", t.Dir).atSpawn("ENOENT", Hints{})
	}
	path, err := LookPath(t.Command, t.Env, t.Dir)
	if err != nil {
		return nil, t.notRunnable(path)
	}
	if extension := strings.ToLower(filepath.Ext(path)); onWindows && t.NoShims && (extension == ".cmd" || extension == ".bat") {
		return nil, pinf("MCPX_STDIO_WINDOWS_SHIM", "%s is a batch file, which this client cannot start without cmd /c", path).atSpawn("", Hints{Path: path})
	}
	if failure := t.checkShebang(path); failure != nil {
		return nil, failure
	}
	cmd := exec.Command(path, t.Args...)
	cmd.Env, cmd.Dir = t.Env, t.Dir
	return cmd, nil
}

func (f *Failure) atSpawn(errno string, hints Hints) *Failure {
	f.Event.Phase, f.Event.Errno, f.Hints = "spawn", errno, hints
	return f
}

func (t Target) notRunnable(path string) *Failure {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return pinf(schema.STDIOSpawnEACCES, "the command %s is a folder, not a program", path).atSpawn("EACCES", Hints{})
	} else if path != "" {
		return pinf(schema.STDIOSpawnEACCES, "the command %s exists, but may not be executed", path).atSpawn("EACCES", Hints{Path: path})
	}
	failure := pinf(schema.STDIOSpawnENOENT, "the command %q is not on the PATH that the client uses", t.Command)
	if strings.ContainsAny(t.Command, "/"+string(filepath.Separator)) {
		failure.Event.Message = "the command " + absolute(t.Command, t.Dir) + " does not exist"
		if to, err := os.Readlink(absolute(t.Command, t.Dir)); err == nil {
			failure.Event.Message = "the command " + absolute(t.Command, t.Dir) + " is a link to " + to + ", which does not exist"
		}
	}
	if cmdname.Of(t.Command) == "docker" {
		failure.Event.Code = "MCPX_DOCKER_CLI_NOT_FOUND"
	}
	return failure.atSpawn("ENOENT", Hints{})
}

// checkShebang finds the faults of a script that the system reports as if the script itself were missing.
func (t Target) checkShebang(path string) *Failure {
	words, marked := shebang(path)
	if len(words) == 0 || onWindows {
		return nil
	}
	interpreter := words[0]
	if marked {
		return pinf(execFormat, "%s begins with a byte order mark, which hides its #! line from the system", path).atSpawn("ENOEXEC", Hints{Path: path})
	}
	if filepath.Base(interpreter) == "env" && len(words) > 1 && !strings.HasPrefix(words[1], "-") {
		if len(words) == 2 {
			interpreter = words[1]
		} else if runtime.GOOS == "linux" {
			return pinf(execFormat, "the #! line of %s gives env several words, which Linux passes on as one; write env -S", path).atSpawn("", Hints{Path: path})
		}
	}
	if strings.HasSuffix(interpreter, "\r") {
		return pinf(execFormat, "%s has Windows line ends (CRLF), so its first line names no interpreter that exists", path).atSpawn("", Hints{Path: path})
	}
	if _, err := LookPath(interpreter, t.Env, t.Dir); errors.Is(err, exec.ErrNotFound) {
		where := "is not on the PATH that the client uses"
		if strings.Contains(interpreter, "/") {
			where = "does not exist"
		}
		return pinf(schema.STDIOSpawnENOENT, "%s is a script for %q, which %s", path, interpreter, where).atSpawn("ENOENT", Hints{Path: path})
	}
	return nil
}

// shebang splits a script's first line as the kernel does: a carriage return stays.
// marked is true if a byte order mark stands before it.
func shebang(path string) (words []string, marked bool) {
	head, marked := bytes.CutPrefix(firstBytes(path), []byte("\uFEFF"))
	line, _, _ := bytes.Cut(head, []byte("\n"))
	rest, ok := strings.CutPrefix(string(line), "#!")
	if !ok {
		return nil, false
	}
	return strings.FieldsFunc(rest, func(r rune) bool { return r == ' ' || r == '\t' }), marked
}

// blameLineEnds names a script's Windows line ends as the cause of an exit.
// A carriage return that reaches a flag or a shell's word gives errors that mislead.
func (c *stdioConn) blameLineEnds(f *Failure) {
	t, path := c.target, c.path
	if onWindows || f.Event.Code != "" || f.Event.ExitCode == nil || !c.stderr.holds(strayReturn) {
		return
	}
	interpreter, _ := shebang(path)
	if cmdname.IsShell(path) && len(t.Args) > 0 {
		interpreter, path = []string{path}, absolute(t.Args[0], t.Dir)
	}
	// Other languages take CRLF, except in the line that the system reads.
	if slices.ContainsFunc(interpreter, cmdname.IsShell) && bytes.Contains(firstBytes(path), []byte("\r\n")) || strings.HasSuffix(strings.Join(interpreter, ""), "\r") {
		f.Event.Code, f.Hints.Path = execFormat, path
		f.Event.Message = path + " has Windows line ends (CRLF), and its interpreter takes the carriage returns for text"
	}
}

// strayReturn matches a carriage return, as it is or as an error message escapes it.
var strayReturn = regexp.MustCompile(`\r|\\r\b|\^M`)

func firstBytes(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 16<<10))
	return head
}

// startFailure explains the system's refusal to start a file that is there.
func startFailure(path string, err error) *Failure {
	hints := Hints{Path: path}
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return pinf(execFormat, "%s is no program for this system: it was built for another, or is a script without a #! line", path).atSpawn("ENOEXEC", hints)
	case errors.Is(err, fs.ErrNotExist):
		return pinf(execFormat, "%s needs a loader that this system lacks: it was built for another", path).atSpawn("ENOENT", hints)
	case errors.Is(err, fs.ErrPermission):
		return pinf(schema.STDIOSpawnEACCES, "the command %s may not be executed: %v", path, err).atSpawn("EACCES", hints)
	}
	return failf("failed to spawn: %v", err).atSpawn("", hints)
}

// StartFailure explains why a process from Command did not start after all.
func StartFailure(t Target, cmd *exec.Cmd, err error) Result {
	return t.withDefaults().seal(startFailure(cmd.Path, err), "spawn").Result
}
