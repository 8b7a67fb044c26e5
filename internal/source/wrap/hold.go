package wrap

import (
	"bytes"
	"slices"
	"time"
)

// What may wait for a restart. A line of any size may wait alone.
const (
	maxHeldLines = 1000
	maxHeldBytes = 8 << 20
)

// heldLine is a line of the client's that waits for a process to be ready.
type heldLine struct {
	line     []byte
	messages []message
	batch    bool
	since    time.Time
}

func (s *session) hold(h heldLine) {
	if len(h.messages) == 1 && h.messages[0].method == methodCancelled {
		id, _ := cancellation(h.messages[0])
		s.cancelHeld(id)
		delete(s.open, id)
		return
	}
	size := len(h.line)
	for _, other := range s.held {
		size += len(other.line)
	}
	switch {
	case time.Now().Before(s.restUntil):
		s.refuse(h.messages, h.batch, s.lastFault)
	case len(s.held) >= maxHeldLines || len(s.held) > 0 && size > maxHeldBytes:
		s.refuse(h.messages, h.batch, s.lastFault.with("Too many requests wait for the server to restart; this one was not sent."))
	default:
		s.held = append(s.held, h)
		s.nudge()
	}
}

func (s *session) cancelHeld(id string) {
	for i, h := range s.held {
		var kept [][]byte
		for _, m := range h.messages {
			if !m.isRequest() || idKey(m.id) != id {
				kept = append(kept, m.raw)
			}
		}
		switch len(kept) {
		case len(h.messages):
			continue
		case 0:
			s.held = slices.Delete(s.held, i, i+1)
		default:
			s.held[i].line = joinLine(kept, h.batch)
			s.held[i].messages, _ = parseLine(s.held[i].line)
		}
		return
	}
}

func (s *session) holdsRequests() bool {
	return slices.ContainsFunc(s.held, func(h heldLine) bool { return slices.ContainsFunc(h.messages, message.isRequest) })
}

func (s *session) release() {
	for _, h := range s.held {
		s.forward(h.line, h.messages, h.batch)
	}
	s.held = nil
}

// failHeld refuses what has waited since a moment or longer.
func (s *session) failHeld(moment time.Time, why fault) {
	for len(s.held) > 0 && !s.held[0].since.After(moment) {
		s.refuse(s.held[0].messages, s.held[0].batch, why)
		s.held = s.held[1:]
	}
}

// reclaim holds the requests that were on their way to a process as it died.
// They are found unread in its pipe, so sending them on repeats nothing. If it
// was at work on another one, they fail with that, as they may depend on it.
func (s *session) reclaim(unread []byte) {
	var lines []heldLine
	unseen := map[string]bool{}
	for line := range bytes.Lines(unread) {
		messages, batch := parseLine(line)
		if messages == nil || messages[0].method == methodCancelled {
			continue
		}
		wanted := 0
		for _, m := range messages {
			if _, open := s.open[idKey(m.id)]; open && m.isRequest() {
				unseen[idKey(m.id)] = true
				wanted++
			}
		}
		if wanted == len(messages) {
			lines = append(lines, heldLine{line, messages, batch, s.open[idKey(messages[0].id)].sent})
		}
	}
	for id, c := range s.open {
		if !unseen[id] && c.method != methodListen {
			return
		}
	}
	for _, h := range lines {
		for _, m := range h.messages {
			delete(s.open, idKey(m.id))
		}
	}
	s.held = append(lines, s.held...)
}
