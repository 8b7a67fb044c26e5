package remedy

import "context"

func init() { declare(Remedy{Key: "remote_redirect", Plan: remoteRedirect}) }

func remoteRedirect(_ context.Context, c Case) (Plan, error) {
	return c.moveToAnswer("the redirect leads to no MCP server on the same host; if you trust its target, write that URL")
}
