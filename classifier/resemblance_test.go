package classifier

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpx-diag/mcpx/classifier/internal/wordmodel"
	"github.com/mcpx-diag/mcpx/schema"
)

var update = flag.Bool("update", false, "write words.model from testdata/cases")

// A labelled is a line of testdata/cases. Its code is empty if it is harmless.
type labelled struct {
	Code                       schema.Code
	Also                       []schema.Code
	Transport, Message, Stderr string
	ExitCode                   *int `json:"exit_code"`
}

func (c labelled) event() schema.Event {
	return schema.Event{Transport: c.Transport, Message: c.Message, Stderr: c.Stderr, ExitCode: c.ExitCode}
}

func labelledCases(t *testing.T) (cases []labelled) {
	paths, _ := filepath.Glob("testdata/cases/*.jsonl")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		for lines := json.NewDecoder(bytes.NewReader(content)); err == nil && lines.More(); {
			var c labelled
			if err = lines.Decode(&c); c.Code != "" && !schema.Has(c.Code) {
				t.Errorf("%s: there is no code %s", path, c.Code)
			}
			cases = append(cases, c)
		}
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	return cases
}

func train(cases []labelled) []byte {
	examples := make([]wordmodel.Example, len(cases))
	for i, c := range cases {
		event := c.event()
		trial := Default().ruleSet().examine(&event)
		examples[i] = wordmodel.Example{Words: trial.scan.Stems(), Class: cmp.Or(string(c.Code), harmlessClass)}
		for _, fact := range appendFacts(nil, &event) {
			examples[i].Words = append(examples[i].Words, fact.Key+"="+fact.Value)
		}
		trial.release()
	}
	return wordmodel.Train(examples)
}

func TestTheModelIsThatOfTheCases(t *testing.T) {
	t.Parallel()
	trained := train(labelledCases(t))
	if *update {
		if err := os.WriteFile("words.model", trained, 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	// Another processor may round a few weights the other way.
	differing := 0
	for i := range min(len(trained), len(modelText)) {
		if trained[i] != modelText[i] {
			differing++
		}
	}
	if len(trained) != len(modelText) || differing > 20 {
		t.Error("words.model is stale; run: go test ./classifier -run ModelIs -update")
	}
}

func TestTheModelHelpsOnCasesThatItWasNotTrainedOn(t *testing.T) {
	t.Parallel()
	var seen, unseen []labelled
	for i, c := range labelledCases(t) {
		if i%5 == 0 {
			unseen = append(unseen, c)
		} else {
			seen = append(seen, c)
		}
	}
	score := func(model func() *opinions) (wrong, surelyWrong, silenced int) {
		for _, c := range unseen {
			got := Default().stamp(c.event(), model)
			if got.Code == c.Code || slices.Contains(c.Also, got.Code) {
				continue
			}
			if wrong++; got.Confidence == schema.ConfidenceHigh {
				surelyWrong++
			}
			if got.Code == "" {
				silenced++
			}
		}
		t.Logf("of %d: %d wrong, %d with high confidence, %d called harmless", len(unseen), wrong, surelyWrong, silenced)
		return wrong, surelyWrong, silenced
	}
	wrong, surelyWrong, silenced := score(nil)
	model := mustParseModel(train(seen))
	if w, sw, s := score(func() *opinions { return model }); w > wrong*3/4 || sw > surelyWrong || s > silenced {
		t.Error("the model does not mend a quarter of the rules' mistakes, or adds to the worst ones")
	}
}

func TestTheModelNamesAFaultThatNoRuleKnows(t *testing.T) {
	const line = "the whale's engine sleeps: wake up Docker, then retry"
	event := schema.Event{Transport: "docker", Stderr: "the shelf is green\n" + line + "\nso long"}
	if got := Default().stamp(event, nil); got.Code != schema.UnknownUnclassified {
		t.Fatalf("rule %s knows this wording; the test needs another", got.Rule)
	}
	got := Default().Stamp(event)
	if got.Code != schema.DockerDaemonDown || got.Confidence != schema.ConfidenceLow || got.Rule != ruleResemblance || got.Evidence != line || len(got.FixSteps) == 0 {
		t.Errorf("got %s %+v", got.Code, got.Verdict)
	}
}

func TestTheModelNamesNothingInTextAboutSomethingElse(t *testing.T) {
	for _, text := range []string{
		"something odd happened", "zxqv wibble 77", "The quick brown fox jumps over the lazy dog.", "order 4040 has 3 items and no shipping address",
		"lorem ipsum dolor sit amet", "the recipe needs two more eggs", "widget frobnication went sideways", "ééé ☃", "oops",
	} {
		for _, transport := range []string{"", "stdio", "http", "sse", "docker"} {
			if got := Default().Stamp(schema.Event{Transport: transport, Message: text}); got.Code != schema.UnknownUnclassified {
				t.Errorf("%q over %q: got %s by %s", text, transport, got.Code, got.Rule)
			}
		}
	}
}

func TestTheModelKeepsFirmCodesAndEveryKind(t *testing.T) {
	t.Parallel()
	for _, c := range labelledCases(t) {
		byRules, got := Default().stamp(c.event(), nil), Default().Stamp(c.event())
		if got.Code != byRules.Code && (got.Kind != byRules.Kind || byRules.Confidence == schema.ConfidenceHigh || got.Confidence == schema.ConfidenceHigh) {
			t.Fatalf("%+v: the rules say %s %+v, and with the model %s %+v", c, byRules.Code, byRules.Verdict, got.Code, got.Verdict)
		}
	}
}

func TestTheModelLeavesATeamsRuleAlone(t *testing.T) {
	team := source{name: "team", ofTeam: true, text: "version: 1\nrule: ours\ncode: MCPX_HTTP_429\nweight: 30\nconfidence: low\nmatch: whale\n"}
	got := classifierOf(t, append(builtinSources(), team)).Stamp(schema.Event{Transport: "docker", Stderr: "the whale's engine sleeps: wake up Docker, then retry"})
	if got.Rule != "ours" || got.Confidence != schema.ConfidenceLow {
		t.Errorf("got %s %+v", got.Code, got.Verdict)
	}
}

// A trial's text is overwritten by the next one's.
func TestAVerdictOutlivesItsTrial(t *testing.T) {
	t.Parallel()
	var before schema.Event
	var written string
	for _, c := range labelledCases(t) {
		event := c.event()
		if len(written)%4 == 0 {
			event.Code = c.Code
		}
		next := Default().Stamp(event)
		if now := string(before.AppendJSON(nil)); written != "" && now != written {
			t.Fatalf("a verdict changed from %s to %s", written, now)
		}
		before, written = next, string(next.AppendJSON(nil))
	}
}
