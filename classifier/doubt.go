package classifier

import (
	"slices"

	"github.com/mcpx-diag/mcpx/classifier/internal/phrase"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// closeCall is how near in weight another cause must come to put a verdict in doubt.
	closeCall = 10
	// explainingWeight starts the causes that explain others, and so expect them.
	explainingWeight = 70
	// maxRivals is how many rivals are looked into, which keeps the time linear.
	maxRivals = 16
)

// doubts reports whether the evidence for a finding is weak or contested.
func (t *trial) doubts(f finding) bool {
	switch {
	case f.rule.low || f.weight == lastResortWeight || slices.ContainsFunc(f.rule.doubts, t.scan.Has):
		return true
	case f.rule.harmless || f.rule.weight >= defaultWeight:
		return false
	case f.rule.entry.Symptom:
		return t.leavesUnexplained(f) || f.weight > asideWeight && t.hasRival(f)
	case f.aside:
		// A warning that is all there is says what it says; among other lines it is a guess.
		return t.event.Stderr != "" || t.messageLines > 1 || t.isSurmised(f.Match)
	}
	return !f.Fact && f.weight < explainingWeight && t.hasRival(f)
}

// hasRival is true if other words name another cause of about the same weight.
// A rule that reads the same words is only a less specific reading of them.
func (t *trial) hasRival(f finding) bool {
	rivals := 0
	for m, r := range t.heaviestFirst(f.weight - closeCall) {
		if rivals == maxRivals {
			break
		}
		if r.harmless || r.entry.Symptom || r.entry.Code == f.rule.entry.Code || t.scan.Overlap(m, f.Match) {
			continue
		}
		if rivals++; t.stands(m) && !t.rereadAs(m, f.rule.entry.Code) {
			return true
		}
	}
	return false
}

// rereadAs reports whether a rule for code matches the same words as m.
func (t *trial) rereadAs(m *phrase.Match, code schema.Code) bool {
	for other, r := range t.heaviestFirst(lastResortWeight) {
		if r.entry.Code == code && t.scan.Overlap(m, other) {
			return true
		}
	}
	return false
}

// leavesUnexplained is true if an error of no known kind stands beside a
// symptom, which claims that nothing shows the cause.
func (t *trial) leavesUnexplained(f finding) bool {
	for m, r := range t.heaviestFirst(lastResortWeight + 1) {
		if r.harmless || m.Fact {
			continue
		}
		unknown := r.entry.Code == schema.UnknownUnclassified && m.Line >= t.messageLines && m.Line != f.Line
		if (unknown || !r.entry.Symptom && !t.scan.Overlap(m, f.Match)) && t.stands(m) {
			return true
		}
	}
	return false
}

// stands is true for a match that holds, and is neither excused nor an aside.
func (t *trial) stands(m *phrase.Match) bool {
	return !t.excuses.cover(m.Line, t.set.rules[m.Tag].weight, t.messageLines) && t.holds(m) && !t.weigh(m).aside
}
