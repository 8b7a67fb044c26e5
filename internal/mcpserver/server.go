// Package mcpserver offers mcpx as MCP tools, so that an agent can ask why its
// own tools are gone. No tool takes a command, a path or a URL.
package mcpserver

import (
	"context"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/spool"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/projector"
)

const instructions = `mcpx finds out why MCP servers fail. When a server's tools are missing or failing, call diagnose ` +
	`with its name, or with none to check all. Then call fix to see a repair. ` + notice

// tools holds no lock and no connection between calls, so it works whether a service runs, starts or stops.
type tools struct {
	dir      datadir.Dir
	allowFix bool
	// turn lets one call at a time start servers: each ends the stray children of this whole process.
	turn chan struct{}
}

// New makes the server for a data folder. Its fix tool only previews, unless allowFix is set.
func New(dir datadir.Dir, allowFix bool) *mcp.Server {
	t := &tools{dir: dir, allowFix: allowFix, turn: make(chan struct{}, 1)}
	server := mcp.NewServer(&mcp.Implementation{Name: "mcpx", Version: buildinfo.Version()}, &mcp.ServerOptions{Instructions: instructions})
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	addTool(server, &mcp.Tool{
		Name: "list_connections", Title: "List MCP servers", Annotations: reads,
		Description: "List the MCP servers on record with their last known status, the worst first. Starts nothing.",
	}, t.listConnections)
	addTool(server, &mcp.Tool{
		Name: "recent_failures", Title: "List recent failures", Annotations: reads,
		Description: "List recorded failures of MCP servers, the newest first, each with its code, cause and the server's last output.",
	}, t.recentFailures)
	addTool(server, &mcp.Tool{
		Name: "explain_code", Title: "Explain a code", Annotations: reads,
		Description: "Say what a code such as MCPX_STDIO_SPAWN_ENOENT means, and what to do about it.",
	}, explainCode)
	addTool(server, &mcp.Tool{
		Name: "diagnose", Title: "Diagnose MCP servers", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)},
		Description: "Find out why an MCP server fails: its cause, the evidence and the steps that fix it. A server in this " +
			"machine's client configs is started briefly to check it now, if the user has approved it. For others, the record is read.",
	}, t.diagnose)
	addTool(server, t.fixTool(), t.fix)
	return server
}

// addTool declares each list as a plain array. The SDK would write its type as
// ["null","array"], which some clients refuse, and no result has a null list.
func addTool[In, Out any](server *mcp.Server, tool *mcp.Tool, handle mcp.ToolHandlerFor[In, Out]) {
	output, err := jsonschema.For[Out](nil)
	if err != nil {
		panic(err) // as mcp.AddTool does for a type that has no schema
	}
	forbidNull(output)
	tool.OutputSchema = output
	mcp.AddTool(server, tool, handle)
}

func forbidNull(s *jsonschema.Schema) {
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	if s.Items != nil {
		forbidNull(s.Items)
	}
	for _, property := range s.Properties {
		forbidNull(property)
	}
}

func (t *tools) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case t.turn <- struct{}{}:
		return func() { <-t.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// read runs a query on the projection. It takes the data folder's lock only if
// events wait in the spool, with no service to take them in.
func read[Row any](ctx context.Context, t *tools, query func(view.Reader, context.Context, view.Filter) ([]Row, error), f view.Filter) ([]Row, error) {
	if !t.dir.Serving() && (spool.Spool{Dir: t.dir.Spool()}).Size() > 0 {
		pipeline, err := service.Open(ctx, t.dir)
		if err != nil {
			return nil, err
		}
		defer pipeline.Close()
		if err := pipeline.Settle(ctx); err != nil {
			return nil, err
		}
	}
	store, err := projector.OpenStore(t.dir.Database())
	if err != nil {
		return nil, err
	}
	defer store.Close()
	return query(store, ctx, f)
}
