// Package automaton tells whether a regular expression matches, at one table
// look-up a byte. Package regexp would take a tenth of a verdict's time.
package automaton

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// These bound the memory of an expression whose automaton would be huge.
const maxStates, maxKinds = 512, 64

// An Expression builds its states as texts reach them. It leaves a text to
// package regexp if that is not ASCII, or needs too many states. It is safe for concurrent use.
type Expression struct {
	regexp  *regexp.Regexp
	program *syntax.Prog
	// kinds gives one number to the bytes that the expression cannot tell apart. 0 is the end of the text.
	kinds [utf8.RuneSelf]uint8
	start *state

	mu     sync.Mutex
	states map[string]*state
}

// A state is the instructions that wait for the next byte.
type state struct {
	final   bool
	next    [maxKinds]atomic.Pointer[state]
	waiting []uint32
	// before is a byte of the last one's sort, for ^ and \b.
	before rune
}

const edge = -1 // of the text

var matched, failed, undecided = &state{final: true}, &state{final: true}, &state{final: true}

// MustCompile takes a source that regexp.Compile accepts.
func MustCompile(source string) *Expression {
	e := &Expression{regexp: regexp.MustCompile(source), states: map[string]*state{}}
	tree, _ := syntax.Parse(source, syntax.Perl)
	e.program, _ = syntax.Compile(tree.Simplify())
	kinds := map[string]uint8{}
	for b := range rune(utf8.RuneSelf) {
		signature := []byte{byte(sortOf(b))}
		for pc := range e.program.Inst {
			if consumes(&e.program.Inst[pc], b) {
				signature = fmt.Append(signature, " ", pc)
			}
		}
		if kinds[string(signature)] == 0 {
			kinds[string(signature)] = uint8(len(kinds) + 1)
		}
		e.kinds[b] = kinds[string(signature)]
	}
	if e.start = undecided; len(kinds) < maxKinds {
		e.start = e.stateOf(nil, edge)
	}
	return e
}

// Matches reports whether text holds a match.
func (e *Expression) Matches(text string) bool {
	at := e.start
	for i := 0; i < len(text) && !at.final; i++ {
		if text[i] >= utf8.RuneSelf {
			at = undecided
		} else if next := at.next[e.kinds[text[i]]%maxKinds].Load(); next != nil {
			at = next
		} else {
			at = e.follow(at, e.kinds[text[i]], rune(text[i]))
		}
	}
	if !at.final {
		at = e.follow(at, 0, edge)
	}
	return at == matched || at == undecided && e.regexp.MatchString(text)
}

func (e *Expression) follow(from *state, kind uint8, b rune) *state {
	if from.next[kind].Load() == nil {
		from.next[kind].Store(e.step(from, b))
	}
	return from.next[kind].Load()
}

func (e *Expression) step(from *state, b rune) *state {
	holding, seen := syntax.EmptyOpContext(from.before, b), make([]bool, len(e.program.Inst))
	var waiting []uint32
	for todo := append(slices.Clone(from.waiting), uint32(e.program.Start)); len(todo) > 0; {
		pc := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &e.program.Inst[pc]; {
		case inst.Op == syntax.InstMatch:
			return matched
		case inst.Op == syntax.InstAlt || inst.Op == syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case inst.Op == syntax.InstCapture || inst.Op == syntax.InstNop,
			inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^holding == 0:
			todo = append(todo, inst.Out)
		case b != edge && consumes(inst, b):
			waiting = append(waiting, inst.Out)
		}
	}
	if b == edge || waiting == nil && e.program.StartCond()&syntax.EmptyBeginText != 0 {
		return failed
	}
	slices.Sort(waiting)
	return e.stateOf(slices.Compact(waiting), sortOf(b))
}

func (e *Expression) stateOf(waiting []uint32, before rune) *state {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := fmt.Sprint(before, waiting)
	if e.states[key] == nil {
		if len(e.states) == maxStates {
			return undecided
		}
		e.states[key] = &state{waiting: waiting, before: before}
	}
	return e.states[key]
}

func consumes(inst *syntax.Inst, b rune) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
		return inst.MatchRune(b)
	default:
		return false
	}
}

func sortOf(b rune) rune {
	switch {
	case syntax.IsWordChar(b):
		return 'a'
	case b == '\n':
		return b
	}
	return ' '
}
