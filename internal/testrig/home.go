package testrig

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Home is a new user: an empty home folder, and an environment with nothing of this machine but PATH.
type Home struct {
	t testing.TB
	// Dir is the home folder, and WorkDir an empty project in it where commands start.
	Dir, WorkDir string
	Data         datadir.Dir
	// Env is the commands' whole environment; a test may append to it.
	Env []string
}

// NewHome makes a home that lasts until the test ends.
func NewHome(t testing.TB) *Home {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	h := &Home{t: t, Dir: dir, WorkDir: filepath.Join(dir, "project"), Data: datadir.Dir(filepath.Join(dir, "data"))}
	Must(t, os.Mkdir(h.WorkDir, 0o755))
	h.Env = []string{"HOME=" + dir, "USERPROFILE=" + dir, "MCPX_DATA=" + string(h.Data), "PATH=" + os.Getenv("PATH")}
	return h
}

// WriteFile writes a file, relative to WorkDir unless the path is absolute, and returns its path.
func (h *Home) WriteFile(path, content string, mode os.FileMode) string {
	h.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.WorkDir, path)
	}
	Must(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(h.t, os.WriteFile(path, []byte(content), mode))
	return path
}

// Command prepares a program of this module, such as "./cmd/mcpx", to run in the home.
func (h *Home) Command(pkg string, args ...string) *exec.Cmd {
	h.t.Helper()
	command := exec.Command(Binary(h.t, pkg), args...)
	command.Dir, command.Env = h.WorkDir, h.Env
	return command
}

// Run runs mcpx to its end.
func (h *Home) Run(args ...string) Result {
	h.t.Helper()
	return h.Pipe("", args...)
}

// Pipe runs mcpx to its end, with input on its stdin.
func (h *Home) Pipe(input string, args ...string) Result {
	h.t.Helper()
	command := h.Command("./cmd/mcpx", args...)
	command.Stdin = strings.NewReader(input)
	return Start(h.t, command).Wait()
}

// Report runs mcpx-report to its end.
func (h *Home) Report(args ...string) Result {
	h.t.Helper()
	return Start(h.t, h.Command("./cmd/mcpx-report", args...)).Wait()
}

// Start starts mcpx and leaves it running.
func (h *Home) Start(args ...string) *Process {
	h.t.Helper()
	return Start(h.t, h.Command("./cmd/mcpx", args...))
}

// Service is a running `mcpx serve`.
type Service struct {
	*Process
	datadir.Endpoint
}

// Serve starts `mcpx serve` on free ports, unless args name others, and waits until it is ready.
func (h *Home) Serve(args ...string) *Service {
	h.t.Helper()
	service := &Service{Process: h.Start(append([]string{"serve", "--nats", "127.0.0.1:0", "--http", "127.0.0.1:0"}, args...)...)}
	Eventually(h.t, "mcpx serve to be ready", func() bool {
		if service.Ended() {
			h.t.Fatalf("mcpx serve ended:\n%s", service.Stderr())
		}
		service.Endpoint, _ = h.Data.Endpoint()
		return service.PID == service.Pid()
	})
	return service
}

// Result is how a command ended.
type Result struct {
	t              testing.TB
	Stdout, Stderr string
	Status         int
}

// Want fails the test unless the command exited with status.
func (r Result) Want(status int) Result {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("exit status %d, want %d\nstdout:\n%s\nstderr:\n%s", r.Status, status, r.Stdout, r.Stderr)
	}
	return r
}

// JSON decodes stdout into value.
func (r Result) JSON(value any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), value); err != nil {
		r.t.Fatalf("stdout is not the JSON expected: %v\nstdout:\n%s\nstderr:\n%s", err, r.Stdout, r.Stderr)
	}
}
