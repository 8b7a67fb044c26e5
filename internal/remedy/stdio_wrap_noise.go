package remedy

import (
	"context"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/wrapline"
)

func init() { declare(Remedy{Key: "stdio_wrap_noise", Plan: wrapNoise}) }

func wrapNoise(_ context.Context, c Case) (Plan, error) {
	if c.Entry.Wrapped != nil {
		return Plan{}, needsYou("mcpx wrap stands in front of the server already; make the server write its logs to stderr")
	}
	binary, err := wrapline.Lasting(c.Dir)
	if err != nil {
		return Plan{}, err
	}
	command, args := wrapline.Line{
		Binary: binary.Path, Data: wrapline.DataFlag(c.Dir), Server: c.Entry.Name, Proxy: c.Entry.Proxy,
		Command: c.Entry.Command, Args: c.Entry.Args,
	}.Words()
	plan, err := c.Edit("start the server through mcpx wrap, which moves stray output to stderr", clientconfig.SetCommandLine(command, args))
	if binary.CopyOf != "" {
		plan.steps = append([]step{{Kind: kindCopyMcpx, Path: binary.Path, binary: binary}}, plan.steps...)
	}
	plan.MachinePaths = true
	return plan, err
}
