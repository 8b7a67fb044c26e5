// Command fakedocker stands in for 'docker run' in tests. It treats -i, -t, -d
// and --name as docker does when its stdin is a pipe, and takes the image for
// the path of a program. A container called "taken" already exists.
package main

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/pflag"
)

func main() {
	flags := pflag.NewFlagSet("docker run", pflag.ExitOnError)
	flags.SetInterspersed(false)
	interactive, tty, detach := flags.BoolP("interactive", "i", false, ""), flags.BoolP("tty", "t", false, ""), flags.BoolP("detach", "d", false, "")
	name := flags.String("name", "", "")
	flags.Bool("rm", false, "")
	flags.StringArrayP("env", "e", nil, "")
	if len(os.Args) < 3 || os.Args[1] != "run" || flags.Parse(os.Args[2:]) != nil || flags.NArg() == 0 {
		fail(125, "docker: 'docker run' requires at least 1 argument")
	}
	switch {
	case *tty && *interactive && !*detach:
		fail(1, "the input device is not a TTY")
	case *name == "taken":
		fail(125, `docker: Error response from daemon: Conflict. The container name "/taken" is already in use by container "3f9a61c2d07e". You have to remove (or rename) that container to be able to reuse that name.`)
	case *detach:
		fmt.Println("3f9a61c2d07e")
		return
	}
	container := exec.Command(flags.Arg(0), flags.Args()[1:]...)
	if container.Stdout, container.Stderr = os.Stdout, os.Stderr; *interactive {
		container.Stdin = os.Stdin
	}
	if err := container.Start(); err != nil {
		fail(125, "docker: invalid reference format")
	}
	_ = container.Wait() // its status is passed on below
	os.Exit(container.ProcessState.ExitCode())
}

func fail(status int, message string) {
	fmt.Fprintln(os.Stderr, message)
	os.Exit(status)
}
