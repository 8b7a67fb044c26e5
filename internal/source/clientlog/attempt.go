package clientlog

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// verdict is an outcome that a log shows, with where it was found.
type verdict struct {
	Outcome
	// server and folder are the log's own words for the server and its project.
	server, folder   string
	transport, phase string
	httpStatus       int
	survived         bool
	// stamp is the line's time as written, and offset where the line starts.
	stamp  string
	offset int64
	// nth counts the server's earlier verdicts with this stamp.
	nth int
}

// line is one record of a log.
type line struct {
	// stamp is empty for text that has no prefix of the client's.
	stamp       string
	time        time.Time
	level, text string
	// server is set in a log that several servers share; folder where a record names its project.
	server, folder string
	offset         int64
}

const maxStderrBytes = 16 << 10

// attempt follows one server through a log. Clients spread a failure over
// several lines, so it is held back until all of them have come.
type attempt struct {
	found     func(verdict)
	now       line // the last line that had a time
	transport string
	stderr    []byte
	// request is the handshake request that awaits its answer.
	request string
	// waits counts the notices that the client is still waiting.
	waits int

	// closed is true once the transport is, for whatever reason.
	closed                                      bool
	started, connected, failed, stopping, noisy bool
	held                                        *verdict
}

func (a *attempt) verdict() verdict {
	return verdict{
		Outcome: Outcome{Time: a.now.time}, server: a.now.server, folder: a.now.folder,
		transport: a.transport, stamp: a.now.stamp, offset: a.now.offset,
	}
}

func (a *attempt) start() {
	a.release()
	*a = attempt{found: a.found, now: a.now, transport: a.transport, started: true}
}

// awaited is true while a start has had no outcome.
func (a *attempt) awaited() bool { return a.started && !a.connected && !a.failed }

func (a *attempt) output(text string) {
	a.stderr = append(append(a.stderr, strings.TrimRight(text, "\r\n")...), '\n')
	if len(a.stderr) > 2*maxStderrBytes { // trimming at every line would copy a chatty server's output over and over
		a.stderr = bytes.Clone(lastLines(a.stderr))
	}
}

// lastLines keeps whole lines, or at least whole words: what is cut could be a
// secret that has lost the name that gives it away.
func lastLines(text []byte) []byte {
	if len(text) <= maxStderrBytes {
		return text
	}
	text = text[len(text)-maxStderrBytes:]
	cut := bytes.IndexByte(text[:len(text)-1], '\n')
	if cut < 0 {
		cut = bytes.IndexAny(text, " \n")
	}
	return text[cut+1:]
}

func (a *attempt) succeed() {
	if a.connected {
		return
	}
	a.release()
	v := a.verdict()
	v.OK, v.Stderr = true, string(lastLines(a.stderr))
	// What a server said while it started well is not the cause of a later crash.
	a.started, a.connected, a.failed, a.stopping, a.closed, a.stderr = false, true, false, false, false, nil
	a.found(v)
}

// fail notes a failure, unless this attempt has one or is being ended on purpose.
func (a *attempt) fail(message string) {
	if a.failed || a.stopping {
		return
	}
	v := a.verdict()
	v.Message = message
	if v.phase = "handshake"; a.connected {
		v.phase = "call"
	}
	a.held, a.failed, a.connected = &v, true, false
}

// reword replaces the message of the held failure by a better one.
func (a *attempt) reword(message string) {
	if a.fail(message); a.held != nil {
		a.held.Message = message
	}
}

// conclude is reword for the client's own last word on an attempt, which
// counts even if the client has cleaned up before it.
func (a *attempt) conclude(message string) {
	a.stopping = false
	a.reword(message)
}

// withdraw forgets the held failure, since the client tries another way.
func (a *attempt) withdraw() { a.held, a.failed = nil, false }

// noise notes text on stdout, once. Clients skip it, so it is no failure of the attempt.
func (a *attempt) noise(message string) {
	if !a.noisy && !a.failed {
		v := a.verdict()
		v.Message, v.survived, a.noisy = message, true, true
		a.found(v)
	}
}

func (a *attempt) stop() { a.stopping, a.connected = true, false }

// release gives out the held failure.
func (a *attempt) release() {
	if a.held != nil {
		a.held.Stderr = string(lastLines(a.stderr))
		a.found(*a.held)
		a.held = nil
	}
}

// isStrayOutput reports whether a client's error comes of a line on stdout that is not JSON.
func isStrayOutput(text string) bool {
	return slices.ContainsFunc([]string{"is not valid JSON", " in JSON at position", "after JSON at position", "Unexpected end of JSON", "JSON Parse error"},
		func(sign string) bool { return strings.Contains(text, sign) })
}

func hasPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
