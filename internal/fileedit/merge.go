package fileedit

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrOverlap means that a later change touches the very text that an edit wrote.
var ErrOverlap = errors.New("a later change touches the same text")

// Merge makes the edit from original to edited in current, and keeps every
// other change that current has. With the first two swapped, it takes an edit back.
func Merge(original, edited, current []byte) ([]byte, error) {
	if bytes.Equal(current, original) || bytes.Equal(current, edited) {
		return edited, nil
	}
	base := tokens(original)
	edit, known := compare(base, tokens(edited))
	later, alsoKnown := compare(base, tokens(current))
	if !known || !alsoKnown {
		return nil, ErrOverlap
	}
	merged := slices.Clone(later)
	for _, ours := range edit {
		if slices.ContainsFunc(later, ours.equal) {
			continue // already made
		}
		if slices.ContainsFunc(later, ours.touches) {
			return nil, ErrOverlap
		}
		merged = append(merged, ours)
	}
	slices.SortFunc(merged, func(a, b splice) int { return a.start - b.start })
	var result []byte
	at := 0
	for _, change := range append(merged, splice{start: len(base), end: len(base)}) {
		for _, token := range slices.Concat(base[at:change.start], change.with) {
			result = append(result, token.text...)
		}
		at = change.end
	}
	return result, nil
}

// Comparing whole strings and words keeps two changes of one value from
// merging into a third, and works in a file that is all on one line.
var tokenPattern = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w.+-]+|[ \t]+|(?s:.)`)

// token is a piece of text and the keys that lead to it. The entries of a
// config look much alike, and the path keeps one from being taken for another.
type token struct{ text, path string }

func tokens(content []byte) []token {
	type level struct {
		path, key string
		objects   int
	}
	levels := []level{{}}
	var all []token
	var lastWord string
	text := string(content)
	for _, span := range tokenPattern.FindAllStringIndex(text, -1) {
		word, inner := text[span[0]:span[1]], &levels[len(levels)-1]
		path := inner.path
		switch word {
		case ":", "=":
			inner.key = lastWord
		case "\n":
			if header := tomlHeader.FindStringSubmatch(text[span[1]:]); header != nil && len(levels) == 1 {
				*inner = level{path: header[1]}
			}
		case "{", "[":
			name := inner.key
			if name == "" && len(levels) > 1 { // an element of a list
				inner.objects++
				name = strconv.Itoa(inner.objects)
			}
			path += "/" + name
			levels = append(levels, level{path: path})
		case "}", "]":
			levels = levels[:max(1, len(levels)-1)]
		}
		if strings.TrimSpace(word) != "" {
			lastWord = word
		}
		all = append(all, token{word, path})
	}
	return all
}

// splice replaces the tokens from start up to end.
type splice struct {
	start, end int
	with       []token
}

func (s splice) touches(other splice) bool { return s.start <= other.end && other.start <= s.end }

func (s splice) equal(other splice) bool {
	return s.start == other.start && s.end == other.end && slices.Equal(s.with, other.with)
}

// maxDistance bounds the memory of a comparison, which grows with its square.
const maxDistance = 4000

// compare finds the shortest way from a to b by Myers' algorithm. Diff
// libraries settle for an approximation after a hundred differences, which
// would show overlaps where there are none.
func compare(a, b []token) (splices []splice, known bool) {
	// rounds[d][i] is how far into a one gets with d differences, i of them deletions.
	var rounds [][]int
	for d := 0; d <= maxDistance; d++ {
		reach := make([]int, d+1)
		for i := range reach {
			x := 0
			if d > 0 {
				x, _ = step(rounds[d-1], i)
			}
			y := x - (2*i - d)
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			if reach[i] = x; x == len(a) && y == len(b) {
				return trace(rounds, i, b), true
			}
		}
		rounds = append(rounds, reach)
	}
	return nil, false
}

// step picks the better way into a round: by a deletion or by an insertion.
func step(previous []int, i int) (x int, deleted bool) {
	if i == 0 || i < len(previous) && previous[i-1] < previous[i] {
		return previous[i], false
	}
	return previous[i-1] + 1, true
}

func trace(rounds [][]int, i int, b []token) []splice {
	var splices []splice
	for d := len(rounds); d > 0; d-- {
		x, deleted := step(rounds[d-1], i)
		one := splice{start: x, end: x}
		if deleted {
			one.start--
			i--
		} else {
			one.with = []token{b[x-(2*i-d)-1]}
		}
		if last := len(splices) - 1; last >= 0 && splices[last].start == one.end {
			splices[last] = splice{one.start, splices[last].end, append(one.with, splices[last].with...)}
		} else {
			splices = append(splices, one)
		}
	}
	slices.Reverse(splices)
	return splices
}
