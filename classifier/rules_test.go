package classifier

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpx-diag/mcpx/schema"
)

func sourcesWithExamples() []source {
	sources := builtinSources()
	for i := range sources {
		sources[i].withExamples = true
	}
	return sources
}

func classifierOf(t testing.TB, sources []source) *Classifier {
	t.Helper()
	set, err := compile(sources)
	if err != nil {
		t.Fatal(err)
	}
	return &Classifier{ruleSet: sync.OnceValue(func() *ruleSet { return set })}
}

func exampleEvents(t testing.TB) []schema.Event {
	var events []schema.Event
	for _, r := range classifierOf(t, sourcesWithExamples()).ruleSet().rules {
		for _, e := range r.examples {
			events = append(events, e.event)
		}
	}
	return events
}

func TestEveryExampleAndNearMiss(t *testing.T) {
	if err := classifierOf(t, sourcesWithExamples()).checkExamples(); err != nil {
		t.Error(err)
	}
}

func TestEveryCodeHasARuleOrIsExplicitOnly(t *testing.T) {
	ruled := map[schema.Code]bool{}
	for _, r := range Default().ruleSet().rules {
		ruled[r.entry.Code] = true
		if r.weight >= defaultWeight {
			t.Errorf("%s would outweigh a team's rule", r.name)
		}
	}
	for _, entry := range schema.All() {
		explicitOnly := entry.Code.Domain() == "UPDATE"
		if ruled[entry.Code] == explicitOnly {
			t.Errorf("%s: has a rule: %t, explicit only: %t", entry.Code, ruled[entry.Code], explicitOnly)
		}
	}
}

// shuffled puts all rules into one file in a random order, after the sets that they use.
func shuffled(random *rand.Rand) []source {
	var sets strings.Builder
	var rules []string
	for _, src := range builtinSources() {
		for line := range strings.Lines(src.text) {
			switch {
			case strings.HasPrefix(line, "@"):
				sets.WriteString(line)
			case strings.HasPrefix(line, "rule:"):
				rules = append(rules, line)
			case len(rules) > 0 && !strings.HasPrefix(line, "version:"):
				rules[len(rules)-1] += line
			}
		}
	}
	random.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
	return []source{{name: "shuffled", text: "version: 1\n" + sets.String() + strings.Join(rules, "")}}
}

func TestOrderOfRulesDoesNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	events := exampleEvents(t)
	// Pairs of examples make rules compete, on one line and on two.
	for _, first := range slices.Clone(events) {
		for _, separator := range []string{" ", "\n", ": "} {
			mixed := first
			mixed.Message += separator + events[random.IntN(len(events))].Message
			events = append(events, mixed)
		}
	}
	for range 4 {
		other := classifierOf(t, shuffled(random))
		for _, event := range events {
			if want, got := Default().Stamp(event), other.Stamp(event); !reflect.DeepEqual(want, got) {
				t.Fatalf("%q:\nin order: %+v\nshuffled: %+v", event.Message, want.Verdict, got.Verdict)
			}
		}
	}
}

func TestCausesAreSentences(t *testing.T) {
	sentence := regexp.MustCompile("^cause: ([A-Z`]|docker |npm|cmd ).*(\\.|: \\{line\\})\n$")
	for _, src := range builtinSources() {
		for line := range strings.Lines(src.text) {
			if strings.HasPrefix(line, "cause:") && !sentence.MatchString(line) {
				t.Errorf("%s: %s", src.name, line)
			}
		}
	}
}
