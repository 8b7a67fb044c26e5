// Command server is the small MCP server that examples/.mcp.json starts, once
// as it should be and otherwise with the mistakes that real servers make.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type person struct {
	Name string `json:"name" jsonschema:"whom to greet"`
}

func greet(_ context.Context, _ *mcp.CallToolRequest, p person) (*mcp.CallToolResult, any, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Hello, " + p.Name}}}, nil, nil
}

func main() {
	banner := flag.Bool("banner", false, "print a banner on stdout, which belongs to the protocol")
	needs := flag.String("needs", "", "refuse to start without this environment `variable`")
	flag.Parse()
	log.SetFlags(0)

	if *banner {
		fmt.Println("Greeter is ready!")
	}
	if *needs != "" && os.Getenv(*needs) == "" {
		log.Fatalf("error: the environment variable %s is not set", *needs)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet", Description: "Says hello."}, greet)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
