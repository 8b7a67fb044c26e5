package phrase

import "strings"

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

// InName reports whether a word in small letters is a plural, or joined to its neighbour as in a name or a path.
func (s *Scan) InName(at int) bool {
	joined := func(left int) bool {
		if left < 0 || left+1 >= s.textWords {
			return false
		}
		sign := s.text[s.words[left].end:s.words[left+1].start]
		return sign == "-" || sign == "/" || sign == `\`
	}
	w := &s.words[at]
	return isLower(s.text[w.end-1]) && (w.singular != 0 || joined(at-1) || joined(at))
}
