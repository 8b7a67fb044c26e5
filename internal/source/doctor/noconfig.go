package doctor

import (
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

// NoConfig says where the doctor looked in vain.
func NoConfig(env clientconfig.Env, client string) []Check {
	check := Check{Result: Info, Text: "no MCP servers are configured on this machine; mcpx looked in:", topic: "config"}
	clients := clientconfig.Clients()
	if client != "" {
		client, _ = clientconfig.ClientID(client) // Read has refused an unknown one
		check.Text, clients = clientconfig.Title(client)+" has no MCP servers; mcpx looked in:", []string{client}
	}
	for _, id := range clients {
		check.Details = append(check.Details, clientconfig.Title(id)+": "+strings.Join(clientconfig.Searched(env, id), ", "))
	}
	return []Check{check}
}

// Sample points to the sample config, which is here or else in a checkout.
func (a Advice) Sample(path string, here bool) Check {
	text, program := "to see the doctor at work on one healthy server and a few broken ones, run:", a.Program
	if !here {
		text, program = "a checkout of mcpx has a sample with one healthy server and a few broken ones; there, run:", "go run ./cmd/mcpx"
	}
	a.Program = program
	return Check{Result: Info, Text: text, Details: []string{pasteable + a.command("doctor", "--config", path)}, topic: "try it"}
}
