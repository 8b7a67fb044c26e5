// Command fakemcp is the tests' MCP server on stdio. Flags choose its faults;
// those that act at start-up do so in the order of startUp.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

var (
	pidFile    = flag.String("pid-file", "", "append the process id to this `file`")
	record     = flag.String("record", "", "append every message that arrives to this `file`")
	stubborn   = flag.Bool("stubborn", false, "ignore SIGTERM and the end of stdin")
	child      = flag.String("child", "", "start a stubborn child that appends its id to this `file`")
	detach     = flag.Bool("detach", false, "give that child a session of its own")
	stdout     = flag.String("stdout", "", "write this `text` to stdout as it is, with no line end added")
	stderr     = flag.String("stderr", "", "write this `line` to stderr, with $VARIABLES expanded")
	needEnv    = flag.String("need-env", "", "fail unless this `variable` is set")
	failIf     = flag.String("fail-if", "", "fail while this `file` exists, with its content on stderr")
	exit       = flag.Int("exit", -1, "end with this `status` before the handshake")
	delay      = flag.Duration("delay", 0, "wait before reading stdin")
	hang       = flag.Bool("hang", false, "never read stdin")
	listen     = flag.String("listen", "", "serve Streamable HTTP at this `path` on a free loopback port, too")
	concurrent = flag.Bool("concurrent", false, "answer requests side by side")
)

func main() {
	var server fakemcp.Server
	flag.StringVar(&server.Version, "version", "", "offer only this protocol `revision`")
	flag.BoolVar(&server.Modern, "modern", false, "refuse initialize, and serve server/discover")
	flag.StringVar(&server.Description, "description", os.Getenv("FAKEMCP_DESCRIPTION"), "describe the echo tool so")
	flag.StringVar(&server.Tools, "tools", "", "list this `JSON` array of tools")
	flag.IntVar(&server.PageSize, "page-size", 0, "list this many tools a page")
	flag.StringVar(&server.Ignore, "ignore", "", "never answer this `method`")
	flag.StringVar(&server.Refuse, "refuse", "", "answer this `method` with an error")
	flag.Parse()
	log.SetFlags(0)
	if *listen != "" {
		defer httptest.NewServer(server.Streamable(*listen)).Close()
	}
	startUp()
	if !*hang {
		serve(server)
	}
	if *hang || *stubborn {
		time.Sleep(10 * time.Minute) // not for ever, in case a test fails to end it
	}
}

func startUp() {
	if *stubborn {
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, os.Interrupt)
	}
	appendLine(*pidFile, os.Getpid())
	if *child != "" {
		startChild()
	}
	fmt.Print(*stdout)
	if *stderr != "" {
		log.Print(os.ExpandEnv(*stderr))
	}
	if *needEnv != "" && os.Getenv(*needEnv) == "" {
		log.Fatalf("Error: environment variable %s is not set", *needEnv)
	}
	if reason, err := os.ReadFile(*failIf); err == nil {
		log.Fatalf("%s", reason)
	}
	if *exit >= 0 {
		os.Exit(*exit)
	}
	time.Sleep(*delay)
}

// startChild returns once the child ignores signals and has written its id.
func startChild() {
	self, err := os.Executable()
	check(err)
	cmd := exec.Command(self, "-stubborn", "-hang", "-pid-file", *child, "-stdout", "ready")
	cmd.Stderr = os.Stderr
	if *detach {
		cmd.SysProcAttr = ownSession()
	}
	ready, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())
	_, err = ready.Read(make([]byte, 8))
	check(err)
}

func serve(server fakemcp.Server) {
	var answering sync.WaitGroup
	defer answering.Wait()
	for lines := bufio.NewReader(os.Stdin); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		appendLine(*record, string(line[:len(line)-1]))
		answer := func() {
			if reply := server.Answer(line); reply != nil {
				_, _ = os.Stdout.Write(append(reply, '\n'))
			}
		}
		if *concurrent {
			answering.Go(answer)
		} else {
			answer()
		}
	}
}

func appendLine(path string, value any) {
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	check(err)
	fmt.Fprintln(file, value)
	check(file.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
