package phrase

import "slices"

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

// reaches reports whether words[end:start] fit in a gap.
func (s *Scan) reaches(end, start, gap int32) bool {
	if end == start && gap <= shortGap {
		return s.adjoins(start)
	}
	before, after := &s.words[end-1], &s.words[start]
	return gap != 0 && before.line == after.line && after.piece-before.piece <= gap+1 && start-end <= maxGapWords
}
