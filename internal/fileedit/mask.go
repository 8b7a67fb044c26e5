package fileedit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// minSecret keeps values such as "1" and "true" from being masked everywhere.
const minSecret = 6

var (
	// configToken cuts JSON and TOML, broken or not, into comments, strings, words and signs.
	configToken = regexp.MustCompile(`(?://|#)[^\n]*|/\*(?s:.*?)\*/|"""(?s:.*?)"""|'''(?s:.*?)'''|` +
		`"(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?|[“”][^“”\n]*[“”]?|[^\s"'“”{}\[\]:=,]+|\s+|.`)
	secretTable = regexp.MustCompile(`(?i)(^|\.)(env|environment|headers|http_headers|oauth|auth)(\.|$)`)
	secretName  = regexp.MustCompile(`(?i)^[\w.-]*(token|secret|password|passwd|key|credentials?)$`)
	// secretFlag is an option whose value is the next argument.
	secretFlag = regexp.MustCompile(`(?i)^(-H|--header|--[\w-]*(token|secret|password|passwd|key|credentials?|auth))$`)
	envFlag    = regexp.MustCompile(`^(-e|--env)$`)
	assignment = regexp.MustCompile(`^(.\w+=).+(.)$`)
	// leadingVariable is a NAME=value at the start of a command line, with what comes before it.
	leadingVariable = regexp.MustCompile(`^(["'“]\s*(?:env\s+)?(?:\w+=<set>\s+)*\w+=)(?:\\"[^"]*\\"|'[^']*'|[^\s"'<]+)`)
	tomlHeader      = regexp.MustCompile(`^\[+([^\[\]\n,]+)\]+[ \t]*(#|\r?\n|$)`)
	commentPair     = regexp.MustCompile(`[:=]\s*["'].*`)
)

// maskedLines has as many lines as text, with the values masked that are secret by their place.
func maskedLines(text string) []string {
	lines := make([]string, countLines(text))
	copy(lines, strings.Split(maskValues(text), "\n"))
	return lines
}

// scrub masks what is secret by its value.
func scrub(line string, secrets []string) string {
	longestFirst := slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) })
	for _, secret := range longestFirst {
		if len(secret) >= minSecret {
			line = strings.ReplaceAll(line, secret, "<set>")
		}
	}
	return schema.Redact(line)
}

// masker follows just enough of a config's structure to know which values are
// secret. It does not parse, since the files that it shows may be broken.
type masker struct {
	// nested tells for each open bracket whether its values are secret.
	nested []bool
	// table is true within a TOML table such as [mcp_servers.a.env].
	table bool
	// key is the key whose value comes next, and previous the last value.
	key, previous string
	inValue       bool
}

func maskValues(text string) string {
	var m masker
	var masked strings.Builder
	for _, span := range configToken.FindAllStringIndex(text, -1) {
		masked.WriteString(m.next(text[span[0]:span[1]], text[span[0]:]))
	}
	return masked.String()
}

// next returns what to show for a token. Rest is the text from the token on.
func (m *masker) next(token, rest string) string {
	after := strings.TrimLeft(rest[len(token):], " \t\r\n")
	switch {
	case strings.TrimSpace(token) == "":
	case token == ":" || token == "=":
		m.inValue = true
	case token == ",":
		m.key, m.inValue = "", false
	case token == "{" || token == "[":
		if header := tomlHeader.FindStringSubmatch(rest); header != nil && len(m.nested) == 0 && !m.inValue {
			m.table = secretTable.MatchString(header[1])
			m.nested = append(m.nested, false)
			break
		}
		m.nested = append(m.nested, m.secret())
		m.key, m.inValue = "", false
	case token == "}" || token == "]":
		m.nested = m.nested[:max(0, len(m.nested)-1)]
		m.key, m.previous, m.inValue = "", "", false
	case token[0] == '#' || strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*"):
		if m.secret() {
			return commentPair.ReplaceAllString(token, `: "<set>"`) // a setting that is commented out
		}
	case !m.inValue && (strings.HasPrefix(after, ":") || strings.HasPrefix(after, "=")):
		m.key = unquoted(token)
	default:
		return m.value(token)
	}
	return token
}

func (m *masker) secret() bool {
	inside := m.table
	if len(m.nested) > 0 {
		inside = m.nested[len(m.nested)-1]
	}
	return inside || secretTable.MatchString(m.key)
}

func (m *masker) value(token string) string {
	secret := m.secret() || secretName.MatchString(m.key) || secretFlag.MatchString(m.previous)
	passesVariable, isCommand := envFlag.MatchString(m.previous), m.key == "command"
	m.key, m.previous, m.inValue = "", unquoted(token), false
	switch {
	case secret && (m.previous == "" || token == "null"):
		return `"<not set>"`
	case secret:
		return `"<set>"` + strings.Repeat("\n", strings.Count(token, "\n"))
	case passesVariable:
		return assignment.ReplaceAllString(token, "$1<set>$2")
	}
	for isCommand && leadingVariable.MatchString(token) { // they are the command's env
		token = leadingVariable.ReplaceAllString(token, "$1<set>")
	}
	return token
}

func unquoted(token string) string { return strings.Trim(token, `"'“”`) }
