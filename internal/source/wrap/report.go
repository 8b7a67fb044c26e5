package wrap

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/wrappers"
	"github.com/mcpx-diag/mcpx/schema"
)

// okInterval is the least time between two reports that all is still well.
const okInterval = time.Minute

// reporter turns what a session sees into raw events.
type reporter struct {
	emit func(schema.Event)
	// common holds what every event has: the names and the transport.
	common schema.Event

	mu      sync.Mutex
	secrets []string
	// lastOK is zero unless the server is working.
	lastOK time.Time
	// noise is the first text moved off stdout. It is reported once.
	noise         string
	noiseReported bool
	// drift says how the entry differs from what runs, and is empty if it does not.
	drift string
	// startFault is why the last start failed, while none has worked.
	startFault fault
}

func (r *reporter) scrub(text string) string { return probe.Scrub(text, r.secrets) }

func (r *reporter) complete(event schema.Event) schema.Event {
	event.Proxy, event.Server, event.Client = r.common.Proxy, r.common.Server, r.common.Client
	event.Transport = cmp.Or(event.Transport, r.common.Transport)
	event.Message, event.Stderr = r.scrub(event.Message), r.scrub(event.Stderr)
	return event.Sanitized()
}

func (r *reporter) started(p *process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastOK = (time.Time{}); r.startFault.code == "" {
		labels := map[string]string{"pid": strconv.Itoa(p.tree.Pid())}
		r.emit(r.complete(schema.Event{Kind: schema.KindRegistered, Phase: "spawn", Message: "server process started", Labels: labels}))
	}
}

// success is called for every good answer, and reports few of them.
func (r *reporter) success(p *process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	recovered := r.lastOK.IsZero()
	if r.noise != "" && !r.noiseReported {
		r.emit(r.complete(schema.Event{
			Phase: "handshake", Code: "MCPX_STDIO_STDOUT_NOISE", Survived: true,
			Message: "the server wrote to stdout what is no JSON-RPC, and mcpx wrap moved it to stderr: " + r.noise,
		}))
		r.noiseReported, recovered = true, true
	}
	// While the entry has drifted, a routine ok would hide that.
	if !recovered && (r.drift != "" || time.Since(r.lastOK) < okInterval) {
		return
	}
	event := schema.Event{Kind: schema.KindOK, Phase: "call"}
	if !p.served {
		event.Phase, event.Stderr = "handshake", p.output.since(p.started)
	}
	r.emit(r.complete(event))
	r.lastOK, r.startFault = time.Now(), fault{}
	r.reportDrift()
}

func (r *reporter) sawNoise(text []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.noise == "" {
		const enough = 500
		r.noise = schema.Redact(r.scrub(string(text)))
		r.noise = strings.Clone(r.noise[:min(len(r.noise), enough)])
	}
}

func (r *reporter) failure(event schema.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.emit(r.complete(event))
	r.lastOK = time.Time{}
}

// fault reports a failure and classifies it for the client. A client that asks
// again for a server that cannot start adds no second report of the same.
func (r *reporter) fault(event schema.Event, atStart bool) fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	event = r.complete(event)
	verdict := classifier.Default().Stamp(event)
	why := fault{
		code: cmp.Or(verdict.Code, schema.UnknownUnclassified), cause: cmp.Or(verdict.Cause, event.Message),
		evidence: cmp.Or(verdict.Evidence, event.Message),
	}
	if entry, _ := schema.Get(why.code); entry.Symptom && event.Stderr != "" {
		// No rule knows the cause, and the server's last words may tell a person.
		const enough = 300
		last := event.Stderr[strings.LastIndexByte(event.Stderr, '\n')+1:]
		why.evidence = event.Message + "; its last output: " + strings.ToValidUTF8(last[:min(len(last), enough)], "")
	}
	if !atStart || why != r.startFault {
		r.emit(event)
	}
	if r.lastOK = (time.Time{}); atStart {
		r.startFault = why
	}
	return why
}

var timedOut = regexp.MustCompile(`(?i)timed? ?out|deadline exceeded`)

// cancelled reports a request that the client gave up on for lack of an answer.
func (r *reporter) cancelled(c call, reason string, p *process) {
	switch {
	case c.method == methodInitialize && timedOut.MatchString(reason):
		r.failure(p.silence())
	case p.answering && c.method != methodListen && timedOut.MatchString(reason):
		event := p.event("request timed out: the client cancelled %s after %s", c.method, time.Since(c.sent).Round(time.Second))
		event.Code = "MCPX_PROTOCOL_REQUEST_TIMEOUT"
		r.failure(event)
	}
}

// setDrift takes the latest comparison of the entry with what runs.
func (r *reporter) setDrift(drift string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if drift == r.drift {
		return
	}
	// The cause of a failure matters more, so the drift waits for the recovery.
	if r.drift = drift; r.lastOK.IsZero() {
		return
	}
	if drift == "" {
		r.emit(r.complete(schema.Event{Kind: schema.KindOK, Phase: "config"}))
	}
	r.reportDrift()
}

func (r *reporter) reportDrift() {
	if r.drift != "" {
		r.emit(r.complete(wrappers.Drift(r.drift)))
	}
}

// rebind prepares for a process that starts from the edited entry.
func (r *reporter) rebind(secrets []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secrets, r.drift = append(r.secrets, secrets...), ""
}

// redact is for text that is shown by another way than an event.
func (r *reporter) redact(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return schema.Redact(r.scrub(text))
}

// isWell reports whether the last thing reported was an ok.
func (r *reporter) isWell() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.lastOK.IsZero() && r.drift == ""
}
