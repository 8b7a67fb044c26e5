package automaton

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestItAgreesWithPackageRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(most int, parts ...string) string {
		var text strings.Builder
		for range random.IntN(most + 1) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		return text.String()
	}
	matches := 0
	for range 3000 {
		source := some(6, "a", "k", "B", " ", ".", `\w`, `\W`, `[^a]`, `\b`, `\B`, "^", "$", "*", "+", "?", "|", "(a|Bk)", "(?i)", "(?m)", "(?s)", "{2}", "é", `\n`)
		expected, err := regexp.Compile(source)
		if err != nil {
			continue
		}
		e := MustCompile(source)
		for range 20 {
			text := some(7, "a", "a", "A", "b", "B", "k", "K", " ", " ", "\n", "_", "é", "\u212a", "\xff")
			got := e.Matches(text)
			if got != expected.MatchString(text) {
				t.Fatalf("%q on %q: got %t", source, text, got)
			}
			if got {
				matches++
			}
		}
	}
	if matches < 10_000 {
		t.Errorf("only %d texts matched, which shows little", matches)
	}
}

func TestAHugeAutomatonIsNotBuilt(t *testing.T) {
	e, random := MustCompile(`a[ab]{14}$`), rand.New(rand.NewPCG(1, 2))
	for range 500 {
		text := make([]byte, 40)
		for i := range text {
			text[i] = "ab"[random.IntN(2)]
		}
		if got := e.Matches(string(text)); got != (text[25] == 'a') {
			t.Fatalf("%s: got %t", text, got)
		}
	}
	if len(e.states) != maxStates {
		t.Errorf("it has %d states", len(e.states))
	}
}
