package remedy

import "context"

func init() { declare(Remedy{Key: "remote_path", Plan: remotePath}) }

func remotePath(_ context.Context, c Case) (Plan, error) {
	return c.moveToAnswer("none of the usual paths on that host speaks MCP; write the URL that the server's documentation gives")
}
