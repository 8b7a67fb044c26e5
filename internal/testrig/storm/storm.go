// Package storm makes the raw events of a failure storm, for benchmarks and fault tests.
package storm

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// Storm is a seeded source of events of about 600 bytes, no two with one text.
type Storm struct {
	random *rand.Rand
	churn  float64
	// faults holds each server's present fault, as an index into failures; one past its end is health.
	faults []int
}

// New makes a storm on so many servers. With the chance churn, an event differs
// in kind or cause from its server's last one, and so changes the server's state.
func New(seed uint64, servers int, churn float64) *Storm {
	s := &Storm{random: rand.New(rand.NewPCG(seed, 0)), churn: churn, faults: make([]int, servers)}
	for server := range s.faults {
		s.faults[server] = s.random.IntN(len(failures))
	}
	return s
}

// Events returns the next count events, with no id or time.
func (s *Storm) Events(count int) []schema.Event {
	events := make([]schema.Event, count)
	for i := range events {
		events[i] = s.next()
	}
	return events
}

func (s *Storm) next() schema.Event {
	server := s.random.IntN(len(s.faults))
	if s.faults[server] == len(failures) || s.random.Float64() < s.churn {
		s.faults[server] = (s.faults[server] + 1 + s.random.IntN(len(failures))) % (len(failures) + 1)
	}
	event := schema.Event{Proxy: fmt.Sprintf("edge-%d", server%6), Server: fmt.Sprintf("%s-%d", words[server%len(words)], server)}
	if s.faults[server] == len(failures) {
		event.Kind = schema.KindOK
		return event
	}
	failure := failures[s.faults[server]]
	fill := strings.NewReplacer("NAME", event.Server, "WORD", s.word(), "PORT", fmt.Sprint(1024+s.random.IntN(60000)), "NUM", fmt.Sprint(s.random.IntN(900)))
	event.Transport, event.Phase, event.Message = failure.transport, "handshake", fill.Replace(failure.message)
	event.Stderr = fill.Replace(failure.stderr)
	for len(event.Message)+len(event.Stderr) < 390 {
		event.Stderr = fmt.Sprintf("%02d:%02d:%02d.%03d INFO %s: loaded %d %s entries (request %08x)\n%s", s.random.IntN(24),
			s.random.IntN(60), s.random.IntN(60), s.random.IntN(1000), s.word(), s.random.IntN(5000), s.word(), s.random.Uint32(), event.Stderr)
	}
	return event
}

func (s *Storm) word() string { return words[s.random.IntN(len(words))] }

var words = strings.Fields(`billing search tickets calendar storage metrics wiki mail
	deploy catalog ledger maps notes orders photos queue`)

const closed = "MCP error -32000: Connection closed"

var failures = []struct{ transport, message, stderr string }{
	{"stdio", closed, "Traceback (most recent call last):\n  File \"/srv/NAME/server.py\", line NUM, in <module>\n    import WORD_client\nModuleNotFoundError: No module named 'WORD_client'"},
	{"stdio", closed, "Error: Cannot find module 'WORD-sdk'\nRequire stack:\n- /srv/NAME/dist/index.js\n    at Module._resolveFilename (node:internal/modules/cjs/loader:NUM:15)"},
	{"stdio", closed, "Error: listen EADDRINUSE: address already in use 127.0.0.1:PORT\n    at Server.setupListenHandle [as _listen2] (node:net:NUM:16)"},
	{"stdio", closed, "Traceback (most recent call last):\n  File \"/srv/NAME/main.py\", line NUM, in <module>\n    key = os.environ[\"SERVICE_API_KEY\"]\nKeyError: 'SERVICE_API_KEY'"},
	{"stdio", closed, "panic: runtime error: index out of range [NUM] with length 3\n\ngoroutine 1 [running]:\nmain.loadWORD()\n\t/srv/NAME/main.go:NUM +0x1d"},
	{"stdio", "failed to start NAME: spawn WORD-mcp ENOENT", ""},
	{"stdio", "MCP server \"NAME\" connection timed out after 30000ms", ""},
	{"docker", closed, "docker: Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?"},
	{"http", "Post \"http://127.0.0.1:PORT/mcp\": dial tcp 127.0.0.1:PORT: connect: connection refused", ""},
	{"http", "Error POSTing to endpoint (HTTP 401): {\"error\":\"Unauthorized\",\"trace\":PORT}", ""},
	{"http", "Error POSTing to endpoint (HTTP 503): upstream WORD is unavailable", ""},
	{"http", "Post \"https://NAME.example.com/mcp\": tls: failed to verify certificate: x509: certificate has expired or is not yet valid", ""},
}
