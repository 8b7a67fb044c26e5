// Command proxy shows what a proxy adds to report to mcpx. It runs one server,
// and reports how that went.
//
//	go run ./examples/proxy github npx -y @modelcontextprotocol/server-github
package main

import (
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/schema"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("use: proxy SERVER COMMAND [ARGUMENT...]")
	}
	// With no URL it finds the local `mcpx serve`, and spools until there is one.
	reports, err := emitter.New(emitter.Config{Proxy: "example-proxy"})
	if err != nil {
		log.Fatal(err)
	}
	defer reports.Close()

	server := os.Args[1]
	var stderr strings.Builder
	child := exec.Command(os.Args[2], os.Args[3:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, &stderr

	if err := child.Start(); err != nil {
		reports.Failure(server, err) // the error's chain tells ENOENT from EACCES
		return
	}
	reports.Success(server) // a real proxy says so after the handshake
	if err := child.Wait(); err != nil {
		// The cause usually stands in stderr, so send that along.
		event := schema.EventFromError(err)
		event.Server, event.Transport, event.Stderr = server, "stdio", stderr.String()
		reports.Emit(event)
	}
}
