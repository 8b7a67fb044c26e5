package classifier

import (
	"strings"
	"testing"
)

func TestExpressionsAgreeWithPackageRegexp(t *testing.T) {
	expressions := []*expression{
		mustCompileExpression(`(?i)task`), mustCompileExpression(`a(bc)*|x?`), mustCompileExpression(`(ab){0,2}(?i:É)`),
	}
	for _, r := range Default().ruleSet().rules {
		for _, test := range r.tests {
			expressions = append(expressions, test.pattern())
		}
	}
	values := []string{"", "TASK", "taſK", "é"}
	for _, event := range exampleEvents(t) {
		values = append(values, strings.Split(event.Message+event.Stderr, "\n")...)
	}
	for _, e := range expressions {
		for _, value := range values {
			if !e.mayMatch(value) && e.regexp.MatchString(value) {
				t.Errorf("%s matches %q, which has none of %v", e.regexp, value, e.needs)
			}
		}
	}
}
