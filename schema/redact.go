package schema

import "strings"

// mask stands in the place of a secret.
const mask = "[REDACTED]"

// Redact replaces the secrets in s with [REDACTED] and leaves the rest readable.
// It knows a secret by the name before it (API_KEY=…, "password": "…",
// --token …, Authorization: …), by its place in a URL, or by its own shape (a
// vendor's key, a JWT, a private key). Redacting twice changes nothing more.
// It takes time linear in the length of s, and allocates only if it finds a secret.
func Redact(s string) string {
	// A mask changes how its neighbours read, so go on until nothing changes.
	// Real text settles at once; text made not to is dropped whole.
	const maxPasses = 8
	for range maxPasses {
		r := redactor{text: s}
		if r.scan(); r.out == nil {
			return s
		}
		s = string(append(r.out, s[r.done:]...))
	}
	return mask
}

// redactor makes one pass over a text, word by word.
type redactor struct {
	text string
	// out is text[:done] with its masks, and nil before the first.
	out  []byte
	done int
}

// hide masks text[from:to], less what is already written.
func (r *redactor) hide(from, to int) {
	from = max(from, r.done)
	if from >= to || r.text[from:to] == mask {
		return
	}
	if r.out == nil {
		r.out = make([]byte, 0, len(r.text)+len(mask))
	}
	r.out = append(append(r.out, r.text[r.done:from]...), mask...)
	r.done = to
}

func (r *redactor) scan() {
	s := r.text
	for i := 0; i < len(s); i++ {
		if !wordBytes[s[i]] {
			continue
		}
		start := i
		i = wordBytes.skip(s, i)
		// Most words are followed by a blank, and are too short for a key and no name of one.
		if i-start < minKeyLength && i < len(s) && s[i] == ' ' && s[start] != '-' && !mayNameSecret(s[start:i]) {
			continue
		}
		r.word(start+escapeRest(s, start, i), i)
		i = max(i, r.done-1)
	}
}

// word looks for a secret that starts in text[start:end], or that this word announces.
func (r *redactor) word(start, end int) {
	if start == end {
		return
	}
	word, next := r.text[start:end], byteAt(r.text, end)
	if len(word) >= minKeyLength || next == '.' {
		r.shapedSecret(start, end)
	}
	switch {
	case r.done >= end:
	case next == ':' && strings.HasPrefix(r.text[end:], "://"):
		r.url(end + len("://"))
	case next == '(' && (word == "tcp" || word == "unix") && byteAt(r.text, start-1) == '@':
		r.passwordBefore(start - 1)
	case next == ' ' && (word == "-u" || word == "--user" || word == "--proxy-user"):
		r.userAndPassword(end + 1)
	case strings.HasPrefix(word, "-p") && byteAt(r.text, start-1) == ' ' && r.shortPasswordFlag(start):
	case afterName[next]:
		if kind := kindOfName(word, next != ' '); kind == pemLastLine {
			r.privateKey(start, end)
		} else if kind != notSecret {
			r.namedSecret(name{kind, start, end})
		}
	}
}

// escapeRest measures the end of an escape that reads as the start of the word
// s[start:end]: the n of \n, the 20 of %20, or the 31m of a colour.
func escapeRest(s string, start, end int) int {
	word := s[start:end]
	switch byteAt(s, start-1) {
	case '\\':
		if _, ok := unicodeEscape(s[start-1 : end]); ok {
			return len("u0000")
		}
		if word[0] == 'n' || word[0] == 'r' || word[0] == 't' {
			return 1
		}
	case '%':
		if len(word) >= 2 && isDigit(word[0]) {
			return 2
		}
	case '[', ';':
		if n := digitBytes.skip(word, 0); n > 0 && byteAt(word, n) == 'm' {
			return n + 1
		}
	}
	return 0
}

// byteSet is a set of bytes, as a table for speed.
type byteSet [256]bool

func setOf(members string) (set byteSet) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// skip returns the first index from i on whose byte is not in the set.
func (set *byteSet) skip(s string, i int) int {
	for i < len(s) && set[s[i]] {
		i++
	}
	return i
}

// find returns the first index from i on whose byte is in the set, or len(s).
func (set *byteSet) find(s string, i int) int {
	for i < len(s) && !set[s[i]] {
		i++
	}
	return i
}

func (set *byteSet) holdsAll(s string) bool { return set.skip(s, 0) == len(s) }

const (
	digits   = "0123456789"
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters  = capitals + "abcdefghijklmnopqrstuvwxyz"
)

var (
	digitBytes    = setOf(digits)
	letterBytes   = setOf(letters)
	alnumBytes    = setOf(letters + digits)
	wordBytes     = setOf(letters + digits + "_-")
	variableBytes = setOf(capitals + digits + "_")
	// afterName can follow the name of a secret.
	afterName = setOf(" \t:=\"'\\%>\x1b")
)

// byteAt is s[i], or 0 outside s.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

func isUpper(c byte) bool { return c >= 'A' && c <= 'Z' }
func isLower(c byte) bool { return c >= 'a' && c <= 'z' }

// wordSet is a set of short words, whatever their case.
type wordSet map[string]bool

func wordsOf(list string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

func (set wordSet) has(word string) bool {
	var lower [24]byte
	if len(word) > len(lower) {
		return false
	}
	for i := range len(word) {
		if lower[i] = word[i]; isUpper(word[i]) {
			lower[i] += 'a' - 'A'
		}
	}
	return set[string(lower[:len(word)])]
}
