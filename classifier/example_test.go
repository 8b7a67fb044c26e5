package classifier_test

import (
	"fmt"
	"os/exec"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/schema"
)

func ExampleClassify() {
	err := exec.Command("no-such-mcp-server").Start()
	fmt.Println(classifier.Classify(err, classifier.ClassifierHints{Transport: "stdio"}))
	// Output: MCPX_STDIO_SPAWN_ENOENT
}

func ExampleClassifier_Stamp() {
	event := classifier.Default().Stamp(schema.Event{
		Message: "MCP error -32000: Connection closed",
		Stderr:  "ModuleNotFoundError: No module named 'httpx'",
	})
	fmt.Println(event.Code)
	fmt.Println(event.Cause)
	fmt.Println(event.FixSteps[0].Command)
	// Output:
	// MCPX_RUNTIME_MODULE_MISSING
	// Python cannot import `httpx`.
	// python -m pip install httpx
}
