package wrap

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// call is a request of the client's that a process has been sent and has not answered.
type call struct {
	message
	sent time.Time
	// line numbers the client's lines; the calls of a batch share one.
	line  uint64
	batch bool
}

// fromClient takes one line from the client.
func (s *session) fromClient(line []byte) {
	messages, batch := parseLine(line)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(messages) > 0 && messages[0].isResponse():
		s.answerServer(line, messages, batch)
	case s.process != nil && s.process.ready:
		s.forward(line, messages, batch)
	default:
		s.hold(heldLine{line, messages, batch, time.Now()})
	}
}

func (s *session) forward(line []byte, messages []message, batch bool) {
	s.lines++
	for _, m := range messages {
		switch {
		case m.isRequest():
			s.open[idKey(m.id)] = call{m, time.Now(), s.lines, batch}
		case m.method == methodCancelled:
			s.cancelOpen(m)
		default:
			s.script = s.script.learn(m)
		}
	}
	s.process.stdin.send(line)
}

// cancellation returns the request that a notifications/cancelled names, and why.
func cancellation(m message) (id, reason string) {
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
		Reason    any             `json:"reason"`
	}
	_ = json.Unmarshal(m.params, &params) // a malformed one names no request
	reason, _ = params.Reason.(string)
	return idKey(params.RequestID), reason
}

func (s *session) cancelOpen(m message) {
	id, reason := cancellation(m)
	if c, ok := s.open[id]; ok {
		delete(s.open, id)
		s.report.cancelled(c, reason, s.process)
	}
}

// awaits reports whether m answers a request that is open.
func (s *session) awaits(p *process, m message) bool {
	if !m.isResponse() {
		return false
	}
	id := idKey(m.id)
	_, open := s.open[id]
	return open || p.awaitsReplay(id)
}

// deliver passes a line of protocol on to the client.
func (s *session) deliver(p *process, line []byte, messages []message) {
	if m := messages[0]; m.isResponse() && p.awaitsReplay(idKey(m.id)) {
		s.replayAnswered(p, m)
		return
	}
	for _, m := range messages {
		switch {
		case m.isResponse():
			s.answered(p, m)
		case m.isRequest():
			if alias := s.noteQuestion(p, m, len(messages) == 1); alias != "" {
				line = m.withID(line, alias)
			}
		}
	}
	s.stdout.send(line)
}

func (s *session) answered(p *process, reply message) {
	id := idKey(reply.id)
	c, ok := s.open[id]
	if !ok {
		return
	}
	delete(s.open, id)
	switch {
	case reply.failure != nil && c.method == methodInitialize:
		s.report.failure(p.refusal(reply))
		return
	case reply.failure != nil && !s.established:
		return
	case reply.failure == nil:
		if c.method == methodInitialize {
			s.changingLists = changingLists(reply)
		}
		s.script = s.script.learn(c.message)
		s.established, p.answering = true, true
		s.report.success(p)
	}
	p.served = true
}

// question is a request of the server's that the client has not answered.
type question struct {
	// id is the server's own, and shown the one that the client saw.
	id, shown string
	asker     *process
}

// noteQuestion returns an alias for an id that the client still owes a dead
// process an answer to. That answer, perhaps a consent, must not count for another question.
func (s *session) noteQuestion(p *process, m message, canRename bool) (alias string) {
	q := question{id: string(m.id), shown: string(m.id), asker: p}
	if old, taken := s.questions[idKey(m.id)]; taken && old.asker != p && canRename {
		s.aliases++
		alias = fmt.Sprintf(`"mcpx-%d"`, s.aliases)
		q.shown = alias
	}
	s.questions[idKey([]byte(q.shown))] = q
	return alias
}

// answerServer passes the client's answers on, also during a replay, which may wait for them.
func (s *session) answerServer(line []byte, answers []message, batch bool) {
	var kept [][]byte
	changed := false
	for _, m := range answers {
		q, known := s.questions[idKey(m.id)]
		delete(s.questions, idKey(m.id))
		switch {
		case known && q.asker != s.process:
			changed = true
		case known && q.id != q.shown:
			kept, changed = append(kept, m.withID(m.raw, q.id)), true
		default:
			kept = append(kept, m.raw)
		}
	}
	if changed {
		line = joinLine(kept, batch)
	}
	if s.process != nil && len(kept) > 0 {
		s.process.stdin.send(line)
	}
}

// withdrawQuestions tells the client that a process no longer waits for its answers.
func (s *session) withdrawQuestions(p *process) {
	for key, q := range s.questions {
		if q.asker == p && !s.clientGone {
			s.stdout.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"requestId":%s,"reason":"the server ended"}}`+"\n", methodCancelled, q.shown))
			q.asker = nil
			s.questions[key] = q
		}
	}
}

// failOpen answers every open request with an error, in the order and the batches that they came in.
func (s *session) failOpen(why fault) {
	calls := slices.SortedFunc(maps.Values(s.open), func(a, b call) int { return cmp.Compare(a.line, b.line) })
	clear(s.open)
	var together []message
	for i, c := range calls {
		together = append(together, c.message)
		if i == len(calls)-1 || calls[i+1].line != c.line {
			s.refuse(together, c.batch, why)
			together = nil
		}
	}
}

// refuse answers the requests among messages with an error.
func (s *session) refuse(messages []message, batch bool, why fault) {
	var replies [][]byte
	for _, m := range messages {
		if m.isRequest() {
			replies = append(replies, why.reply(m.id))
			s.toldWhy = s.toldWhy || m.method != methodDiscover
		}
	}
	if len(replies) > 0 {
		s.stdout.send(joinLine(replies, batch))
	}
}

// replay says the script's next steps to a new process, up to one that needs an answer.
func (s *session) replay(p *process) {
	for ; len(p.script) > 0; p.script = p.script[1:] {
		p.stdin.send(p.script[0].line)
		if p.script[0].id != "" {
			return
		}
	}
	p.ready = true
	if p.answering {
		s.report.success(p)
		s.settleRestarts(nil)
	}
	s.release()
	s.nudge()
}

func (s *session) replayAnswered(p *process, reply message) {
	if reply.failure != nil && p.script[0].topic == methodInitialize {
		refusal := p.refusal(reply)
		p.refused = &refusal
		s.nudge()
		return
	}
	p.answering, p.script = true, p.script[1:]
	s.replay(p)
}
