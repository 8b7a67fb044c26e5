package classifier

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/mcpx-diag/mcpx/classifier/internal/phrase"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// asideWeight is the most that a match counts for in a warning or a stack
	// frame: more than a symptom, and less than a fatal line that names a cause.
	asideWeight = 25
	// asideGuessWeight is the same for a rule of low confidence, or a surmise: less than any symptom.
	asideGuessWeight = 6
	// lastResortWeight marks a rule that counts only where the verdict would be "unclassified".
	lastResortWeight = 0
)

// factKeys are the fields of an event that patterns can test.
var factKeys = []string{"transport", "phase", "errno", "signal", "exit_code", "http_status", "survived", "stderr"}

// maxFacts is the most that appendFacts gives.
const maxFacts = 12

// A trial weighs the evidence of one event.
type trial struct {
	set   *ruleSet
	event schema.Event
	// text is what scan reads. The next trial overwrites it, so a verdict takes only copies.
	text    []byte
	scan    *phrase.Scan
	matches []phrase.Match
	// messageLines is how many lines of the scan come from the message.
	messageLines int
	// rejected and accepted remember what the event-wide conditions of rules gave.
	rejected, accepted []*rule
	excuses            excuses
	// warningAt is where the line before levelLine says that it is a warning, or -1.
	levelLine, warningAt int
	// surmiseAt is where the line before surmiseLine starts to guess, or -1.
	surmiseLine, surmiseAt int
}

// A finding is a match that holds, with what it counts for.
type finding struct {
	*phrase.Match
	rule   *rule
	weight int
	// aside is true if it stands in a warning, a stack frame or a surmise.
	aside bool
}

const maxPooledText = 256 << 10

var trials = sync.Pool{New: func() any { return new(trial) }}

// examine starts a trial on a copy of the event. Call release when done.
func (set *ruleSet) examine(event *schema.Event) *trial {
	t, _ := trials.Get().(*trial)
	t.set, t.event = set, *event
	text := appendWithoutPrefixes(t.text[:0], clean(event.Message))
	if len(text) > 0 {
		text = append(text, '\n')
		t.messageLines = bytes.Count(text, []byte{'\n'})
	}
	t.text = appendWithoutPrefixes(text, clean(event.Stderr))
	var facts [maxFacts]phrase.Fact
	t.scan = set.index.Scan(unsafe.String(unsafe.SliceData(t.text), len(t.text)), appendFacts(facts[:0], event))
	return t
}

func (t *trial) release() {
	t.scan.Release()
	if cap(t.text) > maxPooledText {
		return
	}
	*t = trial{text: t.text, rejected: t.rejected[:0], accepted: t.accepted[:0], excuses: excuses{lines: t.excuses.lines[:0]}}
	trials.Put(t)
}

// match gives the i-th heaviest match, or nil if it weighs less than least.
// Lighter rules are tried only when asked for, and a clear cause never asks.
func (t *trial) match(i, least int) *phrase.Match {
	if i == len(t.matches) {
		if t.matches = t.scan.Next(least); i == len(t.matches) {
			return nil
		}
		slices.SortFunc(t.matches[i:], t.breakTie)
	}
	if m := &t.matches[i]; t.set.rules[m.Tag].weight >= least {
		return m
	}
	return nil
}

// heaviestFirst yields the matches that weigh at least least, with their rules.
func (t *trial) heaviestFirst(least int) iter.Seq2[*phrase.Match, *rule] {
	return func(yield func(*phrase.Match, *rule) bool) {
		for i := 0; ; i++ {
			if m := t.match(i, max(least, 0)); m == nil || !yield(m, t.set.rules[m.Tag]) {
				return
			}
		}
	}
}

// breakTie orders matches of one weight by the evidence and the rule's name, never by the rule's place.
func (t *trial) breakTie(a, b phrase.Match) int {
	if a.Line != b.Line {
		return t.lineRank(&b) - t.lineRank(&a)
	}
	return cmp.Or(b.Words-a.Words, strings.Compare(t.set.rules[a.Tag].name, t.set.rules[b.Tag].name), a.Compare(&b))
}

// lineRank prefers later lines, and an error's sentence to the dump of its
// fields or native frames that Node.js prints after it.
func (t *trial) lineRank(m *phrase.Match) int {
	if m.Fact {
		return m.Line
	}
	text := strings.TrimLeft(t.scan.Line(m.Line), " ")
	if strings.HasPrefix(text, "code: '") || text != "" && text[0] <= ':' && strings.HasPrefix(strings.TrimLeft(text, "0123456789"), ": 0x") {
		return m.Line - math.MaxInt32/2
	}
	return m.Line
}

func appendFacts(facts []phrase.Fact, event *schema.Event) []phrase.Fact {
	add := func(key, value string) {
		if value != "" {
			facts = append(facts, phrase.Fact{Key: key, Value: value})
		}
	}
	relayed := strings.Contains(event.Message, relayMark)
	if event.Transport == "" && (relayed || strings.Contains(event.Stderr, relayMark)) {
		add("transport", "stdio")
	}
	add("transport", event.Transport)
	add("phase", event.Phase)
	if event.Stderr != "" || relayed {
		add("stderr", "any")
	}
	if event.Survived {
		add("survived", "true")
	}
	if event.ExitCode != nil {
		if add("exit_code", strconv.Itoa(*event.ExitCode)); *event.ExitCode != 0 {
			add("exit_code", "nonzero")
		}
	}
	if event.Signal != "" {
		add("signal", "any")
		add("signal", event.Signal)
	}
	if event.Errno != "" {
		add("errno", "any")
		add("errno", event.Errno)
	}
	if status := event.HTTPStatus; status >= 100 && status <= 599 {
		add("http_status", [...]string{"1xx", "2xx", "3xx", "4xx", "5xx"}[status/100-1])
		add("http_status", strconv.Itoa(status))
	}
	return facts
}

// decide gives the heaviest failure that no harmless rule explains. If there
// is none it gives a harmless finding, if that accounts for the message.
func (t *trial) decide() (best finding, found bool) {
	for i := 0; ; i++ {
		m := t.match(i, max(best.weight, lastResortWeight)+1)
		if m == nil {
			break
		}
		if t.changesNothing(m) || !t.holds(m) {
			continue
		}
		if t.set.rules[m.Tag].harmless {
			t.excuse(m)
		} else if f := t.weigh(m); !found || f.weight > best.weight {
			best, found = f, true
		}
	}
	if !found && t.excuses.explainMessage(t.messageLines) {
		return t.excuses.first, true
	}
	if !found || best.rule.entry.Code == schema.UnknownUnclassified && best.weight < defaultWeight {
		if guess, ok := t.lastResort(); ok {
			return guess, true
		}
	}
	return best, found
}

// lastResort gives a guess at a failure whose cause no other rule knows.
func (t *trial) lastResort() (finding, bool) {
	for m, r := range t.heaviestFirst(lastResortWeight) {
		if r.weight == lastResortWeight && !r.harmless && t.stands(m) {
			return t.weigh(m), true
		}
	}
	return finding{}, false
}

func (t *trial) excuse(m *phrase.Match) {
	r := t.set.rules[m.Tag]
	t.excuses.add(finding{Match: m, rule: r, weight: r.weight}, t.messageLines)
	if t.quotesSource(m.Line) {
		t.excuses.silence(m.Line+1, r.weight)
	}
}

// quotesSource is true for a warning of Python's, after which it quotes the line of source.
func (t *trial) quotesSource(line int) bool {
	text := t.scan.Line(line)
	return strings.Contains(text, "Warning: ") && strings.Contains(text, ".py:") && strings.HasPrefix(t.scan.Line(line+1), "  ")
}

// changesNothing is true for a failure that is excused, and for an excuse of a line that has one already.
func (t *trial) changesNothing(m *phrase.Match) bool {
	r := t.set.rules[m.Tag]
	if !r.harmless {
		return t.excuses.cover(m.Line, r.weight, t.messageLines)
	}
	return r.covers == ownLine && r.weight <= t.excuses.onLine(m.Line) && !t.quotesSource(m.Line)
}

func (t *trial) weigh(m *phrase.Match) finding {
	r := t.set.rules[m.Tag]
	f := finding{Match: m, rule: r, weight: r.weight}
	// A team's rule means the very line that it names, whatever its level.
	if m.Fact || r.weight >= defaultWeight {
		return f
	}
	surmised := t.isSurmised(m)
	f.aside = surmised || t.isFrame(m.Line) || t.isWarning(m)
	if f.aside && r.low || surmised {
		f.weight = min(f.weight, asideGuessWeight)
	} else if f.aside {
		f.weight = min(f.weight, asideWeight)
	}
	return f
}

// holds reports whether the conditions of a match's rule are met.
func (t *trial) holds(m *phrase.Match) bool {
	r := t.set.rules[m.Tag]
	if !t.contextHolds(r) {
		return false
	}
	if r.harmless && r.weight < defaultWeight && t.isQuoting(m.Line) {
		return false
	}
	for _, pattern := range r.except {
		if t.scan.Find(pattern, m.Line, 0) >= 0 {
			return false
		}
	}
	for _, test := range r.tests {
		if test.pattern().Matches(t.value(m, test.name)) != test.want {
			return false
		}
	}
	return true
}

// isQuoting is true for a client's complaint about stdout. The notice that it
// quotes would be harmless on stderr; here it is the failure.
func (t *trial) isQuoting(line int) bool { return t.scan.Find(t.set.quoting, line, 0) >= 0 }

// contextHolds looks at the whole event only once for each rule, which keeps the time linear.
func (t *trial) contextHolds(r *rule) bool {
	if len(r.with)+len(r.unless) == 0 || slices.Contains(t.accepted, r) {
		return true
	}
	if slices.Contains(t.rejected, r) {
		return false
	}
	lacks := func(pattern phrase.Pattern) bool { return !t.scan.Has(pattern) }
	if slices.ContainsFunc(r.with, lacks) || slices.ContainsFunc(r.unless, t.scan.Has) {
		t.rejected = append(t.rejected, r)
		return false
	}
	t.accepted = append(t.accepted, r)
	return true
}

// isFrame is true for a line of a stack trace, whose names and source code are not what went wrong.
func (t *trial) isFrame(line int) bool {
	text := t.scan.Line(line)
	trimmed := unindent(text)
	if strings.HasPrefix(trimmed, "at ") || strings.HasPrefix(trimmed, `File "`) && strings.Contains(trimmed, `", line `) || strings.HasPrefix(trimmed, "│") {
		return true
	}
	return line > 0 && len(text)-len(trimmed) >= 4 && strings.HasPrefix(unindent(t.scan.Line(line-1)), `File "`)
}

func unindent(line string) string {
	for line != "" && (line[0] == ' ' || line[0] == '\t' || line[0] == '|') {
		line = line[1:]
	}
	return line
}

// isSurmised is true for a match shortly after words such as "this may mean".
func (t *trial) isSurmised(m *phrase.Match) bool {
	const reach = 20 // words, since a client may have joined many lines into one
	if t.surmiseLine != m.Line+1 {
		t.surmiseLine, t.surmiseAt = m.Line+1, t.scan.Find(t.set.surmise, m.Line, 0)
	}
	return t.surmiseAt >= 0 && t.surmiseAt < m.Start() && m.Start() <= t.surmiseAt+reach
}

// isWarning is true if a level below "error" stands before the match and before
// any word of trouble. The level of a client's prefix does not count, since
// clients log all stderr at one level; nor does that of a line that also
// reports the end, as when a client has joined many lines into one.
func (t *trial) isWarning(m *phrase.Match) bool {
	if t.levelLine != m.Line+1 {
		t.levelLine, t.warningAt = m.Line+1, t.findWarning(m.Line)
	}
	return t.warningAt >= 0 && t.warningAt <= m.Start()
}

func (t *trial) findWarning(line int) int {
	from := t.findLevel(line, 0)
	if from < 0 || t.scan.Find(t.set.gaveUp, line, 0) >= 0 {
		return -1
	}
	if strings.HasPrefix(t.scan.Line(line), "[info] ") { // clients log failures at this level too
		from++
	} else {
		from = t.scan.Find(t.set.relay, line, 0) + 1
	}
	warning := t.findLevel(line, from)
	if trouble := t.scan.Find(t.set.trouble, line, from); trouble >= 0 && trouble < warning {
		return -1
	}
	return warning
}

// findLevel passes over a level's word that is only part of a name or path, such as "mcp-debug" or "/srv/notes".
func (t *trial) findLevel(line, from int) int {
	const mostNames = 8 // keeps the time linear
	for range mostNames {
		at := t.scan.Find(t.set.warning, line, from)
		if at < 0 || !t.scan.InName(at) {
			return at
		}
		from = at + 1
	}
	return -1
}
