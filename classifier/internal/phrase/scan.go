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
	maxPooledWords = 1 << 16
	// typicalWordBytes counts a word with the signs and spaces after it.
	typicalWordBytes = 5
)

// A Fact is something known beside the text. Patterns test it as key=value.
type Fact struct{ Key, Value string }

// A hit is one occurrence of a phrase, over words[from:to].
type hit struct{ phrase, from, to int32 }

// A Scan is a text with the phrases found in it. It serves one goroutine.
type Scan struct {
	ix   *Index
	text string
	split
	// hits are in the order of the text; hits[firstHit[i]:] start at word i or later.
	hits     []hit
	firstHit []int32
	// textWords is the number of words before the facts, which take a line each.
	textWords  int
	matches    []Match
	matchSpans []hit
	// candidates form a list for each rank, which starts at firstCandidate and
	// ends at index 0. ranks has a bit for each list that is yet to be tried.
	candidates     []candidate
	firstCandidate [MaxRank + 1]int32
	ranks          [2]uint64
	// occurs holds mark for each group of which the text has a phrase.
	occurs []uint8
	mark   uint8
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
		s.occurs = make([]uint8, len(ix.filters))
	}
	s.text = text
	s.read(text)
	s.textWords = len(s.words)
	s.lookAround()
	end := int32(len(text))
	for _, fact := range facts {
		s.lines = append(s.lines, lineStart{end + 1, int32(len(s.words))})
		s.words = append(s.words, word{hash: hashFact(fact.Key, fact.Value), start: end, end: end, line: int32(len(s.lines) - 1)})
	}
	s.lines = append(s.lines, lineStart{end + 1, int32(len(s.words))})
	s.findHits()
	s.findGroups()
	s.findCandidates()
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

// leads marks the bytes after which a word needs a closer look.
var leads = [256]uint8{
	'"': quoteLead, '\'': quoteLead, '`': quoteLead,
	'/': expandingLead, '\\': expandingLead, '.': expandingLead, '{': expandingLead, '$': expandingLead, '%': expandingLead,
}

const quoteLead, expandingLead = 1, 2

// lookAround notes what the bytes next to each word say of it.
func (s *Scan) lookAround() {
	words, text := s.words, s.text
	for i := range words {
		w := &words[i]
		lead, tail := uint8(0), byte(0)
		if before := uint(w.start - 1); before < uint(len(text)) {
			lead = leads[text[before]]
		}
		if after := uint(w.end); after < uint(len(text)) {
			tail = text[after]
		}
		if lead == quoteLead {
			s.maskName(i)
		}
		w.odd = lead&expandingLead|oneIf(tail == '_')|oneIf(w.numeric) != 0
		if w.bits = bitOf(w.hash); w.singular != 0 {
			w.bits |= bitOf(w.singular)
		}
	}
}

func (s *Scan) maskName(first int) {
	const longestName = 64
	text, start := s.text, int(s.words[first].start)
	if !slices.ContainsFunc(s.ix.nameLeads, func(lead string) bool { return strings.HasSuffix(text[:start-1], lead) }) {
		return
	}
	length := strings.IndexByte(text[start:min(len(text), start+longestName)], text[start-1])
	if length < 0 || strings.ContainsAny(text[start:start+length], ":\n") {
		return
	}
	for i := first; i < len(s.words) && int(s.words[i].start) < start+length; i++ {
		s.words[i].hash, s.words[i].singular = 0, 0
	}
}

func (s *Scan) findHits() {
	words, trie := s.words, &s.ix.trie
	s.hits, s.firstHit = slices.Grow(s.hits[:0], len(words)), slices.Grow(s.firstHit[:0], len(words)+1)[:len(words)+1]
	for i := range words {
		w, at := &words[i], int32(i)
		s.firstHit[i] = int32(len(s.hits))
		if w.odd && w.hash != 0 {
			s.findShapes(at)
		}
		if hash := extend(0, w.hash); trie.mayHave(hash) {
			s.visit(hash, at, at+1)
		}
		if w.singular != 0 && trie.mayHave(extend(0, w.singular)) {
			s.visit(extend(0, w.singular), at, at+1)
		}
	}
	s.firstHit[len(words)] = int32(len(s.hits))
}

func (s *Scan) findShapes(at int32) {
	w, text := &s.words[at], s.text
	if w.numeric {
		s.hits = append(s.hits, hit{shapeNumber, at, at + 1})
	} else if int(w.end) < len(text) && text[w.end] == '_' {
		s.findVariable(at)
	}
	if w.start > 0 && leads[text[w.start-1]] == expandingLead && unexpandedAt(text, int(w.start), int(w.end)) {
		s.hits = append(s.hits, hit{shapeUnexpanded, at, at + 1})
	}
}

// visit takes the node of words[from:to], and goes on from it by the next word and by its singular.
func (s *Scan) visit(hash uint64, from, to int32) {
	node := s.ix.trie.find(hash)
	if node.phrase != noPhrase {
		s.hits = append(s.hits, hit{node.phrase, from, to})
	}
	if int(to) < len(s.words) && node.next&s.words[to].bits != 0 {
		s.goOn(hash, from, to)
	}
}

func (s *Scan) goOn(hash uint64, from, to int32) {
	w, trie := &s.words[to], &s.ix.trie
	if longer := extend(hash, w.hash); trie.mayHave(longer) && s.adjoins(to) {
		s.visit(longer, from, to+1)
	}
	if w.singular != 0 && trie.mayHave(extend(hash, w.singular)) && s.adjoins(to) {
		s.visit(extend(hash, w.singular), from, to+1)
	}
}

// adjoins reports whether a word goes on from the one before it. It may do so
// on a new line, since terminals wrap long messages, unless that line starts
// with a [tag] or with "Error:".
func (s *Scan) adjoins(at int32) bool {
	w := &s.words[at]
	if w.line == s.words[at-1].line {
		return true
	}
	return int(at) < s.textWords && s.text[w.start-1] != '[' && !strings.HasPrefix(s.text[w.start:], "Error:")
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
