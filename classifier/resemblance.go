package classifier

import (
	_ "embed" // for the model
	"slices"
	"strings"
	"sync"

	"github.com/mcpx-diag/mcpx/classifier/internal/phrase"
	"github.com/mcpx-diag/mcpx/classifier/internal/wordmodel"
	"github.com/mcpx-diag/mcpx/schema"
)

// Rules know wordings, and a program that nobody has seen has its own. So a
// model of the words in testdata/cases gives a second opinion on each verdict.

// ruleResemblance stands in a verdict that only the model supports.
const ruleResemblance = "resemblance"

// harmlessClass is the model's name for output that is no failure.
const harmlessClass = "harmless"

// These are on the scale of wordmodel.Scores. docs/classifier.md says how they were chosen.
const (
	// leastScore is what a code needs to replace a doubtful verdict. Text about something else stays under it.
	leastScore = -0.4
	// It must also lead that verdict by this much.
	leastLead = 0.5
	// A verdict is sure if its own score, less rivalShare of the best other's, is at least this.
	sureIfDoubtful, sureIfFirm = 0.25, -0.35
	rivalShare                 = 0.7
)

//go:embed words.model
var modelText []byte

var builtinModel = sync.OnceValue(func() *opinions { return mustParseModel(modelText) })

type opinions struct {
	*wordmodel.Model
	// classOf has "" for harmless output.
	classOf  map[schema.Code]int
	harmless int
}

func mustParseModel(text []byte) *opinions {
	model, err := wordmodel.Parse(text, phrase.HashStem)
	if err != nil {
		panic(err) // the file is part of the program, and its tests load it
	}
	o := &opinions{Model: model, classOf: map[schema.Code]int{}}
	for class, name := range model.Classes {
		o.classOf[schema.Code(strings.TrimPrefix(name, harmlessClass))] = class
	}
	o.harmless = o.classOf[""]
	return o
}

// reconsider has the model doubt a firm verdict, and confirm or replace a
// doubtful one. It never turns a failure into harmless output or the reverse,
// and what it names itself is never sure. It has no say against a rule that explains another cause, since
// the words of that other are all that it sees.
func (t *trial) reconsider(model *opinions, f finding) {
	event := &t.event
	own, known := model.classOf[event.Code]
	if !known || t.scan.Words() == 0 || f.rule != nil && (f.Fact || f.rule.ofTeam || f.weight >= explainingWeight) {
		return
	}
	var stems [wordmodel.MaxText]uint64
	var scores wordmodel.Scores
	from, to := t.window(f)
	model.Score(t.scan.AppendStems(stems[:0], from, to, t.excusedBeside(f)), &scores)
	ownScore := scores.Take(own)
	harmless := scores.Take(model.harmless)
	rival := scores.Best()
	switch support := ownScore - float64(rivalShare*rival); {
	case event.Confidence == schema.ConfidenceHigh:
		if support < sureIfFirm {
			event.Confidence = schema.ConfidenceLow
		}
	case rival >= max(leastScore, ownScore+leastLead, harmless) && event.Kind == schema.KindFailure:
		t.stampResemblance(model, scores.Leader(), from, to)
	case support >= sureIfDoubtful && !f.aside && event.Code != schema.UnknownUnclassified:
		event.Confidence = schema.ConfidenceHigh
	}
}

// excusedBeside has a number above 0 for each harmless line that stands beside a failure.
func (t *trial) excusedBeside(f finding) []int {
	if f.rule == nil || f.rule.harmless || t.excuses.onLine(f.Line) > 0 {
		return nil
	}
	return t.excuses.lines
}

// window is the words that the model reads: a firm verdict's line, so that a long
// log cannot drown it, those around a doubtful one's evidence, or else the last.
func (t *trial) window(f finding) (from, to int) {
	const size = wordmodel.MaxText - maxFacts
	if to = t.scan.Words(); f.rule == nil {
		return max(to-size, 0), to
	}
	if t.event.Confidence == schema.ConfidenceHigh {
		from, to = t.scan.WordsOf(f.Match)
	}
	to = min(to, max(f.Start()+size/2, from+size))
	return max(to-size, from), to
}

// stampResemblance replaces a doubtful verdict, with the specifics of a lighter rule for that code if one matches.
func (t *trial) stampResemblance(model *opinions, class, from, to int) {
	event, code := &t.event, schema.Code(model.Classes[class])
	if code == schema.UnknownUnclassified {
		t.stampUnknown()
		return
	}
	for m, r := range t.heaviestFirst(lastResortWeight) {
		if r.entry.Code == code && t.stands(m) {
			t.stampFinding(t.weigh(m))
			event.Confidence = schema.ConfidenceLow
			return
		}
	}
	entry, _ := schema.Get(code)
	word := t.scan.Weightiest(from, to, func(stem uint64) int { return model.Weight(stem, class) })
	evidence := strings.TrimSpace(t.scan.AroundWord(word, maxEvidence))
	event.Code, event.Severity, event.Rule = code, entry.Severity, ruleResemblance
	event.Cause, event.Evidence, event.FixSteps = entry.UserMessage, strings.Clone(evidence), slices.Clone(entry.FixSteps)
}
