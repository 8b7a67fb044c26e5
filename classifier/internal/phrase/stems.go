package phrase

import (
	"strings"
)

// A stem is a word without case or a plural's s, or a fact as key=value.

// HashStem gives what AppendStems does for a stem.
func HashStem(stem string) uint64 {
	if key, value, isFact := strings.Cut(stem, "="); isFact {
		return hashFact(key, value)
	}
	if _, ascii := wordEnd(stem, 0); ascii {
		return hashASCII(stem)
	}
	return hashWide(stem)
}

// Words is the number of words in the text.
func (s *Scan) Words() int { return s.textWords }

// WordsOf gives the words of a match's line.
func (s *Scan) WordsOf(m *Match) (from, to int) {
	return s.firstWordOf(int32(m.Line)), s.firstWordOf(int32(m.Line) + 1)
}

// AppendStems appends the hashes of the facts, and of the words from from up to
// to. It leaves out the lines for which skipped has a number above 0.
func (s *Scan) AppendStems(hashes []uint64, from, to int, skipped []int) []uint64 {
	for _, words := range [...][]word{s.words[s.textWords:], s.words[from:to]} {
		for i := range words {
			if w := &words[i]; int(w.line) >= len(skipped) || skipped[w.line] == 0 {
				hashes = append(hashes, w.stem())
			}
		}
	}
	return hashes
}

func (w *word) stem() uint64 {
	if w.singular != 0 {
		return w.singular
	}
	return w.hash
}

// Stems spells the words of the text, but for names that are masked.
func (s *Scan) Stems() (stems []string) {
	for _, w := range s.words[:s.textWords] {
		if w.hash != 0 {
			stems = append(stems, strings.Clone(strings.ToLower(s.text[w.start:w.end-int32(oneIf(w.singular != 0))])))
		}
	}
	return stems
}

// Weightiest gives the heaviest word from from up to to
// on the line whose words there weigh most. There must be a word.
func (s *Scan) Weightiest(from, to int, weigh func(stem uint64) int) (word int) {
	best, sum, top, topWeight := -1, 0, from, -1
	for i := from; i < to; i++ {
		weight := max(weigh(s.words[i].stem()), 0)
		if sum += weight; weight > topWeight {
			top, topWeight = i, weight
		}
		if i+1 == to || s.words[i+1].line != s.words[i].line {
			if sum > best {
				best, word = sum, top
			}
			sum, topWeight = 0, -1
		}
	}
	return word
}
