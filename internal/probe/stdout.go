package probe

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

const stdoutNoise = "MCPX_STDIO_STDOUT_NOISE"

// stdoutReader splits a child's stdout into messages and noise.
type stdoutReader struct {
	conn    *stdioConn
	noise   tail
	notUTF8 atomic.Bool

	mu      sync.Mutex
	partial []byte
	first   string
	// block gathers JSON that is spread over several lines.
	block []byte
	// strayJSON is the last JSON that was neither a log record nor a message that we could use.
	strayJSON []byte
	// brokenReply is the last line that set out to be a reply, and is no JSON.
	brokenReply []byte
	// lines and noiseBytes count all noise; binary is true if some of it was no text.
	lines, noiseBytes int
	binary            bool
}

func (r *stdoutReader) Write(chunk []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for piece := range bytes.Lines(chunk) {
		r.partial = append(r.partial, piece...)
		switch {
		case piece[len(piece)-1] == '\n':
			r.take(bytes.TrimRight(r.partial, "\r\n"))
			r.partial = r.partial[:0]
		case len(r.partial) > maxMessage:
			isJSON := r.partial[0] == '{'
			r.partial = nil
			r.conn.suspect(func(method string) *Failure {
				if isJSON {
					return r.conn.target.tooLarge(method)
				}
				return pinf(stdoutNoise, "the server wrote over %d MiB to stdout without a line end, and no answer to %s", maxMessage>>20, method)
			})
		}
	}
	return len(chunk), nil
}

func (r *stdoutReader) take(line []byte) {
	messages := decode(line)
	if messages == nil && len(bytes.TrimSpace(line)) > 0 {
		r.takeNoise(line)
	}
	if messages != nil && !utf8.Valid(line) {
		r.notUTF8.Store(true)
	}
	for _, m := range messages {
		switch {
		case m.Method == "initialize":
			r.invalid("is the request itself: the command only echoes its input")
		case m.isRequest():
			r.conn.answer(m)
		case m.isReply() && !r.conn.deliver(m):
			r.strayJSON = slices.Clone(line)
		}
	}
}

func (r *stdoutReader) takeNoise(line []byte) {
	t := r.conn.target
	if r.first == "" {
		r.first = t.excerpt(line)
	}
	_, _ = r.noise.Write(append(slices.Clip(line), '\n'))
	r.lines++
	r.noiseBytes, r.binary = r.noiseBytes+len(line)+1, r.binary || isBinary(line)
	var fields map[string]json.RawMessage
	switch {
	case bytes.HasPrefix(bytes.ToLower(line[:min(len(line), 16)]), []byte("content-length:")):
		r.invalid("has a Content-Length header; on stdio, each message is one line of JSON")
	case r.completesBlock(line):
		r.invalid("is spread over several lines; on stdio, each message is one line of JSON")
	case line[0] == '{' && json.Unmarshal(line, &fields) == nil:
		if r.conn.awaits(fields["id"]) {
			r.invalid("is no JSON-RPC 2.0 reply: " + t.excerpt(line))
		} else if !isLogRecord(fields) {
			r.strayJSON = slices.Clone(line)
		}
	case line[0] == '[' && json.Valid(line):
		r.strayJSON = slices.Clone(line)
	case bytes.Contains(line, []byte("j\x00s\x00o\x00n\x00r\x00p\x00c")):
		r.invalid("is in UTF-16; on stdio, messages are in UTF-8")
	default:
		if reply, around := r.splitReply(line); reply != nil && t.Filtered {
			r.conn.deliver(decode(reply)[0])
		} else if reply != nil {
			r.first = t.excerpt(around)
			text := r.first
			r.conn.suspect(func(method string) *Failure {
				return pinf(stdoutNoise, "the server wrote %q to stdout on the same line as its answer to %s, so no client can read that", text, method)
			})
		} else if replyLike.Match(line) {
			r.brokenReply = slices.Clone(line)
		}
	}
}

// replyLike also takes what a language prints for its own objects, such as a Python dict.
var replyLike = regexp.MustCompile(`^\s*\{.*(jsonrpc.*(result|error)|(result|error).*jsonrpc)`)

func (r *stdoutReader) invalid(problem string) {
	r.conn.suspect(func(method string) *Failure { return r.conn.target.invalidReply(method, problem) })
}

func (r *stdoutReader) isAwaited(data []byte) bool {
	messages := decode(data)
	return messages != nil && messages[0].isReply() && r.conn.awaits(messages[0].ID)
}

func (r *stdoutReader) completesBlock(line []byte) bool {
	if string(line) == "{" {
		r.block = []byte("{")
		return false
	}
	if r.block == nil || len(r.block) > 1<<20 {
		return false
	}
	r.block = append(r.block, line...)
	if string(line) != "}" {
		return false
	}
	block := r.block
	r.block = nil
	return r.isAwaited(block)
}

// splitReply finds an awaited reply somewhere in a line.
func (r *stdoutReader) splitReply(line []byte) (reply, around []byte) {
	if !bytes.Contains(line, []byte(`"jsonrpc"`)) {
		return nil, nil
	}
	const maxTries = 32
	for start, tries := 0, 0; tries < maxTries; start, tries = start+1, tries+1 {
		offset := bytes.IndexByte(line[start:], '{')
		if offset < 0 {
			break
		}
		start += offset
		var value json.RawMessage
		if json.NewDecoder(bytes.NewReader(line[start:])).Decode(&value) == nil && r.isAwaited(value) {
			return value, slices.Concat(line[:start], line[start+len(value):])
		}
	}
	return nil, nil
}

func isLogRecord(fields map[string]json.RawMessage) bool {
	return slices.ContainsFunc([]string{"level", "levelname", "severity", "msg", "time", "timestamp", "ts"},
		func(name string) bool { return fields[name] != nil })
}

// misframed explains a missing reply by what came in its place, if anything did.
func (r *stdoutReader) misframed(method string) *Failure {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.conn.target
	switch {
	case r.isAwaited(r.partial):
		return t.invalidReply(method, "has no line end, so clients wait for more")
	case r.brokenReply != nil:
		return t.invalidReply(method, "is not valid JSON: "+t.excerpt(r.brokenReply))
	case r.strayJSON != nil:
		return t.invalidReply(method, "is JSON, but no reply to it: "+t.excerpt(r.strayJSON))
	}
	return nil
}

// flooded explains a missing reply by output that no banner or log would come to.
func (r *stdoutReader) flooded(method string) *Failure {
	const flood = 1 << 20
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.binary || isBinary(r.partial):
		return pinf(stdoutNoise, "the server writes binary data to stdout, and no answer to %s", method)
	case r.noiseBytes > flood:
		return pinf(stdoutNoise, "the server floods stdout with text such as %q, and writes no answer to %s", r.first, method)
	}
	return nil
}

// hasReplied is true if a reply came that no request waited for any more.
func (r *stdoutReader) hasReplied() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return decode(r.strayJSON) != nil
}

func (r *stdoutReader) noiseLines() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines
}

func (r *stdoutReader) firstNoise() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.first
}

// said is the last noise, with a prompt that has no line end yet.
func (r *stdoutReader) said() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.TrimSpace(r.noise.String() + "\n" + r.conn.target.excerpt(r.partial))
}

// tail keeps the end of a stream.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

const tailBytes = 32 << 10

func (t *tail) Write(chunk []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, chunk...); len(t.kept) > 2*tailBytes {
		end := t.kept[len(t.kept)-tailBytes:]
		// The first word may be the end of a secret, which nothing would recognise.
		end = end[bytes.IndexAny(end, " \n")+1:]
		t.kept = t.kept[:copy(t.kept, end)]
	}
	return len(chunk), nil
}

func (t *tail) holds(pattern *regexp.Regexp) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return pattern.Match(t.kept)
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if isBinary(t.kept) {
		return strings.TrimSpace("(binary data)\n" + textIn(t.kept))
	}
	return strings.ToValidUTF8(string(bytes.TrimSpace(t.kept)), "\uFFFD")
}

// textIn keeps the lines of data that are too long to be text by chance.
func textIn(data []byte) string {
	const shortest = 12
	var text strings.Builder
	for line := range bytes.Lines(data) {
		// A runtime may start its last words in the middle of a line.
		last := line[bytes.LastIndexFunc(line, func(r rune) bool { return r == utf8.RuneError || r < '\t' })+1:]
		if len(last) >= shortest {
			text.Write(last)
		}
	}
	return strings.ToValidUTF8(text.String(), "")
}
