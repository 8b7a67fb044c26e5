package classifier

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

const (
	rulePinned = "pinned"
	// ruleNone stands in a verdict for which no rule matched.
	ruleNone = "none"
	// senderCodeLabel keeps a pinned code that the catalog lacks.
	senderCodeLabel = "sender_code"
	// maxEvidence and maxPinnedCause are in bytes.
	maxEvidence    = 300
	maxPinnedCause = 600
)

// Stamp gives the event its verdict: it sets Kind, Code and Verdict. Output
// that is no failure gets the kind noise and no code; events of the kinds ok,
// registered and removed get no verdict.
//
// An event that has a verdict is judged anew, and keeps its Revision. Stamp
// copies text into the verdict as it is, so pass it Event.Sanitized().
func (c *Classifier) Stamp(event schema.Event) schema.Event { return c.stamp(event, builtinModel) }

// stamp goes by the rules alone if model is nil.
func (c *Classifier) stamp(event schema.Event, model func() *opinions) schema.Event {
	pin := event.Code
	if event.Rule != "" && event.Rule != rulePinned {
		pin = ""
	}
	event.Code, event.Verdict = "", schema.Verdict{Revision: event.Revision}
	if event.Kind == schema.KindOK || event.Kind == schema.KindRegistered || event.Kind == schema.KindRemoved {
		return event
	}
	event.Kind = schema.KindFailure
	t := c.ruleSet().examine(&event)
	defer t.release()
	best, found := t.decide()
	if pin != "" {
		if entry, known := schema.Get(pin); known {
			t.stampPinned(entry, best)
			return t.event
		}
		t.event.Labels = withLabel(event.Labels, senderCodeLabel, string(pin))
	}
	if found {
		t.stampFinding(best)
	} else {
		t.stampUnknown()
	}
	if model != nil {
		t.reconsider(model(), best)
	}
	return t.event
}

func withLabel(labels map[string]string, key, value string) map[string]string {
	copied := make(map[string]string, len(labels)+1)
	maps.Copy(copied, labels)
	copied[key] = value
	return copied
}

func (t *trial) stampFinding(f finding) {
	event := &t.event
	event.Code, event.Severity, event.Rule = f.rule.entry.Code, f.rule.entry.Severity, f.rule.name
	event.Confidence = schema.ConfidenceHigh
	if t.doubts(f) {
		event.Confidence = schema.ConfidenceLow
	}
	event.Evidence, event.Cause = strings.Clone(t.evidence(f)), t.cause(f)
	if f.rule.harmless {
		event.Kind, event.Severity = schema.KindNoise, schema.SeverityInfo
		return
	}
	event.FixSteps = t.fixSteps(f)
}

// stampPinned takes the sender's word for the code and the cause. The rules
// add their specifics only if they come to the same code.
func (t *trial) stampPinned(entry schema.CatalogEntry, best finding) {
	event := &t.event
	event.Code, event.Severity, event.Confidence, event.Rule = entry.Code, entry.Severity, schema.ConfidenceHigh, rulePinned
	said := firstLine(event.Message, maxPinnedCause)
	if best.rule != nil && best.rule.entry.Code == entry.Code {
		event.Cause, event.Evidence, event.FixSteps = cmp.Or(said, t.cause(best)), strings.Clone(t.evidence(best)), t.fixSteps(best)
		return
	}
	event.Cause, event.Evidence, event.FixSteps = cmp.Or(said, entry.UserMessage), t.headline(), entry.FixSteps
}

func (t *trial) stampUnknown() {
	event := &t.event
	entry, _ := schema.Get(schema.UnknownUnclassified)
	event.Code, event.Severity, event.Confidence, event.Rule = entry.Code, entry.Severity, schema.ConfidenceLow, ruleNone
	event.Cause, event.Evidence, event.FixSteps = entry.UserMessage, t.headline(), entry.FixSteps
}

func (t *trial) evidence(f finding) string {
	if f.Fact {
		return t.headline()
	}
	return strings.TrimSpace(t.scan.Around(f.Match, maxEvidence))
}

// headline stands for an event in which no one line decided.
func (t *trial) headline() string {
	if line := firstLine(t.event.Message, maxEvidence); line != "" {
		return line
	}
	stderr := strings.TrimSpace(t.event.Stderr)
	if line := firstLine(stderr[strings.LastIndexByte(stderr, '\n')+1:], maxEvidence); line != "" {
		return line
	}
	var facts []string
	for _, name := range []string{"errno", "signal", "exit_code", "http_status"} {
		if value := finders[name](&t.event, ""); value != "" {
			facts = append(facts, name+"="+value)
		}
	}
	return strings.Join(facts, " ")
}

func firstLine(text string, limit int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if strings.IndexByte(line, '\x1b') >= 0 {
		line = stripColours(line)
	}
	if len(line) > limit {
		return strings.ToValidUTF8(line[:limit], "") + "…"
	}
	return strings.TrimSpace(line)
}

// cause is the first of the rule's sentences for which the evidence has the specifics.
func (t *trial) cause(f finding) string {
	for _, cause := range f.rule.causes {
		if text, ok := cause.fill(t, f.Match, asProse); ok {
			return text
		}
	}
	return cmp.Or(f.rule.entry.UserMessage, "This output is no failure.")
}

// fixSteps are the rule's own steps and the catalog's fixers. The catalog's
// general advice stands in only where the rule has nothing more specific.
func (t *trial) fixSteps(f finding) []schema.FixStep {
	var steps []schema.FixStep
	for _, fix := range f.rule.fixes {
		if step, ok := fix.fill(t, f); ok {
			steps = append(steps, step)
		}
	}
	if steps == nil {
		return slices.Clone(f.rule.entry.FixSteps)
	}
	for _, step := range f.rule.entry.FixSteps {
		if step.Type == schema.FixStepButton {
			steps = append(steps, step)
		}
	}
	return steps
}
