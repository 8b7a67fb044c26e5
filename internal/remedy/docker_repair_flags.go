package remedy

import (
	"context"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/dockerrun"
)

func init() { declare(Remedy{Key: "docker_repair_flags", Plan: repairDockerFlags}) }

func repairDockerFlags(_ context.Context, c Case) (Plan, error) {
	run, ok := dockerrun.Parse(c.Entry.Expand(c.Entry.Command), c.Entry.Args)
	if !ok {
		return Plan{}, needsYou("the entry does not call 'docker run' itself; where that is called, use 'docker run -i --rm' without -t, -d and --name")
	}
	// Something else may rely on a container's name, so it goes only when it is the fault.
	collides := c.Fault.Code == "MCPX_DOCKER_NAME_CONFLICT"
	summary := "give docker run the flags of a stdio server: -i, and neither -t nor -d"
	if collides {
		summary = "let docker choose the container's name"
	}
	return c.Edit(summary, clientconfig.SetCommand(c.Entry.Command, run.Repaired(collides)))
}
