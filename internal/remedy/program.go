package remedy

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/proctree"
)

const (
	// programTimeout leaves a person time to sign in.
	programTimeout = 3 * time.Minute
	maxOutput      = 4 << 10
)

// runProgram runs a program to its end, leaves none of its processes behind,
// and returns the start of its output.
func runProgram(ctx context.Context, target probe.Target) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	command, fault := probe.Command(target)
	if fault != nil {
		return "", fmt.Errorf("cannot start %s: %s", target.Command, fault.Event.Message)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	command.Stdout, command.Stderr = writer, writer
	tree, err := proctree.Start(command)
	_ = writer.Close()
	if err != nil {
		return "", err
	}
	read := make(chan string, 1)
	go func() {
		start, _ := io.ReadAll(io.LimitReader(reader, maxOutput))
		read <- probe.Scrub(strings.TrimSpace(string(start)), target.Secrets)
		_, _ = io.Copy(io.Discard, reader)
	}()
	select {
	case <-tree.Done():
	case <-ctx.Done():
	}
	tree.Stop(nil, time.Second)
	var output string
	select {
	case output = <-read:
	case <-time.After(5 * time.Second): // a process that left the tree holds the pipe
	}
	if err := ctx.Err(); err != nil {
		return output, fmt.Errorf("%s did not finish (%w): %s", target.Command, err, output)
	}
	if code, _ := tree.Exit(); code == nil || *code != 0 {
		return output, fmt.Errorf("%s failed: %s", target.Command, output)
	}
	return output, nil
}
