package classifier

import "strings"

const (
	// relayMark is how VS Code marks each line of a server's stderr.
	relayMark = "[server stderr]"
	// desktopTail ends most lines of Claude Desktop's logs.
	desktopTail = " { metadata: undefined }"
	// cursorLead stands before any error in Cursor's logs, and is followed by no command.
	cursorLead = "Client error for command "
)

// appendWithoutPrefixes appends text with each line's log prefix taken off: its
// time, and the server's name beside a client's level. A server named "memory"
// is no memory error, nor is the time 10:00:00.401 a status.
func appendWithoutPrefixes(out []byte, text string) []byte {
	for line := range strings.Lines(text) {
		if line[0]-'0' >= 10 && line[0] != '[' && !strings.HasPrefix(line, cursorLead) {
			out = append(out, line...)
			continue
		}
		level, rest := cutClientPrefix(cutTime(line))
		out = append(out, level...)
		if said, found := strings.CutPrefix(rest, cursorLead); found {
			out = append(out, "Client error: "...)
			rest = said
		}
		if strings.IndexByte(rest, '{') >= 0 { // far quicker than a search that starts with a space
			rest = strings.Replace(rest, desktopTail, "", 1)
		}
		out = append(out, rest...)
	}
	return out
}

var inTime = func() (set [256]bool) {
	for _, b := range "0123456789-/,+TZ" {
		set[b] = true
	}
	return set
}()

// cutTime takes off a leading date or time of day, in brackets or not.
func cutTime(line string) string {
	inner := strings.TrimPrefix(line, "[")
	var end, colons, dots, spaces int
scan:
	for ; end < len(inner); end++ {
		if inTime[inner[end]] {
			continue
		}
		switch inner[end] {
		case '.':
			dots++
		case ':':
			colons++
		case ' ':
			// Only a date is followed by more.
			if spaces++; spaces > 1 || colons > 0 {
				break scan
			}
		default:
			break scan
		}
	}
	rest := inner[end:]
	if len(inner) < len(line) {
		rest = strings.TrimPrefix(rest, "]")
	}
	if colons < 2 || end < len("00:00:00") || dots > 1 || !strings.HasPrefix(rest, " ") {
		return line
	}
	return rest[1:]
}

// cutClientPrefix reads "[name] [level] " in either order, and keeps the level unless it is that of relayed stderr.
func cutClientPrefix(line string) (level, rest string) {
	first, afterFirst := cutBracket(line)
	second, afterSecond := cutBracket(afterFirst)
	switch {
	case strings.HasPrefix(second, relayMark):
		return "", afterSecond
	case isClientLevel(first) && second != "":
		return first, afterSecond
	case isClientLevel(second):
		return second, afterSecond
	case isClientLevel(first) && (strings.HasPrefix(afterFirst, "user-") || strings.HasPrefix(afterFirst, "project-")):
		if _, said, found := strings.Cut(afterFirst, ": "); found { // Cursor's name for the server
			return strings.TrimPrefix(first, "[error] "), said // its level for all stderr
		}
	}
	return "", line
}

// cutBracket gives a leading "[…] " with its space.
func cutBracket(line string) (bracket, rest string) {
	const longest = 80
	if strings.HasPrefix(line, "[") {
		if end := strings.Index(line[:min(len(line), longest)], "] "); end > 0 {
			return line[:end+2], line[end+2:]
		}
	}
	return "", line
}

func isClientLevel(bracket string) bool {
	return bracket == "[info] " || bracket == "[error] " || bracket == "[warn] " || bracket == "[warning] "
}

// nameLeads are the words after which clients quote a server's name.
var nameLeads = []string{"erver ", "lient ", "client for ", "failed for ", "connect to ", "xtension "}
