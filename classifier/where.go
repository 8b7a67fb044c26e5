package classifier

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// A valueTest holds a captured value against a regular expression.
type valueTest struct {
	name    string
	want    bool
	pattern func() *expression
}

// An expression is a regular expression that first looks for the plain text
// without which it cannot match. Most values have none, and package regexp
// takes longer to say so than all the other work on an event.
type expression struct {
	regexp *regexp.Regexp
	// needs holds texts of which a match contains at least one; nil if none is known.
	needs []literal
}

// A literal is in lower case if it ignores case.
type literal struct {
	text        string
	ignoresCase bool
}

// mustCompileExpression takes a source that regexp.Compile accepts.
func mustCompileExpression(source string) *expression {
	compiled := regexp.MustCompile(source)
	tree, _ := syntax.Parse(source, syntax.Perl)
	return &expression{regexp: compiled, needs: neededLiterals(tree)}
}

func (e *expression) matches(value string) bool {
	return e.mayMatch(value) && e.regexp.MatchString(value)
}

func (e *expression) mayMatch(value string) bool {
	lower := ""
	for _, need := range e.needs {
		text := value
		if need.ignoresCase {
			if lower == "" {
				if !isASCII(value) { // folding knows more pairs than ToLower
					return true
				}
				lower = strings.ToLower(value)
			}
			text = lower
		}
		if strings.Contains(text, need.text) {
			return true
		}
	}
	return e.needs == nil
}

func neededLiterals(tree *syntax.Regexp) (needs []literal) {
	switch tree.Op {
	case syntax.OpLiteral:
		text := string(tree.Rune)
		if !isASCII(text) {
			return nil
		}
		if tree.Flags&syntax.FoldCase != 0 {
			return []literal{{strings.ToLower(text), true}}
		}
		return []literal{{text, false}}
	case syntax.OpCapture, syntax.OpPlus:
		return neededLiterals(tree.Sub[0])
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if own := neededLiterals(part); rarity(own) > rarity(needs) {
				needs = own
			}
		}
	case syntax.OpAlternate:
		for _, branch := range tree.Sub {
			own := neededLiterals(branch)
			if own == nil {
				return nil
			}
			needs = append(needs, own...)
		}
	default:
	}
	return needs
}

// rarity guesses how seldom the commonest of the literals occurs. Signs are rarer than letters.
func rarity(literals []literal) int {
	least := 0
	for i, l := range literals {
		own := 0
		for _, b := range []byte(l.text) {
			if own++; !isLetter(b) && strings.IndexByte(" .:/'\"", b) < 0 {
				own += 4
			}
		}
		if i == 0 || own < least {
			least = own
		}
	}
	return least
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
