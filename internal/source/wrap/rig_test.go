package wrap

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/schema"
)

const puppetVariable = "WRAP_TEST_PUPPET"

// TestMain doubles as a server process that a test speaks through, byte by
// byte. It exits with 3 when the test hangs up.
func TestMain(m *testing.M) {
	address := os.Getenv(puppetVariable)
	if address == "" {
		os.Exit(m.Run())
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		os.Exit(4)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, conn)
	os.Exit(3)
}

const (
	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}` + "\n"
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
)

func request(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":{%s}}`+"\n", id, method, params)
}

func toolCall(id any, tool, arguments string) string {
	return request(id, "tools/call", fmt.Sprintf(`"name":%q,"arguments":{%s}`, tool, arguments))
}

func reply(id any) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"result":{}}`+"\n", id) }

func cancel(id any, reason string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%v,"reason":%q}}`+"\n", id, reason)
}

func batch(lines ...string) string {
	return "[" + strings.ReplaceAll(strings.Join(lines, ","), "\n", "") + "]\n"
}

// peer is the test's end of a client's or a server's pipes.
type peer struct {
	t testing.TB
	io.WriteCloser
	lines chan string
}

func newPeer(t testing.TB, r io.Reader, w io.WriteCloser) *peer {
	p := &peer{t, w, make(chan string, 4096)}
	go func() {
		defer close(p.lines)
		for reader := bufio.NewReader(r); ; {
			line, err := reader.ReadString('\n')
			if line != "" {
				p.lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return p
}

func (p *peer) says(lines ...string) {
	p.t.Helper()
	_, err := io.WriteString(p, strings.Join(lines, ""))
	testrig.Must(p.t, err)
}

// hears expects exactly these lines next.
func (p *peer) hears(lines ...string) {
	p.t.Helper()
	for _, want := range lines {
		if got := testrig.Receive(p.t, "a line", p.lines); got != want {
			p.t.Fatalf("heard %.300q, want %.300q", got, want)
		}
	}
}

// hearsOf expects one line that holds all the parts.
func (p *peer) hearsOf(parts ...string) string {
	p.t.Helper()
	line := testrig.Receive(p.t, "a line", p.lines)
	for _, part := range parts {
		if !strings.Contains(line, part) {
			p.t.Fatalf("heard %q, without %q", line, part)
		}
	}
	return line
}

// rig is a running session.
type rig struct {
	*session
	t       *testing.T
	client  *peer
	ended   chan error
	puppets chan *peer

	kept   sync.Mutex
	log    bytes.Buffer
	events []schema.Event
}

func newRig(t *testing.T, target probe.Target, tune ...func(*pace)) *rig {
	r := &rig{t: t, ended: make(chan error, 1)}
	report := &reporter{common: schema.Event{Server: "s", Transport: "stdio"}, secrets: probe.SecretsIn(target.Env, target.Args)}
	report.emit = func(e schema.Event) {
		r.kept.Lock()
		defer r.kept.Unlock()
		r.events = append(r.events, e)
	}
	stdin, toWrap := io.Pipe()
	fromWrap, stdout := io.Pipe()
	r.client, r.session = newPeer(t, fromWrap, toWrap), newSession("s", target, report, stdout, r)
	r.pace = pace{start: time.Hour, backoff: time.Millisecond, rest: time.Hour, stable: time.Hour, grace: testrig.Patience, finish: testrig.Patience, linger: time.Hour}
	for _, change := range tune {
		change(&r.pace)
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		r.ended <- r.run(ctx, stdin)
		_ = stdout.Close()
	})
	t.Cleanup(func() {
		stop()
		running.Wait()
		_ = toWrap.Close()
	})
	return r
}

func withFake(t *testing.T, args ...string) probe.Target {
	return probe.Target{Command: testrig.Binary(t, fakemcp.Program), Args: args}
}

// withPuppet starts a session whose every server process is played by the test.
func withPuppet(t *testing.T, tune ...func(*pace)) *rig {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testrig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	self, err := os.Executable()
	testrig.Must(t, err)
	r := newRig(t, probe.Target{Command: self, Env: []string{puppetVariable + "=" + listener.Addr().String(), "GORACE=atexit_sleep_ms=0"}}, tune...)
	r.puppets = make(chan *peer, 16)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			r.puppets <- newPeer(t, conn, conn)
		}
	}()
	return r
}

func (r *rig) nextServer() *peer {
	r.t.Helper()
	return testrig.Receive(r.t, "a server process", r.puppets)
}

// shakeHands opens a legacy session with the first process.
func (r *rig) shakeHands() *peer {
	r.t.Helper()
	server := r.nextServer()
	r.client.says(initialize)
	server.hears(initialize)
	server.says(reply(0))
	r.client.hears(reply(0))
	r.client.says(initialized)
	server.hears(initialized)
	return server
}

// takesReplay plays a new process through the handshake.
func (p *peer) takesReplay() *peer {
	p.t.Helper()
	p.hears(initialize)
	p.says(reply(0))
	p.hears(initialized)
	return p
}

func (r *rig) awaitState(what string, holds func() bool) {
	r.t.Helper()
	testrig.Eventually(r.t, what, func() (ok bool) {
		r.locked(func() { ok = holds() })
		return ok
	})
}

// Write takes the session's stderr.
func (r *rig) Write(data []byte) (int, error) {
	r.kept.Lock()
	defer r.kept.Unlock()
	return r.log.Write(data)
}

func (r *rig) awaitStderr(text string) {
	r.t.Helper()
	testrig.Eventually(r.t, "stderr shows "+text, func() bool {
		r.kept.Lock()
		defer r.kept.Unlock()
		return strings.Contains(r.log.String(), text)
	})
}

func (r *rig) reported() []schema.Event {
	r.kept.Lock()
	defer r.kept.Unlock()
	return slices.Clone(r.events)
}

// wantKinds compares the kinds of all events so far.
func (r *rig) wantKinds(want string) {
	r.t.Helper()
	var kinds []string
	for _, e := range r.reported() {
		kinds = append(kinds, string(cmp.Or(e.Kind, schema.KindFailure)))
	}
	if got := strings.Join(kinds, " "); got != want {
		r.t.Fatalf("events: %s; want %s", got, want)
	}
}
