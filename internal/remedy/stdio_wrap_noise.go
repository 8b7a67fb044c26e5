package remedy

import (
	"context"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/wrapline"
)

func init() { declare(Remedy{Key: "stdio_wrap_noise", Plan: wrapNoise}) }

func wrapNoise(_ context.Context, c Case) (Plan, error) {
	if c.Entry.Wrapped != nil {
		return Plan{}, needsYou("mcpx wrap stands in front of the server already; make the server write its logs to stderr")
	}
	line := wrapline.Line{Data: wrapline.DataFlag(c.Dir), Server: c.Entry.Name, Proxy: c.Entry.Proxy}
	return c.throughWrapper("start the server through mcpx wrap, which moves stray output to stderr", line)
}

// throughWrapper plans to start the entry's command by line, with an mcpx that lasts.
func (c Case) throughWrapper(summary string, line wrapline.Line) (Plan, error) {
	binary, err := wrapline.Lasting(c.Dir)
	if err != nil {
		return Plan{}, err
	}
	line.Binary, line.Command, line.Args = binary.Path, c.Entry.Command, c.Entry.Args
	plan, err := c.editWithPaths(summary, clientconfig.SetCommandLine(line.Words()))
	if binary.CopyOf != "" {
		plan.steps = append([]step{{Kind: kindCopyMcpx, Path: binary.Path, binary: binary}}, plan.steps...)
	}
	return plan, err
}

func (c Case) wrapperIsGone() bool {
	if c.Entry.Wrapped == nil {
		return false
	}
	_, fault := probe.Command(c.Entry.LaunchAsWritten())
	return fault != nil
}
