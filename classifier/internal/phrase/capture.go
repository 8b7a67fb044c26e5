package phrase

import (
	"cmp"
	"strings"
)

const quotes = "'\"`"

// Line is the text of a line with its indentation, or "" if it has no words.
func (s *Scan) Line(line int) string {
	at := s.firstWordOf(int32(line))
	if at >= s.textWords || int(s.words[at].line) != line {
		return ""
	}
	return s.text[s.lineStart(at):s.lineEnd(at)]
}

// lineStart and lineEnd are the offsets of the line on which a word stands.
func (s *Scan) lineStart(word int) int {
	return min(int(s.lines[s.words[word].line].offset), len(s.text))
}
func (s *Scan) lineEnd(word int) int { return int(s.lines[s.words[word].line+1].offset) - 1 }

// Around is the line of a match, cut to about limit bytes around the match.
func (s *Scan) Around(m *Match, limit int) string {
	seq, spans := s.parts(m)
	return s.around(int(spans[0].from), int(spans[len(seq.steps)-1].to-1), limit)
}

// AroundWord is Around for one word.
func (s *Scan) AroundWord(word, limit int) string { return s.around(word, word, limit) }

func (s *Scan) around(first, last, limit int) string {
	at, start, end := int(s.words[first].start), s.lineStart(first), s.lineEnd(last)
	if end-start <= limit {
		return s.text[start:end]
	}
	from := max(start, min(at-limit/3, end-limit))
	to := min(end, from+limit)
	cut := strings.ToValidUTF8(s.text[from:to], "")
	if from > start {
		cut = "…" + cut
	}
	if to < end {
		cut += "…"
	}
	return cut
}

// Overlap reports whether two matches share a stretch of the text.
func (s *Scan) Overlap(a, b *Match) bool {
	end := func(m *Match) int32 {
		seq, spans := s.parts(m)
		return spans[len(seq.steps)-1].to
	}
	return a.start < end(b) && b.start < end(a)
}

// Capture is the text that the match took for a name, without its quotes.
// ok is false if the pattern that matched has no such capture.
func (s *Scan) Capture(m *Match, name string) (value string, ok bool) {
	seq, spans := s.parts(m)
	for i := range seq.steps {
		st := &seq.steps[i]
		if st.capture != name {
			continue
		}
		end := int(s.words[spans[i].from].start)
		if i == 0 || st.afterGap {
			start := s.lineStart(int(spans[i].from))
			return lastValue(s.text[start:end]), true
		}
		return unwrap(s.text[s.words[spans[i-1].to-1].end:end]), true
	}
	if seq.trailing != name {
		return "", false
	}
	last := int(spans[len(seq.steps)-1].to - 1)
	return firstValue(s.text[s.words[last].end:s.lineEnd(last)]), true
}

func unwrap(text string) string {
	const around = quotes + " \t\r\n:,;=‘’“”"
	value := strings.TrimRight(strings.TrimLeft(text, around+"()[]"), around+"([")
	if !strings.ContainsAny(value, "([") { // else the closing bracket is the value's own
		value = strings.TrimRight(value, around+")]")
	}
	return value
}

// firstValue is the quoted string or the piece with which text starts.
func firstValue(text string) string {
	if len(text) > 1 && strings.IndexByte(quotes, text[0]) >= 0 && (text[1] == ':' || text[1] == ' ') {
		text = text[1:] // this quote closes the words before
	}
	text = strings.TrimLeft(text, " \t:=([")
	if text != "" && strings.IndexByte(quotes, text[0]) >= 0 {
		if length := strings.IndexByte(text[1:], text[0]); length >= 0 {
			return text[1 : 1+length]
		}
	}
	piece, _, _ := strings.Cut(text, " ")
	return unwrap(strings.TrimRight(piece, ".!\r"))
}

// lastValue is the quoted string or the piece with which text ends.
func lastValue(text string) string {
	text = strings.TrimRight(text, " \t:,")
	if last := len(text) - 1; last > 0 && strings.IndexByte(quotes, text[last]) >= 0 {
		if open := strings.LastIndexByte(text[:last], text[last]); open >= 0 {
			return text[open+1 : last]
		}
	}
	return unwrap(text[strings.LastIndexByte(text, ' ')+1:])
}

func (s *Scan) parts(m *Match) (*sequence, []hit) {
	seq := s.ix.watched[m.seq]
	return seq, s.matchSpans[m.spans:][:len(seq.steps)]
}

// Start is the index of the match's first word, as Scan.Find counts them.
func (m *Match) Start() int { return int(m.start) }

// Compare orders two matches of one line: those that capture more come first, then the earlier.
func (m *Match) Compare(other *Match) int {
	return int(cmp.Or(other.captures-m.captures, m.start-other.start, m.seq-other.seq))
}
