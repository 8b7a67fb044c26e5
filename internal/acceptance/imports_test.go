package acceptance

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

const module = "github.com/mcpx-diag/mcpx"

// goCommand runs the go tool in dir, with no C compiler.
func goCommand(dir string, args ...string) *exec.Cmd {
	command := exec.Command("go", args...)
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	return command
}

// linked lists what a package brings with it beyond the standard library, with itself.
func linked(t *testing.T, pkg string) []string {
	t.Helper()
	list := goCommand(testrig.Root(), "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./"+pkg)
	return strings.Fields(testrig.Start(t, list).Wait().Want(0).Stdout)
}

func TestTheStagesMeetOnlyOnSubjects(t *testing.T) {
	t.Parallel()
	stages := []string{"emitter", "classifier", "projector", "fixer"}
	for _, stage := range stages {
		for _, dependency := range linked(t, stage) {
			for _, other := range stages {
				if other != stage && strings.HasPrefix(dependency+"/", module+"/"+other+"/") {
					t.Errorf("%s imports %s", stage, dependency)
				}
			}
		}
	}
}

func TestSchemaNeedsOnlyTheStandardLibrary(t *testing.T) {
	t.Parallel()
	for _, dependency := range linked(t, "schema") {
		if !strings.HasPrefix(dependency, module+"/schema") {
			t.Errorf("schema imports %s", dependency)
		}
	}
}

func TestTheLibrariesLinkNeitherTheServerNorSQLite(t *testing.T) {
	t.Parallel()
	for _, library := range []string{"emitter", "classifier", "fixer"} {
		for _, dependency := range linked(t, library) {
			if strings.Contains(dependency, "nats-server") || strings.Contains(dependency, "sqlite") {
				t.Errorf("%s links %s", library, dependency)
			}
		}
	}
}

func TestAnotherModuleBuildsWithTheLibrariesAndNoCgo(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	// Our own requirements, under another name, so that nothing has to be fetched.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(testrig.Root() + "/" + name)
		testrig.Must(t, err)
		home.WriteFile(name, string(content), 0o600)
	}
	edit := goCommand(home.WorkDir, "mod", "edit", "-module=example.com/proxy", "-require="+module+"@v0.0.0", "-replace="+module+"="+testrig.Root())
	testrig.Start(t, edit).Wait().Want(0)
	home.WriteFile("main.go", `package main

import (
	"fmt"
	"os/exec"

	"`+module+`/classifier"
	"`+module+`/emitter"
	_ "`+module+`/fixer"
)

func main() {
	err := exec.Command("no-such-command-anywhere").Run()
	reports, _ := emitter.New(emitter.Config{Proxy: "outside"})
	reports.Failure("s", err)
	fmt.Print(classifier.Classify(err, classifier.ClassifierHints{Transport: "stdio"}), " ", reports.Close())
}
`, 0o600)
	build := goCommand(home.WorkDir, "build", "-buildvcs=false", "-o", "proxy.exe", ".")
	if output, err := build.CombinedOutput(); err != nil { // a first build can outlast the rig's patience
		t.Fatalf("%v\n%s", err, output)
	}
	proxy := exec.Command(home.WorkDir + "/proxy.exe")
	proxy.Env = home.Env
	if printed := testrig.Start(t, proxy).Wait().Want(0).Stdout; printed != "MCPX_STDIO_SPAWN_ENOENT <nil>" {
		t.Errorf("it printed %q", printed)
	}
}
