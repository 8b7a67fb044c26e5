package wrap

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// message is the envelope of one JSON-RPC message. Its fields are slices of the
// line that it came in, which is passed on as it is and never encoded anew.
type message struct {
	raw, id, params, failure []byte
	method                   string
	// tagged is true if there is a "jsonrpc" member, and answer if there is a result or an error.
	tagged, answer bool
}

func (m message) isRequest() bool  { return m.method != "" && m.id != nil }
func (m message) isResponse() bool { return m.method == "" && m.answer && m.id != nil }

// withID returns line, which m is a part of, with another id in the place of m's.
func (m message) withID(line []byte, id string) []byte {
	at := cap(line) - cap(m.id)
	return bytes.Join([][]byte{line[:at], []byte(id), line[at+len(m.id):]}, nil)
}

// idKey is the same for every spelling of one id, as a peer may write it back in its own.
func idKey(id []byte) string {
	if len(id) > 0 && id[0] == '"' {
		return `"` + unquote(id)
	}
	if bytes.ContainsAny(id, ".eE") {
		if number, err := strconv.ParseFloat(string(id), 64); err == nil {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return string(id)
}

func unquote(quoted []byte) string {
	if len(quoted) < 2 || quoted[0] != '"' {
		return ""
	}
	var text string
	if bytes.IndexByte(quoted, '\\') < 0 || json.Unmarshal(quoted, &text) != nil {
		return string(quoted[1 : len(quoted)-1])
	}
	return text
}

// parseLine reads a line that is one object, or one batch of them, and nothing else.
func parseLine(line []byte) (messages []message, batch bool) {
	start := skipSpace(line, 0)
	messages, end := parseAt(line, start)
	if messages == nil || skipSpace(line, end) != len(line) {
		return nil, false
	}
	return messages, line[start] == '['
}

// parseAt reads the object or batch that starts at data[at], and returns where it ends.
// It checks structure only: whether the values are valid JSON is for the peer to judge.
func parseAt(data []byte, at int) (messages []message, end int) {
	if !hasAt(data, at, '[') {
		if m, end := parseObject(data, at); end > 0 {
			return []message{m}, end
		}
		return nil, 0
	}
	for {
		m, end := parseObject(data, skipSpace(data, at+1))
		if end == 0 {
			return nil, 0
		}
		messages = append(messages, m)
		if at = skipSpace(data, end); hasAt(data, at, ']') {
			return messages, at + 1
		} else if !hasAt(data, at, ',') {
			return nil, 0
		}
	}
}

func parseObject(data []byte, start int) (m message, end int) {
	if !hasAt(data, start, '{') {
		return m, 0
	}
	for at := start; ; {
		keyStart := skipSpace(data, at+1)
		if !hasAt(data, keyStart, '"') {
			return m, 0
		}
		keyEnd := skipString(data, keyStart)
		colon := skipSpace(data, keyEnd)
		if !hasAt(data, colon, ':') {
			return m, 0
		}
		valueStart := skipSpace(data, colon+1)
		valueEnd := skipValue(data, valueStart)
		m.set(data[keyStart+1:keyEnd-1], data[valueStart:valueEnd])
		if at = skipSpace(data, valueEnd); hasAt(data, at, '}') {
			m.raw = data[start : at+1]
			return m, at + 1
		} else if !hasAt(data, at, ',') {
			return m, 0
		}
	}
}

func (m *message) set(key, value []byte) {
	if string(key) == "result" {
		m.answer = true
	}
	if len(value) == 0 || string(value) == "null" {
		return
	}
	switch string(key) {
	case "jsonrpc":
		m.tagged = true
	case "id":
		m.id = value
	case "method":
		m.method = unquote(value)
	case "params":
		m.params = value
	case "error":
		m.failure, m.answer = value, true
	}
}

func hasAt(data []byte, at int, want byte) bool { return at < len(data) && data[at] == want }

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

func skipSpace(data []byte, at int) int {
	for at < len(data) && isSpace(data[at]) {
		at++
	}
	return at
}

// skipString and skipValue return len(data) for what does not end.
func skipString(data []byte, at int) int {
	for at++; ; at++ {
		next := bytes.IndexByte(data[at:], '"')
		if next < 0 {
			return len(data)
		}
		at += next
		escapes := 0
		for data[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at + 1
		}
	}
}

func skipValue(data []byte, at int) int {
	for depth := 0; at < len(data); {
		switch b := data[at]; {
		case b == '"':
			at = skipString(data, at)
			continue
		case b == '{' || b == '[':
			depth++
		case depth == 0 && (b == ',' || b == '}' || b == ']' || isSpace(b)):
			return at
		case b == '}' || b == ']':
			depth--
		}
		at++
	}
	return at
}

// joinLine puts messages on one line, as a batch or one alone.
func joinLine(parts [][]byte, batch bool) []byte {
	line := bytes.Join(parts, []byte(","))
	if batch {
		line = append(append([]byte("["), line...), ']')
	}
	return append(line, '\n')
}
