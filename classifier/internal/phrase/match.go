package phrase

import (
	"math/bits"
	"slices"
)

// A candidate is a hit on the key step of a watched sequence.
type candidate struct{ hit, seq, next int32 }

func (s *Scan) findGroups() {
	// A new mark spares clearing the old ones.
	if s.mark++; s.mark == 0 {
		clear(s.occurs)
		s.mark++
	}
	occurs, mark, groupsOf := s.occurs, s.mark, s.ix.groupsOf
	occurs[anyText] = mark
	for i := range s.hits {
		for _, group := range groupsOf.of(s.hits[i].phrase) {
			occurs[group] = mark
		}
	}
}

// mayMatch is false only for a sequence that matches nowhere in the text.
func (s *Scan) mayMatch(seq *sequence) bool {
	return s.occurs[seq.keyGroup] == s.mark && s.occurs[seq.needs] == s.mark
}

// isIn reports whether a hit's phrase is in a group.
func (s *Scan) isIn(h hit, group int32) bool {
	return s.ix.filters[group]&(1<<(h.phrase&63)) != 0 && s.ix.isIn(h.phrase, group)
}

func (ix *Index) isIn(phrase, group int32) bool {
	groups := ix.groupsOf.of(phrase)
	if len(groups) <= 32 { // a binary search mispredicts more than it saves
		return slices.Contains(groups, group)
	}
	_, found := slices.BinarySearch(groups, group)
	return found
}

func (s *Scan) findCandidates() {
	s.matches, s.matchSpans = s.matches[:0], s.matchSpans[:0]
	s.ranks = [2]uint64{}
	s.candidates = append(s.candidates[:0], candidate{})
	triggers := s.ix.triggers
	for i := len(s.hits) - 1; i >= 0; i-- { // so that each list is in the order of the text
		if own := triggers.of(s.hits[i].phrase); len(own) > 0 {
			s.addCandidates(int32(i), own)
		}
	}
}

func (s *Scan) addCandidates(hit int32, triggers []trigger) {
	for _, t := range triggers {
		if s.occurs[t.needs] != s.mark {
			continue
		}
		rank, next := t.rank&MaxRank, int32(0)
		if bit := uint64(1) << (rank & 63); s.ranks[rank>>6]&bit != 0 {
			next = s.firstCandidate[rank]
		} else {
			s.ranks[rank>>6] |= bit
		}
		s.firstCandidate[rank] = int32(len(s.candidates))
		s.candidates = append(s.candidates, candidate{hit, t.seq, next})
	}
}

func oneIf(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}

// Next adds the matches of the highest rank that has any and is not below
// least, and gives all matches so far. Each alternative of a pattern matches
// at most once a line. Ranks that nobody asks for cost almost nothing.
func (s *Scan) Next(least int) []Match {
	for before := len(s.matches); len(s.matches) == before; {
		rank := bits.Len64(s.ranks[0]) - 1
		if s.ranks[1] != 0 {
			rank = bits.Len64(s.ranks[1]) + 63
		}
		if rank < max(least, 0) {
			break
		}
		s.ranks[rank>>6] &^= 1 << (rank & 63)
		for at := s.firstCandidate[rank]; at != 0; at = s.candidates[at].next {
			s.try(s.candidates[at])
		}
	}
	return s.matches
}

func (s *Scan) try(c candidate) {
	h, seq := s.hits[c.hit], s.ix.watched[c.seq]
	line := s.words[h.from].line
	if s.settled[c.seq] == s.lineBase+int64(line) || !s.matchAround(seq, h) {
		return
	}
	s.settled[c.seq] = s.lineBase + int64(line)
	if spans := s.spans; s.hasAll(seq.also, line) {
		s.addMatch(seq, spans[:len(seq.steps)])
	}
}

func (s *Scan) addMatch(seq *sequence, spans []hit) {
	from, first := len(s.matchSpans), spans[0].from
	s.matchSpans = append(s.matchSpans, spans...)
	match := Match{Tag: seq.tag, Line: int(s.words[first].line), Fact: int(first) >= s.textWords}
	match.seq, match.spans, match.start, match.captures = seq.id, int32(from), first, seq.captures
	for _, span := range spans {
		match.Words += int(span.to - span.from)
	}
	s.matches = append(s.matches, match)
}

// Has reports whether the pattern occurs anywhere.
func (s *Scan) Has(pattern Pattern) bool {
	return slices.ContainsFunc(pattern.alternatives, func(seq *sequence) bool { return s.mayMatch(seq) && s.first(seq, s.hits, 0) >= 0 })
}

// Find gives the index of the first word at which the pattern occurs on a
// line, not before word from, or -1.
func (s *Scan) Find(pattern Pattern, line, from int) int {
	hits, first := s.hitsOn(int32(line)), -1
	for _, seq := range pattern.alternatives {
		if !s.mayMatch(seq) {
			continue
		}
		if at := s.first(seq, hits, int32(from)); at >= 0 && (first < 0 || at < first) {
			first = at
		}
	}
	return first
}

// first gives the word of the first hit around which seq matches, or -1.
func (s *Scan) first(seq *sequence, hits []hit, from int32) int {
	tried := int32(-1)
	for _, h := range hits {
		if !s.isIn(h, seq.keyGroup) || h.from < from || s.words[h.from].line == tried || !s.matchAround(seq, h) {
			continue
		}
		if tried = s.words[h.from].line; s.hasAll(seq.also, tried) {
			return int(h.from)
		}
	}
	return -1
}

func (s *Scan) hasAll(sequences []*sequence, line int32) bool {
	if len(sequences) == 0 {
		return true
	}
	hits := s.hitsOn(line)
	for _, seq := range sequences {
		if !s.mayMatch(seq) || !slices.ContainsFunc(hits, func(h hit) bool { return s.isIn(h, seq.keyGroup) && s.matchAround(seq, h) }) {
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
	return int(s.lines[min(int(line), len(s.lines)-1)].word)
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
		if s.isIn(h, steps[i].group) {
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
		if h.to <= start && s.reaches(h.to, start, gap) && s.isIn(h, steps[i].group) {
			s.spans[i] = h
			if s.tries++; s.matchLeft(steps, i-1) {
				return true
			}
		}
	}
	return false
}

// reaches reports whether words[end:start] fit in a gap.
func (s *Scan) reaches(end, start, gap int32) bool {
	if end == start && gap <= shortGap {
		return s.adjoins(start)
	}
	before, after := &s.words[end-1], &s.words[start]
	return gap != 0 && before.line == after.line && after.piece-before.piece <= gap+1 && start-end <= maxGapWords
}
