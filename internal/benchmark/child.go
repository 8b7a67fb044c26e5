package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// home is an empty home folder, so that a program runs with its defaults and sees nothing of the user's.
type home string

func (b *bench) newHome() (home, error) {
	dir, err := os.MkdirTemp(b.scratch, "home-")
	return home(dir), err
}

func (h home) path(name string) string { return filepath.Join(string(h), name) }

func (h home) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = string(h)
	command.Env = []string{"HOME=" + string(h), "USERPROFILE=" + string(h), "MCPX_DATA=" + h.path("data"), "PATH=" + os.Getenv("PATH")}
	return command
}

// time runs a program to its end.
func (h home) time(ctx context.Context, program string, args ...string) (time.Duration, error) {
	started := time.Now()
	output, err := h.command(ctx, program, args...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%s %v: %w\n%.2000s", filepath.Base(program), args, err, output)
	}
	return time.Since(started), nil
}

// child is a server in a process and a home of its own.
type child struct {
	home
	process *os.Process
	ended   chan struct{}
}

// start returns once ready does.
func (h home) start(ctx context.Context, ready func() bool, program string, args ...string) (*child, error) {
	output, err := os.Create(h.path("output"))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	command := h.command(ctx, program, args...)
	command.Stdout, command.Stderr = output, output
	if err := command.Start(); err != nil {
		return nil, err
	}
	c := &child{h, command.Process, make(chan struct{})}
	go func() {
		_ = command.Wait() // await shows the output of one that ends early
		close(c.ended)
	}()
	if err := c.await(ctx, "its start", ready); err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

// patience is how long anything may take before the benchmark gives up.
const patience = 10 * time.Minute

func (c *child) await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		err := bus.Pause(ctx, 10*time.Millisecond)
		select {
		case <-c.ended:
			err = errors.New("the server has ended")
		default:
		}
		if err != nil {
			output, _ := os.ReadFile(c.path("output"))
			return fmt.Errorf("waiting for %s: %w\n%s", what, err, output)
		}
	}
	return nil
}

// stop interrupts the server and waits for it.
func (c *child) stop() {
	if c.process.Signal(os.Interrupt) != nil { // Windows cannot send it
		_ = c.process.Kill()
	}
	<-c.ended
}

// discard ends the server and deletes its home.
func (c *child) discard() {
	_ = c.process.Kill() // it may have ended
	<-c.ended
	_ = os.RemoveAll(string(c.home)) // all of the scratch folder goes in the end
}

// clock measures the work of sending events to the server.
func (c *child) clock(events int, work func() error) (rate, error) {
	runtime.GC() // of what was made to be sent
	server, sender, started := cpuTime(c.process.Pid), cpuTime(os.Getpid()), time.Now()
	err := work()
	return rate{events, time.Since(started), cpuTime(c.process.Pid) - server, cpuTime(os.Getpid()) - sender}, err
}

func cpuTime(pid int) time.Duration {
	used, err := (&process.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0
	}
	return time.Duration((used.User + used.System) * float64(time.Second))
}

// resident is the server's memory in bytes.
func (c *child) resident() uint64 {
	memory, err := (&process.Process{Pid: int32(c.process.Pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return memory.RSS
}

// watchMemory returns a function that ends the watch, and gives the most that it saw.
func (c *child) watchMemory(ctx context.Context) func() uint64 {
	ctx, cancel := context.WithCancel(ctx)
	result := make(chan uint64)
	go func() {
		peak := c.resident()
		for bus.Pause(ctx, 20*time.Millisecond) == nil {
			peak = max(peak, c.resident())
		}
		result <- peak
	}()
	return func() uint64 {
		cancel()
		return <-result
	}
}
