package phrase

import (
	"slices"
	"strings"
)

const (
	// maxGapWords ends a gap within one very long piece.
	maxGapWords = 120
	// maxTries bounds the backtracking from one occurrence of a key phrase.
	maxTries = 64
	// maxPooledWords keeps the buffers of a huge text out of the pool.
	maxPooledWords = 1 << 15
)

// A Fact is something known beside the text. Patterns test it as key=value.
type Fact struct{ Key, Value string }

// A hit is one occurrence of a phrase, over words[from:to].
type hit struct{ phrase, from, to int32 }

// A Scan is a text with the phrases found in it. It serves one goroutine.
type Scan struct {
	ix    *Index
	text  string
	words []word
	// hits are in the order of the text; hits[firstHit[i]:] start at word i or later.
	hits     []hit
	firstHit []int32
	// firstWord is indexed by line.
	firstWord []int32
	// textWords is the number of words before the facts, which take a line each.
	textWords  int
	matches    []Match
	matchSpans []hit
	// settled holds, by watched sequence, the last line on which it needs no further try.
	settled  []int64
	lineBase int64
	tries    int
	spans    [maxSteps]hit
}

// A Match is a watched pattern's occurrence.
type Match struct {
	Tag int
	// Line counts from 0. Each fact has a line of its own, after those of the text.
	Line int
	// Words is the number of words that the pattern's own phrases cover.
	Words int
	// Fact is true if a fact matched, and not the text.
	Fact bool
	// A match holds no pointer, which makes it cheap to sort. seq is its
	// sequence's id, and spans is where its steps start in Scan.matchSpans.
	seq, spans, start, captures int32
}

// Scan finds all phrases in text. Call Release when done.
func (ix *Index) Scan(text string, facts []Fact) *Scan {
	s, ok := ix.scans.Get().(*Scan)
	if !ok {
		s = &Scan{ix: ix, settled: make([]int64, len(ix.watched)), lineBase: 1}
	}
	s.text, s.words = text, appendWords(s.words[:0], text)
	s.textWords = len(s.words)
	line, end := int32(strings.Count(text, "\n")), int32(len(text))
	for _, fact := range facts {
		line++
		s.words = append(s.words, word{hash: hashFact(fact.Key, fact.Value), start: end, end: end, line: line})
	}
	s.findHits()
	return s
}

// Release ends the use of s and of its matches.
func (s *Scan) Release() {
	if n := len(s.words); n > 0 {
		s.lineBase += int64(s.words[n-1].line) + 1
	}
	s.text = ""
	if cap(s.words) <= maxPooledWords {
		s.ix.scans.Put(s)
	}
}

func (s *Scan) findHits() {
	s.hits, s.firstHit, s.firstWord = s.hits[:0], s.firstHit[:0], s.firstWord[:0]
	for from := range s.words {
		for len(s.firstWord) <= int(s.words[from].line) {
			s.firstWord = append(s.firstWord, int32(from))
		}
		s.firstHit = append(s.firstHit, int32(len(s.hits)))
		if from < s.textWords {
			s.findShapes(int32(from))
		}
		s.follow(0, int32(from), int32(from))
	}
	s.firstHit = append(s.firstHit, int32(len(s.hits)))
}

// follow walks the trie from the node of words[from:at], by the next word and by its singular.
func (s *Scan) follow(path uint64, from, at int32) {
	w := &s.words[at]
	for _, hash := range [...]uint64{w.hash, w.singular} {
		if hash == 0 {
			return
		}
		hash = extend(path, hash)
		node := s.ix.trie.find(hash)
		if node.phrase != noPhrase {
			s.hits = append(s.hits, hit{node.phrase, from, at + 1})
		}
		if node.continues && int(at+1) < len(s.words) {
			s.follow(hash, from, at+1)
		}
	}
}

func (s *Scan) findShapes(at int32) {
	w := &s.words[at]
	if w.numeric {
		s.hits = append(s.hits, hit{shapeNumber, at, at + 1})
	} else if int(w.end) < len(s.text) && s.text[w.end] == '_' {
		s.findVariable(at)
	}
	if w.start > 0 && s.text[w.start-1] != ' ' && unexpandedAt(s.text, int(w.start), int(w.end)) {
		s.hits = append(s.hits, hit{shapeUnexpanded, at, at + 1})
	}
}

func (s *Scan) findVariable(at int32) {
	w := &s.words[at]
	if length := VariableAt(s.text, int(w.start)); length > 0 {
		to := at + 1
		for int(to) < s.textWords && s.words[to].start < w.start+int32(length) {
			to++
		}
		s.hits = append(s.hits, hit{shapeVariable, at, to})
	}
}

// Matches lists the watched patterns that occur: each alternative at most once a line.
func (s *Scan) Matches() []Match {
	s.matches, s.matchSpans = s.matches[:0], s.matchSpans[:0]
	for _, h := range s.hits {
		line := s.lineBase + int64(s.words[h.from].line)
		for _, seq := range s.ix.triggers[h.phrase] {
			if s.settled[seq.id] == line || !s.matchAround(seq, h) {
				continue
			}
			s.settled[seq.id] = line
			if spans := s.spans; s.hasAll(seq.also, s.words[h.from].line) {
				s.addMatch(seq, spans[:len(seq.steps)])
			}
		}
	}
	return s.matches
}

func (s *Scan) addMatch(seq *sequence, spans []hit) {
	from, first := len(s.matchSpans), spans[0].from
	s.matchSpans = append(s.matchSpans, spans...)
	match := Match{Tag: seq.tag, Line: int(s.words[first].line), Fact: int(first) >= s.textWords}
	match.seq, match.spans, match.start, match.captures = int32(seq.id), int32(from), first, seq.captures
	for _, span := range spans {
		match.Words += int(span.to - span.from)
	}
	s.matches = append(s.matches, match)
}

// Has reports whether the pattern occurs anywhere.
func (s *Scan) Has(pattern Pattern) bool { return s.find(pattern, s.hits, 0) >= 0 }

// Find gives the index of the first word at which the pattern occurs on a
// line, not before word from, or -1.
func (s *Scan) Find(pattern Pattern, line, from int) int {
	return s.find(pattern, s.hitsOn(int32(line)), int32(from))
}

func (s *Scan) find(pattern Pattern, hits []hit, from int32) int {
	first := -1
	for _, seq := range pattern.alternatives {
		key, tried := &seq.steps[seq.key].phrases, int32(-1)
		for _, h := range hits {
			if h.from < from || !key.has(h.phrase) || s.words[h.from].line == tried || !s.matchAround(seq, h) {
				continue
			}
			if tried = s.words[h.from].line; s.hasAll(seq.also, tried) {
				if first < 0 || int(h.from) < first {
					first = int(h.from)
				}
				break
			}
		}
	}
	return first
}

func (s *Scan) hasAll(sequences []*sequence, line int32) bool {
	if len(sequences) == 0 {
		return true
	}
	hits := s.hitsOn(line)
	for _, seq := range sequences {
		key := &seq.steps[seq.key].phrases
		if !slices.ContainsFunc(hits, func(h hit) bool { return key.has(h.phrase) && s.matchAround(seq, h) }) {
			return false
		}
	}
	return true
}

func (s *Scan) hitsOn(line int32) []hit {
	return s.hits[s.firstHit[s.firstWordOf(line)]:s.firstHit[s.firstWordOf(line+1)]]
}

// firstWordOf is the first word on or after a line.
func (s *Scan) firstWordOf(line int32) int {
	if int(line) >= len(s.firstWord) {
		return len(s.words)
	}
	return int(s.firstWord[line])
}

// matchAround grows a match to both sides of its key step, and leaves it in s.spans.
func (s *Scan) matchAround(seq *sequence, key hit) bool {
	s.spans[seq.key], s.tries = key, 0
	return s.matchRight(seq.steps, seq.key+1) && s.matchLeft(seq.steps, seq.key-1)
}

func (s *Scan) matchRight(steps []step, i int) bool {
	if i == len(steps) {
		return true
	}
	end := s.spans[i-1].to
	for _, h := range s.hits[s.firstHit[end]:] {
		if !s.reaches(end, h.from, steps[i].gap) || s.tries > maxTries {
			break
		}
		if steps[i].phrases.has(h.phrase) {
			s.spans[i] = h
			if s.tries++; s.matchRight(steps, i+1) {
				return true
			}
		}
	}
	return false
}

// longestPhrase is how far back, in words, a phrase is looked for from its end.
const longestPhrase = 16

func (s *Scan) matchLeft(steps []step, i int) bool {
	if i < 0 {
		return true
	}
	start, gap := s.spans[i+1].from, steps[i+1].gap
	for at := s.firstHit[start] - 1; at >= 0 && s.tries <= maxTries; at-- {
		h := s.hits[at]
		if farthestEnd := h.from + longestPhrase; farthestEnd < start && !s.reaches(farthestEnd, start, gap) {
			break
		}
		if h.to <= start && s.reaches(h.to, start, gap) && steps[i].phrases.has(h.phrase) {
			s.spans[i] = h
			if s.tries++; s.matchLeft(steps, i-1) {
				return true
			}
		}
	}
	return false
}

// reaches reports whether words[end:start] fit in a gap. Words that follow
// each other directly may be on two lines, since terminals wrap long messages.
func (s *Scan) reaches(end, start, gap int32) bool {
	if end == start {
		return true
	}
	before, after := &s.words[end-1], &s.words[start]
	return gap != 0 && before.line == after.line && after.piece-before.piece <= gap+1 && start-end <= maxGapWords
}
