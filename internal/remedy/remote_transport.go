package remedy

import (
	"context"
	"regexp"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() { declare(Remedy{Key: "remote_transport", Plan: remoteTransport}) }

var httpMode = regexp.MustCompile(`(?i)^(--transport=)?(sse|http|streamable[-_]?http)$`)

func remoteTransport(_ context.Context, c Case) (Plan, error) {
	if c.Entry.Command == "" {
		return c.moveToAnswer("neither Streamable HTTP nor SSE answers at that URL; write the URL and transport that the server's documentation gives")
	}
	args := slices.Clone(c.Entry.Args)
	for i, arg := range args {
		if mode := httpMode.FindStringSubmatch(arg); mode != nil && (mode[1] != "" || i > 0 && args[i-1] == "--transport") {
			args[i] = mode[1] + "stdio"
			return c.Edit("start the server in stdio mode", clientconfig.SetCommand(c.Entry.Command, args))
		}
	}
	return Plan{}, needsYou("the server listens for HTTP; pass it its option for stdio, or run it yourself and give its URL, in %s", c.File.Path)
}
