package wrap

import (
	"bytes"
	"slices"
	"strings"
)

// maxGlueTries bounds the search for a message in a line of other text.
const maxGlueTries = 64

// fromServer takes one line of a process's stdout.
func (s *session) fromServer(p *process, line []byte) {
	messages, _ := parseLine(line)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case p != s.process:
	case messages == nil && line[0] == '{' && line[len(line)-1] != '\n':
		// The process died in the middle of a message, whose content is not ours to report.
	case messages == nil || !s.isProtocol(p, messages):
		s.sift(p, line)
	case p.rescued != "" && p.rescued == identity(messages[0]) && !s.awaits(p, messages[0]):
		// What looked glued to a banner was the server's log of the message that follows it.
		p.rescued = ""
	case line[len(line)-1] != '\n':
		// A last line must not run into what the next process says.
		line = append(line, '\n')
		messages, _ = parseLine(line)
		fallthrough
	default:
		s.deliver(p, line, messages)
	}
}

// isProtocol tells JSON-RPC from JSON logs. A sloppy reply counts if it is awaited.
func (s *session) isProtocol(p *process, messages []message) bool {
	return slices.ContainsFunc(messages, func(m message) bool { return m.tagged || s.awaits(p, m) })
}

// sift moves a line to stderr, but for the messages that are glued into it.
func (s *session) sift(p *process, line []byte) {
	at := 0
	for range maxGlueTries {
		next := bytes.IndexAny(line[at:], "{[")
		if next < 0 || !bytes.Contains(line[at:], []byte(`"jsonrpc"`)) {
			break
		}
		at += next
		messages, end := parseAt(line, at)
		if messages == nil || !s.couldHaveSent(p, messages[0]) {
			at = max(at+1, end)
			continue
		}
		s.divert(p, line[:at])
		alone := append(bytes.Clone(line[at:end]), '\n')
		messages, _ = parseLine(alone)
		s.deliver(p, alone, messages)
		p.rescued, line, at = identity(messages[0]), line[end:], 0
	}
	s.divert(p, line)
}

// couldHaveSent keeps a server's log of what it received from passing for its own words.
func (s *session) couldHaveSent(p *process, m message) bool {
	switch {
	case !m.tagged:
		return false
	case m.method == "":
		return s.awaits(p, m)
	case m.isRequest():
		_, fromClient := s.open[idKey(m.id)]
		return m.method == "roots/list" || m.method == "ping" && !fromClient ||
			strings.HasPrefix(m.method, "sampling/") || strings.HasPrefix(m.method, "elicitation/")
	}
	return !slices.Contains([]string{methodInitialized, methodCancelled, "notifications/roots/list_changed"}, m.method)
}

func identity(m message) string {
	if m.id == nil {
		return string(m.raw)
	}
	return m.method + " " + idKey(m.id)
}

func (s *session) divert(p *process, noise []byte) {
	text := bytes.TrimRight(noise, "\r\n")
	if len(bytes.TrimSpace(text)) == 0 {
		return
	}
	line := append(bytes.Clone(text), '\n')
	s.toStderr(line)
	p.output.add(line)
	s.report.sawNoise(text)
}
