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
	// candidates form a list for each rank, which starts at firstCandidate and
	// ends at index 0. Those above rank have been tried.
	candidates     []candidate
	firstCandidate [MaxRank + 1]int32
	rank           int
	// present has the filter bits of all hits, as an idSet has those of its phrases.
	present [filterWords]uint64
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
	// Room for a long text is made at once, not by copying again and again.
	s.text, s.words = text, appendWords(slices.Grow(s.words[:0], len(text)/typicalWordBytes), text)
	s.textWords = len(s.words)
	s.maskNames()
	line, end := int32(strings.Count(text, "\n")), int32(len(text))
	for _, fact := range facts {
		line++
		s.words = append(s.words, word{hash: hashFact(fact.Key, fact.Value), start: end, end: end, line: line})
	}
	s.findHits()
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

func (s *Scan) maskNames() {
	const longestName = 64
	for i := 0; i < len(s.words); i++ {
		start := int(s.words[i].start)
		if start == 0 || !isQuote(s.text[start-1]) {
			continue
		}
		before := s.text[:start-1]
		if !slices.ContainsFunc(s.ix.nameLeads, func(lead string) bool { return strings.HasSuffix(before, lead) }) {
			continue
		}
		length := strings.IndexByte(s.text[start:min(len(s.text), start+longestName)], s.text[start-1])
		if length < 0 || strings.ContainsAny(s.text[start:start+length], ":\n") {
			continue
		}
		for ; i < len(s.words) && int(s.words[i].start) < start+length; i++ {
			s.words[i].hash = 0
		}
	}
}

func (s *Scan) findHits() {
	s.hits, s.firstHit, s.firstWord = slices.Grow(s.hits[:0], len(s.words)), slices.Grow(s.firstHit[:0], len(s.words)+1), s.firstWord[:0]
	for from := range s.words {
		for len(s.firstWord) <= int(s.words[from].line) {
			s.firstWord = append(s.firstWord, int32(from))
		}
		s.firstHit = append(s.firstHit, int32(len(s.hits)))
		if from < s.textWords && s.words[from].hash != 0 {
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
		if hash = extend(path, hash); !s.ix.trie.mayHave(hash) {
			continue
		}
		node := s.ix.trie.find(hash)
		if node.phrase != noPhrase {
			s.hits = append(s.hits, hit{node.phrase, from, at + 1})
		}
		if node.continues && int(at+1) < len(s.words) && s.adjoins(at+1) {
			s.follow(hash, from, at+1)
		}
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
