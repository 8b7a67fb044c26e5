package projector_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpx-diag/mcpx/projector"
	"github.com/mcpx-diag/mcpx/schema"
)

// A program reads the database in a data folder, whether or not the service runs.
func ExampleOpenStore() {
	store, err := projector.OpenStore("data/mcpx.db") // a missing file is empty
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	failing, err := store.Servers(context.Background(), projector.Filter{Status: schema.StatusFailing})
	if err != nil {
		log.Fatal(err)
	}
	for _, server := range failing {
		fmt.Println(server.Proxy, server.Server, server.Cause)
	}
	fmt.Println(len(failing), "failing")
	// Output: 0 failing
}
