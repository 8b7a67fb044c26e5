// Package phrase finds thousands of patterns in a text in one pass.
//
// It compares words, not bytes: case and punctuation do not count, and
// camelCase is split, so "connection refused" also finds ConnectionRefusedError
// and ERR_CONNECTION_REFUSED, while "404" does not find 4040. A singular
// also finds its plural in s. The time is linear in the text, and a pattern
// costs nothing until its rarest phrase occurs.
package phrase

import (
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
	// piece counts the stretches between white space, so that a path or URL is one piece.
	piece int32
	line  int32
	// numeric is true if the word has only digits.
	numeric bool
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
func isQuote(b byte) bool { return b == '"' || b == '\'' || b == '`' }
func isAlnum(b byte) bool { return isLower(b|0x20) || isDigit(b) }

// firstIdeograph starts the scripts that put no space between words. Each of
// their letters is a word, as is U+FFFD, the mark of a byte that could not be decoded.
const firstIdeograph = 0x2e80

// appendWords splits text into words.
func appendWords(words []word, text string) []word {
	var piece, line int32
	for i := 0; i < len(text); {
		switch b := text[i]; {
		case isAlnum(b) || b >= utf8.RuneSelf:
			words = append(words, word{})
			w := &words[len(words)-1]
			w.start, w.piece, w.line = int32(i), piece, line
			if end := w.read(text, i); end > i {
				i = end
				continue
			}
			_, size := utf8.DecodeRuneInString(text[i:])
			words, i = words[:len(words)-1], i+size
			continue
		case b == '\n':
			line++
			piece++
		case b <= ' ' && i > 0 && text[i-1] > ' ':
			piece++
		}
		i++
	}
	return words
}

// read takes the word at text[start]. It is empty if no letter or digit stands there.
func (w *word) read(text string, start int) (end int) {
	hash, previous := uint64(hashStart), uint64(0)
	for end = start; end < len(text) && isDigit(text[end]); end++ {
		hash = (hash ^ uint64(text[end])) * hashPrime
	}
	digitsEnd := end
	for end < len(text) {
		b := text[end]
		if isLower(b) {
			// Most of any text passes through this loop, so it asks nothing else.
			for ; end < len(text) && isLower(text[end]); end++ {
				previous, hash = hash, (hash^uint64(text[end]))*hashPrime
			}
			if end == len(text) || !isDigit(text[end]) && text[end] < utf8.RuneSelf {
				break
			}
			continue
		}
		if isUpper(b) || isDigit(b) {
			previous, hash = hash, (hash^uint64(b|0x20))*hashPrime
			end++
			continue
		}
		if b < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRuneInString(text[end:])
		if !unicode.IsLetter(r) && r != utf8.RuneError || r >= firstIdeograph && end > start {
			break
		}
		hash = (hash ^ uint64(unicode.ToLower(r))) * hashPrime
		if end += size; r >= firstIdeograph {
			break
		}
	}
	w.hash, w.end, w.numeric = hash, int32(end), end == digitsEnd
	if end-start > 3 && text[end-1]|0x20 == 's' && text[end-2]|0x20 != 's' {
		w.singular = previous
	}
	return end
}

// VariableAt is the length of the name at text[at] if it looks like an
// environment variable (API_KEY), and else 0.
func VariableAt(text string, at int) int {
	if !isUpper(text[at]) || at > 0 && (isAlnum(text[at-1]) || text[at-1] == '_') {
		return 0
	}
	end := at
	for end < len(text) && (isUpper(text[end]) || isDigit(text[end]) || text[end] == '_') {
		end++
	}
	name := text[at:end]
	prefix, rest, _ := strings.Cut(name, "_")
	if rest == "" || end < len(text) && isLower(text[end]) || strings.HasSuffix(name, "_NOT_FOUND") || strings.HasSuffix(name, "_ERROR") {
		return 0
	}
	switch prefix {
	case "ERR", "UND", "EAI", "ERROR", "INVALID", "CONNECTION", "MCPX": // error codes have the same shape
		return 0
	}
	return len(name)
}

// unexpandedAt reports whether the word at text[start:end] follows a sign that
// a shell or client should have replaced: ~/, ${, $NAME/, %NAME% or {{.
func unexpandedAt(text string, start, end int) bool {
	before := strings.TrimSuffix(text[:start], ".")
	if len(before) < 2 && before != "$" && before != "%" {
		return false
	}
	switch last := len(before) - 1; before[last] {
	case '/', '\\':
		return before[last-1] == '~' && (last == 1 || !isAlnum(before[last-2]))
	case '{':
		return strings.HasSuffix(before, "${") || strings.HasSuffix(before, "{{")
	case '$':
		return isUpper(text[start]) && end-start > 2 && (len(before) == 1 || !isAlnum(before[len(before)-2]))
	case '%':
		if strings.HasSuffix(before, "$%") && strings.HasPrefix(text[start:], "7B") {
			return true
		}
		return end-start > 3 && isUpper(text[start]) && end < len(text) && text[end] == '%' && isUpper(text[end-1])
	}
	return false
}
