package emitter_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/mcpx-diag/mcpx/emitter"
)

// No service runs on this data folder, so the events wait in its spool for the next one.
func Example() {
	data, _ := os.MkdirTemp("", "mcpx")
	defer os.RemoveAll(data)

	reports, err := emitter.New(emitter.Config{Proxy: "edge-1", DataDir: data})
	if err != nil {
		log.Print(err)
		return
	}
	reports.Failure("github", errors.New("spawn npx ENOENT"))
	reports.Success("filesystem")

	fmt.Println(reports.Close())
	fmt.Printf("%+v\n", reports.Stats())
	// Output:
	// <nil>
	// {Sent:0 Spooled:2 Dropped:0}
}
