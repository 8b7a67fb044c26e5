package schema_test

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/schema"
)

func TestAnyNameSurvivesASubject(t *testing.T) {
	oneToken := regexp.MustCompile(`^([\w-]|%[0-9A-F]{2})+$`)
	names := rapid.SliceOfN(rapid.Byte(), 1, 40)
	for seed := range 2000 {
		name := string(names.Example(seed))
		token := schema.EscapeName(name)
		if back, err := schema.UnescapeName(token); err != nil || back != name || !oneToken.MatchString(token) {
			t.Fatalf("%q became %q, and then %q, %v", name, token, back, err)
		}
	}
}
