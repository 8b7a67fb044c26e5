// Package phrase finds thousands of patterns in a text in one pass.
//
// It compares words, not bytes: case and punctuation do not count, and
// camelCase is split, so "connection refused" also finds ConnectionRefusedError
// and ERR_CONNECTION_REFUSED, while "404" does not find 4040. A singular
// also finds its plural in s. The time is linear in the text, and a pattern
// costs nothing until its rarest phrase occurs.
package phrase

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A word is a run of letters and digits.
type word struct {
	// hash is 0 for a word that must match nothing.
	hash uint64
	// singular is the hash without a final s, or 0.
	singular   uint64
	start, end int32
	// piece counts the stretches of white space, so that a path or URL is one piece.
	piece int32
	line  int32
	// numeric is true if the word has only digits.
	numeric bool
	// odd is false for a word that starts no shape. bits has the bitOf its hash and of its singular.
	odd  bool
	bits uint32
}

// FNV-1a. With 64 bits, words and phrases can be told apart by their hashes alone.
const (
	hashStart = 14695981039346656037
	hashPrime = 1099511628211
)

// extend gives the hash of a phrase with one more word.
func extend(phrase, word uint64) uint64 {
	return (phrase<<23 | phrase>>41 ^ word) * 0x9e3779b97f4a7c15
}

// hashFact hashes "key=value". No word of a text holds "=", so text cannot pose as a fact.
func hashFact(key, value string) uint64 {
	hash := uint64(hashStart)
	for _, part := range [...]string{key, "=", value} {
		for i := range len(part) {
			hash = (hash ^ uint64(part[i]|0x20)) * hashPrime
		}
	}
	return hash
}

func isUpper(b byte) bool { return b-'A' < 26 }
func isLower(b byte) bool { return b-'a' < 26 }
func isDigit(b byte) bool { return b-'0' < 10 }
func isAlnum(b byte) bool { return isLower(b|0x20) || isDigit(b) }

// firstIdeograph starts the scripts that put no space between words. Each of
// their letters is a word, as is U+FFFD, the mark of a byte that could not be decoded.
const firstIdeograph = 0x2e80

// A lineStart is the offset of a line, and the first word on or after it.
type lineStart struct{ offset, word int32 }

// split is a text's words and lines.
type split struct {
	words []word
	lines []lineStart
}

func (s *split) read(text string) {
	// Room for a long text is made at once, not by copying again and again.
	room := slices.Grow(s.words[:0], len(text)/typicalWordBytes)
	var ascii bool
	if s.words, ascii = appendASCIIWords(room, text); !ascii {
		s.words = appendWords(room, text)
	}
	words, lines := s.words, s.lines[:0]
	for offset, next := 0, 0; offset <= len(text); {
		line := int32(len(lines))
		lines = append(lines, lineStart{int32(offset), int32(next)})
		length := strings.IndexByte(text[offset:], '\n')
		if length < 0 {
			length = len(text) - offset
		}
		offset += length + 1
		next += setLine(words[next:], line, int32(offset))
	}
	s.lines = lines
}

// setLine marks the words that start before end, and counts them.
func setLine(words []word, line, end int32) int {
	for i := range words {
		if words[i].start >= end {
			return i
		}
		words[i].line = line
	}
	return len(words)
}

// appendWords finds the words of any text.
func appendWords(words []word, text string) []word {
	var piece int32
	for start := 0; start < len(text); {
		end, ascii := wordEnd(text, start)
		if end == start {
			if text[start] <= ' ' && (start == 0 || text[start-1] > ' ') {
				piece++
			}
			_, size := utf8.DecodeRuneInString(text[start:])
			start += size
			continue
		}
		w := word{start: int32(start), end: int32(end), piece: piece}
		if ascii {
			w.spell(text[start:end], hashASCII)
		} else {
			w.spell(text[start:end], hashWide)
		}
		words, start = append(words, w), end
	}
	return words
}

// wordEnd gives start if no letter or digit stands there.
func wordEnd(text string, start int) (end int, ascii bool) {
	for end, ascii = start, true; end < len(text); {
		if b := text[end]; b < utf8.RuneSelf {
			if !isAlnum(b) || isUpper(b) && end > start && isLower(text[end-1]) {
				break
			}
			end++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[end:])
		if !unicode.IsLetter(r) && r != utf8.RuneError || r >= firstIdeograph && end > start {
			break
		}
		if end, ascii = end+size, false; r >= firstIdeograph {
			break
		}
	}
	return end, ascii
}

func (w *word) spell(text string, hash func(string) uint64) {
	w.hash, w.numeric = hash(text), isDigit(text[0]) && strings.TrimLeft(text, "0123456789") == ""
	if n := len(text); n > 3 && text[n-1]|0x20 == 's' && text[n-2]|0x20 != 's' {
		w.singular = hash(text[:n-1])
	}
}

func hashWide(word string) uint64 {
	hash := uint64(hashStart)
	for _, r := range word {
		hash = (hash ^ uint64(unicode.ToLower(r))) * hashPrime
	}
	return hash
}
