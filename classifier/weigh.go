package classifier

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/classifier/internal/phrase"
	"github.com/mcpx-diag/mcpx/schema"
)

// asideWeight is the most that a match counts for in a warning or a stack
// frame: more than any symptom, and less than any fatal line that names a cause.
const asideWeight = 29

// factKeys are the fields of an event that patterns can test.
var factKeys = []string{"transport", "phase", "errno", "signal", "exit_code", "http_status", "survived", "stderr"}

// A trial weighs the evidence of one event.
type trial struct {
	set     *ruleSet
	event   *schema.Event
	scan    *phrase.Scan
	matches []phrase.Match
	// messageLines is how many lines of the scan come from the message.
	messageLines int
	// rejected and accepted remember what the event-wide conditions of rules gave.
	rejected, accepted []*rule
}

// A finding is a match that holds, with what it counts for.
type finding struct {
	*phrase.Match
	rule   *rule
	weight int
	// aside is true if it stands in a warning or a stack frame.
	aside bool
}

func (set *ruleSet) examine(event *schema.Event) *trial {
	t := &trial{set: set, event: event}
	text := clean(event.Message)
	if text != "" {
		t.messageLines = strings.Count(text, "\n") + 1
	}
	if stderr := clean(event.Stderr); text == "" {
		text = stderr
	} else if stderr != "" {
		text += "\n" + stderr
	}
	var facts [12]phrase.Fact
	t.scan = set.index.Scan(text, appendFacts(facts[:0], event))
	t.matches = t.scan.Matches()
	// Heaviest first, so that the search can stop early. The rest of the order
	// breaks ties by the evidence and the rule's name, never by the rule's place.
	slices.SortFunc(t.matches, func(a, b phrase.Match) int {
		first, second := set.rules[a.Tag], set.rules[b.Tag]
		if first.weight != second.weight {
			return second.weight - first.weight
		}
		return cmp.Or(cmp.Compare(b.Line, a.Line), cmp.Compare(b.Words, a.Words), strings.Compare(first.name, second.name), a.Compare(&b))
	})
	return t
}

func appendFacts(facts []phrase.Fact, event *schema.Event) []phrase.Fact {
	add := func(key, value string) {
		if value != "" {
			facts = append(facts, phrase.Fact{Key: key, Value: value})
		}
	}
	add("transport", event.Transport)
	add("phase", event.Phase)
	if event.Stderr != "" {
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
	var excuses excuses
	for i := range t.matches {
		m := &t.matches[i]
		r := t.set.rules[m.Tag]
		if found && r.weight <= best.weight {
			break
		}
		if excuses.cover(m, r) || !t.holds(m) {
			continue
		}
		f := finding{Match: m, rule: r, weight: r.weight}
		if r.harmless {
			excuses.add(f)
			continue
		}
		if f.aside = t.isAside(m); f.aside {
			f.weight = min(f.weight, asideWeight)
		}
		if !found || f.weight > best.weight {
			best, found = f, true
		}
	}
	if found {
		return best, true
	}
	return excuses.first, excuses.event > 0 || excuses.lines != nil && (t.messageLines == 0 || excuses.firstLine < t.messageLines)
}

// excuses are the harmless findings so far, which come heaviest first.
type excuses struct {
	first     finding
	firstLine int
	// event and lines hold the weight below which matches are silenced.
	event int
	lines map[int]int
}

func (e *excuses) add(f finding) {
	if e.lines == nil {
		e.first, e.firstLine, e.lines = f, f.Line, map[int]int{}
	}
	e.firstLine = min(e.firstLine, f.Line)
	e.lines[f.Line] = max(e.lines[f.Line], f.weight)
	if f.rule.coversEvent {
		e.event = max(e.event, f.weight)
	}
}

func (e *excuses) cover(m *phrase.Match, r *rule) bool {
	return r.weight < e.event || !r.harmless && r.weight < e.lines[m.Line]
}

// holds reports whether the conditions of a match's rule are met.
func (t *trial) holds(m *phrase.Match) bool {
	r := t.set.rules[m.Tag]
	if !t.contextHolds(r) {
		return false
	}
	for _, pattern := range r.except {
		if t.scan.Find(pattern, m.Line, 0) >= 0 {
			return false
		}
	}
	for _, test := range r.tests {
		if test.pattern().MatchString(t.value(m, test.name)) != test.want {
			return false
		}
	}
	return true
}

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

func (t *trial) isAside(m *phrase.Match) bool {
	if m.Fact {
		return false
	}
	return t.isFrame(m.Line) || t.isWarning(m.Line)
}

// isFrame is true for a line of a stack trace, whose names and source code are not what went wrong.
func (t *trial) isFrame(line int) bool {
	text := t.scan.Line(line)
	trimmed := strings.TrimLeft(text, " \t|")
	if strings.HasPrefix(trimmed, "at ") || strings.HasPrefix(trimmed, `File "`) && strings.Contains(trimmed, `", line `) || strings.HasPrefix(trimmed, "│") {
		return true
	}
	return line > 0 && len(text)-len(trimmed) >= 4 && strings.HasPrefix(strings.TrimLeft(t.scan.Line(line-1), " \t|"), `File "`)
}

// isWarning is true if the first level that a line names is below "error". The
// level of a client's prefix does not count: clients log all stderr at one level.
func (t *trial) isWarning(line int) bool {
	if t.scan.Find(t.set.warning, line, 0) < 0 {
		return false
	}
	from := t.scan.Find(t.set.relay, line, 0) + 1
	warning, alarm := t.scan.Find(t.set.warning, line, from), t.scan.Find(t.set.alarm, line, from)
	return warning >= 0 && (alarm < 0 || warning < alarm)
}
