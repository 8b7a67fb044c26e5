package projector

import (
	"hash/crc32"
	"strings"
	"unicode"

	"github.com/mcpx-diag/mcpx/schema"
)

const maxShapeBytes = 200

// exampleOf is what a person would quote of a failure: the message, and the
// server's last words, since one message often stands for many faults.
func exampleOf(e *schema.Event) string {
	message, _, _ := strings.Cut(strings.TrimSpace(e.Message), "\n")
	output := strings.TrimSpace(e.Stderr)
	output = strings.TrimSpace(output[strings.LastIndexByte(output, '\n')+1:])
	switch message = strings.TrimSpace(message); {
	case strings.Contains(message, output):
		return message
	case message == "":
		return output
	}
	return message + " | " + output
}

// shapeOf is a failure's text with placeholders for what differs from one time to the next.
func shapeOf(e *schema.Event) string {
	var shape []byte
	for rest := exampleOf(e); rest != "" && len(shape) < maxShapeBytes; {
		word, after := nextWord(rest)
		if word != "" {
			shape = append(appendShape(shape, word), ' ')
		}
		rest = after
	}
	if len(shape) == 0 {
		return "(no text)"
	}
	return string(shape[:len(shape)-1])
}

const quotes, openers = "'\"`", "([{<"

// nextWord takes a quotation as one word.
func nextWord(s string) (word, rest string) {
	start := len(s) - len(strings.TrimLeft(s, openers))
	if start < len(s) && strings.IndexByte(quotes, s[start]) >= 0 {
		start += strings.IndexByte(s[start+1:], s[start]) + 1
	}
	word, rest, _ = strings.Cut(s[start:], " ")
	return s[:start+len(word)], rest
}

func appendShape(shape []byte, word string) []byte {
	if key, value, found := strings.Cut(word, "="); found && key != "" && !strings.ContainsAny(key, "/0123456789"+quotes) {
		return appendShape(append(append(shape, key...), '='), value)
	}
	core := strings.TrimLeft(word, openers)
	shape = append(shape, word[:len(word)-len(core)]...)
	tail := core[len(strings.TrimRight(core, ")]}>,.:;!?")):]
	switch core = core[:len(core)-len(tail)]; {
	case len(core) > 1 && strings.ContainsAny(core[:1], quotes):
		core = "<name>"
	case strings.Contains(core, "://"):
		core = "<url>"
	case strings.ContainsAny(core, `/\`):
		core = "<path>"
	case strings.ContainsFunc(core, unicode.IsDigit):
		core = "<n>"
	}
	return append(append(shape, core...), tail...)
}

// shapeHash is what the index holds of a shape. Its length makes a collision rarer still.
func shapeHash(shape string) int64 {
	return int64(len(shape)&0x7fff)<<32 | int64(crc32.ChecksumIEEE([]byte(shape)))
}
