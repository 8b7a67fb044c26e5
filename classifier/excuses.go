package classifier

// excuses are the harmless findings of one event. They are added heaviest
// first, as the matches that they may cover are asked about.
type excuses struct {
	first finding
	// inMessage is true if one of them stands in the message, not in stderr.
	inMessage bool
	// event and lines hold the weight below which matches are silenced. Lines past the end have none.
	event int
	lines []int
	// recoveries silence what came before them, each further on than the one before.
	recoveries [2][]finding
}

// field is 0 for a line of the message and 1 for one of stderr. Their order in
// time is not known, so a recovery in one says nothing about the other.
func field(line, messageLines int) int {
	if line < messageLines {
		return 0
	}
	return 1
}

func (e *excuses) add(f finding, messageLines int) {
	if len(e.lines) == 0 {
		e.first = f
	}
	in := field(f.Line, messageLines)
	e.inMessage = e.inMessage || in == 0
	e.silence(f.Line, f.weight)
	switch known := e.recoveries[in]; {
	case f.rule.covers == wholeEvent:
		e.event = max(e.event, f.weight)
	case f.rule.covers == linesBefore && (len(known) == 0 || f.Line > known[len(known)-1].Line):
		e.recoveries[in] = append(known, f)
	}
}

func (e *excuses) silence(line, weight int) {
	for len(e.lines) <= line {
		e.lines = append(e.lines, 0)
	}
	e.lines[line] = max(e.lines[line], weight)
}

func (e *excuses) onLine(line int) int {
	if line < len(e.lines) {
		return e.lines[line]
	}
	return 0
}

func (e *excuses) cover(line, weight, messageLines int) bool {
	if weight < e.event || weight < e.onLine(line) {
		return true
	}
	for _, recovery := range e.recoveries[field(line, messageLines)] { // at most one for each weight
		if line < recovery.Line && weight < recovery.weight {
			return true
		}
	}
	return false
}

// explainMessage is false if only stderr is harmless: the sender reported something else.
func (e *excuses) explainMessage(messageLines int) bool {
	return len(e.lines) > 0 && (e.inMessage || messageLines == 0 || e.event > 0)
}
