package phrase

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// How far a gap reaches, in pieces between white space.
const (
	samePiece  = -1
	shortGap   = 3
	captureGap = 12
	longGap    = 30
)

const (
	maxSteps = 8
	// maxFolded is how many phrases one step may get by joining its neighbours.
	// Longer phrases occur less often, and more of them take longer to load.
	maxFolded = 24
	// maxPhrases bounds what a group expands to.
	maxPhrases = 4096
)

// A Pattern matches if any of its alternatives does.
type Pattern struct {
	alternatives []*sequence
	captures     []string
}

// Captures lists the names that the pattern captures.
func (p Pattern) Captures() []string { return p.captures }

// A sequence is a row of steps within one line.
type sequence struct {
	// keyGroup is the group of the key step, and needs the rarest other group
	// of a match, if there is one. Most texts lack one of them.
	keyGroup, needs int32
	// key is the step that is looked for first.
	key   int
	steps []step
	// also must match on the same line, in any order.
	also []*sequence
	// These are set for a watched sequence.
	watched  bool
	tag      int
	id, rank int32
	captures int32
	// trailing names the capture after the last step.
	trailing string
}

// A step is a choice of phrases.
type step struct {
	group int32
	// gap is how many pieces may stand before it; 0 means no word at all.
	gap int32
	// capture names what stands before it.
	capture string
	// afterGap is true if the capture follows a gap, and so takes only the last value.
	afterGap bool
}

// choice is a set of phrases before it is indexed. It may hold the empty phrase.
type choice [][]uint64

func (c choice) optional() bool {
	return slices.ContainsFunc(c, func(words []uint64) bool { return len(words) == 0 })
}

func (c choice) then(next choice) choice {
	product := make(choice, 0, len(c)*len(next))
	for _, left := range c {
		for _, right := range next {
			product = append(product, slices.Concat(left, right))
		}
	}
	return product
}

// Define names a set of phrases, for later patterns to use as @name.
// Defining a name again adds to it.
func (ix *Index) Define(name, source string) error {
	phrases, err := ix.expand(source)
	if err == nil && phrases.optional() {
		err = errors.New("a set must not match an empty text")
	}
	ix.sets[name] = append(slices.Clip(ix.sets[name]), phrases...)
	return err
}

// Compile reads a pattern. The syntax is described in docs/rules.md.
func (ix *Index) Compile(source string) (Pattern, error) {
	var pattern Pattern
	var single []int32 // alternatives of one step are looked up together
	for _, alternative := range splitOutside(source, '|') {
		var parts []*sequence
		together := splitOutside(alternative, '&')
		for _, part := range together {
			if key, _, isFact := strings.Cut(strings.TrimSpace(part), "="); isFact && len(together) > 1 && slices.Contains(ix.factKeys, key) {
				return Pattern{}, fmt.Errorf("the fact %s stands on no line of the text, so & never finds it; give it a line of its own, as with or unless", strings.TrimSpace(part))
			}
			seq, err := ix.compileSequence(part, &pattern)
			if err != nil {
				return Pattern{}, err
			}
			parts = append(parts, seq)
		}
		first := parts[0]
		first.also = parts[1:]
		if len(parts) == 1 && len(first.steps) == 1 && first.steps[0].capture == "" && first.trailing == "" {
			single = append(single, ix.groups[first.steps[0].group]...)
			continue
		}
		pattern.alternatives = append(pattern.alternatives, first)
		ix.sequences = append(ix.sequences, parts...)
	}
	if len(single) > 0 {
		seq := &sequence{steps: []step{{group: ix.group(single)}}}
		pattern.alternatives, ix.sequences = append(pattern.alternatives, seq), append(ix.sequences, seq)
	}
	return pattern, nil
}

func (ix *Index) compileSequence(source string, pattern *Pattern) (*sequence, error) {
	build, capturesBefore := sequenceBuilder{ix: ix}, len(pattern.captures)
	for _, atom := range splitOutside(source, ' ') {
		var err error
		switch {
		case atom == "":
		case atom == "*":
			err = build.gap(samePiece, "")
		case atom == "..":
			err = build.gap(shortGap, "")
		case atom == "...":
			err = build.gap(longGap, "")
		case atom[0] == '{' && atom[len(atom)-1] == '}' && len(atom) > 2:
			pattern.captures = append(pattern.captures, atom[1:len(atom)-1])
			err = build.gap(captureGap, atom[1:len(atom)-1])
		default:
			err = build.add(atom)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := build.flush(); err != nil {
		return nil, err
	}
	if len(build.steps) == 0 || len(build.steps) > maxSteps {
		return nil, fmt.Errorf("%q needs at least one word, and at most %d parts", strings.TrimSpace(source), maxSteps)
	}
	return &sequence{steps: build.steps, trailing: build.next.capture, captures: int32(len(pattern.captures) - capturesBefore)}, nil
}

type sequenceBuilder struct {
	ix      *Index
	steps   []step
	next    step
	pending choice
}

func (b *sequenceBuilder) gap(pieces int32, capture string) error {
	err := b.flush()
	if b.next.capture != "" {
		return errors.New("a capture must be followed by a word, or end the pattern")
	}
	if b.next.gap > 0 {
		pieces = max(pieces, b.next.gap)
	}
	b.next = step{gap: pieces, capture: capture, afterGap: b.next.gap != 0}
	return err
}

func (b *sequenceBuilder) add(atom string) error {
	if shape, ok := shapes[atom]; ok {
		err := b.flush()
		b.finishStep([]int32{shape})
		return err
	}
	phrases, err := b.ix.expandAtom(atom)
	switch {
	case err != nil:
		return err
	case b.pending == nil:
		b.pending = phrases
	case len(phrases) == 1 && len(b.pending) <= maxFolded, len(b.pending)*len(phrases) <= maxFolded,
		b.pending.optional(), phrases.optional():
		if len(b.pending)*len(phrases) > maxPhrases {
			return errTooWide
		}
		b.pending = b.pending.then(phrases)
	default:
		err = b.flush()
		b.pending = phrases
	}
	return err
}

func (b *sequenceBuilder) flush() error {
	if b.pending == nil {
		return nil
	}
	if b.pending.optional() {
		return errors.New("optional words and punctuation need a word next to them")
	}
	b.finishStep(b.ix.intern(b.pending))
	b.pending = nil
	return nil
}

func (b *sequenceBuilder) finishStep(phrases []int32) {
	b.next.group = b.ix.group(phrases)
	b.steps, b.next = append(b.steps, b.next), step{}
}

var errTooWide = fmt.Errorf("the choices multiply to more than %d phrases", maxPhrases)

// expand lists every phrase that source stands for.
func (ix *Index) expand(source string) (choice, error) {
	var all choice
	for _, alternative := range splitOutside(source, '|') {
		product := choice{nil}
		for _, atom := range splitOutside(alternative, ' ') {
			if atom == "" {
				continue
			}
			phrases, err := ix.expandAtom(atom)
			if err != nil {
				return nil, err
			}
			if len(all)+len(product)*len(phrases) > maxPhrases {
				return nil, errTooWide
			}
			product = product.then(phrases)
		}
		all = append(all, product...)
	}
	return all, nil
}

func (ix *Index) expandAtom(atom string) (choice, error) {
	first, last := atom[0], atom[len(atom)-1]
	_, isShape := shapes[atom]
	switch {
	case first == '(' && last == ')':
		return ix.expand(atom[1 : len(atom)-1])
	case first == '[' && last == ']':
		phrases, err := ix.expand(atom[1 : len(atom)-1])
		return append(phrases, nil), err
	case isShape || atom == "*" || atom == ".." || atom == "..." || atom == "&" || first == '{' && last == '}':
		return nil, fmt.Errorf("%s cannot stand in a group or a set", atom)
	case strings.ContainsAny(atom, "()[]{}"):
		return nil, fmt.Errorf("brackets must pair up and stand apart from words, in %q (punctuation is not matched, so leave it out)", atom)
	case first == '@':
		if set, ok := ix.sets[atom[1:]]; ok {
			return slices.Clip(set), nil
		}
		return nil, fmt.Errorf("no set is named %s (to match that word, leave out the @)", atom)
	}
	if key, value, ok := strings.Cut(atom, "="); ok && slices.Contains(ix.factKeys, key) {
		return choice{{hashFact(key, value)}}, nil
	}
	ix.atom.read(atom)
	hashes := make([]uint64, len(ix.atom.words))
	for i, w := range ix.atom.words {
		hashes[i] = w.hash
	}
	return choice{hashes}, nil
}

// splitOutside splits at each separator that is not in brackets.
func splitOutside(source string, separator byte) []string {
	parts := make([]string, 0, 8)
	depth, start := 0, 0
	for i := range len(source) {
		switch source[i] {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		case separator:
			if depth == 0 {
				parts, start = append(parts, source[start:i]), i+1
			}
		}
	}
	return append(parts, source[start:])
}
