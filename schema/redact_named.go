package schema

import (
	"strings"
	"unicode/utf8"
)

// name is a word of the text that may announce a secret.
type name struct {
	kind       nameKind
	start, end int
}

// tie is how a value is joined to its name. The looser, the more the value
// must look like a secret, since "token: expired" is prose.
type tie int

const (
	untied    tie = iota
	mentioned     // token VALUE
	described     // token: VALUE, token = VALUE
	flagged       // --token VALUE
	assigned      // token=VALUE, "token": "VALUE", <token>VALUE
)

// namedSecret masks the value after n, if it is a secret.
func (r *redactor) namedSecret(n name) {
	s := r.text
	how, at := tieAfter(s, n)
	if how == untied || n.kind == secretInQuery && !inQuery(s, n) {
		return
	}
	if n.kind == maybeSecret && byteAt(s, n.start-1) == ' ' && secretKeys.has(lastPart(s[max(0, n.start-windowSize):n.start])) {
		n.kind = tokenName // API key
	}
	v := valueAt(s, at)
	switch text := v.in(s); {
	case strings.HasPrefix(text, pemBegin):
		return // masked as a block, which may span lines
	case n.kind == basicScheme:
		if isBasicCredential(text) {
			r.hideValue(v)
		}
		return
	case n.kind == cookieName && how != mentioned && strings.Contains(text, "="):
		r.hideValue(v.toLineEnd(s))
		return
	case n.kind == bearerScheme:
		how = tieAfterScheme(text)
	case how != mentioned:
		if after, listsParams := pastScheme(s, v, n.kind); listsParams {
			r.hideValue(after.toLineEnd(s))
			return
		} else if after != v && n.kind == authorizationName {
			v, how = after, tieAfterScheme(after.in(s))
		} else if after != v {
			v, how = after, described
		}
	}
	if isSecretValue(s, n, how, v) {
		r.hideValue(widened(s, n, how, v))
	}
}

// tieAfterScheme takes all but a short word after Bearer for the credential.
func tieAfterScheme(text string) tie {
	if len(text) < 8 {
		return described
	}
	return flagged
}

// tieAfter reads what joins n to a value, and returns where that value starts.
func tieAfter(s string, n name) (tie, int) {
	afterQuote := n.end + quoteLength(s, n.end)
	quoted := afterQuote > n.end
	at := skipBlanks(s, afterQuote)
	rest := s[at:]
	switch {
	case strings.HasPrefix(rest, "==") || strings.HasPrefix(rest, "::"):
		return untied, 0
	case strings.HasPrefix(rest, "=>") || strings.HasPrefix(rest, ":="):
		return described, skipBlanks(s, at+2)
	case strings.HasPrefix(rest, "%3D") || strings.HasPrefix(rest, "%3d"):
		return assigned, at + 3
	case strings.HasPrefix(rest, "%20"):
		return mentioned, at + 3
	case strings.HasPrefix(rest, ">") && byteAt(s, n.start-1) == '<' && strings.Contains(window(s, at), "</"):
		return assigned, at + 1
	case strings.HasPrefix(rest, `\u003e`) && strings.HasSuffix(s[:n.start], `\u003c`) && strings.Contains(window(s, at), escapedEndTag):
		return assigned, at + len(`\u003e`)
	case strings.HasPrefix(rest, "=") && at == afterQuote && byteAt(s, at+1) != ' ':
		return assigned, skipBlanks(s, at+1)
	case strings.HasPrefix(rest, "="):
		return described, skipBlanks(s, at+1)
	case strings.HasPrefix(rest, ":"):
		return tieByColon(s, n, quoted, skipBlanks(s, at+1))
	case quoted && strings.HasPrefix(rest, ","):
		return tieInList(s, n, skipSpace(s, at+1))
	case quoted || at == n.end:
		return untied, 0
	case s[n.start] == '-':
		return flagged, at
	}
	for _, filler := range []string{"is ", "provided: "} {
		if strings.HasPrefix(rest, filler) {
			return mentioned, at + len(filler)
		}
	}
	return mentioned, at
}

func tieByColon(s string, n name, quoted bool, at int) (tie, int) {
	switch before := byteAt(s, n.start-1); {
	case quoted && quoteLength(s, at) > 0:
		return assigned, at
	case before == '/' || before == '{' && byteAt(s, n.start-2) == '$':
		return mentioned, at // the end of a path, or ${TOKEN:-default}
	}
	return described, at
}

// tieInList reads "--token", "VALUE" and "name": "TOKEN", "value": "VALUE".
func tieInList(s string, n name, at int) (tie, int) {
	quote := quoteLength(s, at)
	switch {
	case quote == 0:
		return untied, 0
	case s[n.start] == '-':
		return flagged, at
	case strings.HasPrefix(s[at+quote:], "value") && byteAt(s, at+2*quote+len("value")) == ':':
		return assigned, skipBlanks(s, at+2*quote+len("value:"))
	}
	return mentioned, at
}

func inQuery(s string, n name) bool {
	before := s[:n.start]
	return byteAt(s, n.end) == '=' && (strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&") ||
		strings.HasSuffix(before, `\u0026`) || strings.HasSuffix(before, "&amp;"))
}

var (
	tokenSchemes = wordsOf("apikey api-key basic bearer bot dpop key negotiate ntlm ssws token")
	paramSchemes = wordsOf("aws4-hmac-sha256 digest hawk oauth signature")
)

// pastScheme moves v past a word such as Bearer, which stays readable.
// listsParams is true for the schemes whose credential is a list of name=value.
func pastScheme(s string, v value, kind nameKind) (after value, listsParams bool) {
	end := wordBytes.skip(window(s, v.from), 0) + v.from
	scheme := s[v.from:end]
	if byteAt(s, end) != ' ' || scheme == "" {
		return v, false
	}
	after = valueAt(s, end+1)
	if v.quoted {
		after = value{from: min(end+1, v.to), to: v.to, quoted: true}
	}
	switch {
	case kind == authorizationName && paramSchemes.has(scheme) && strings.Contains(window(s, end), "="):
		return after, true
	case tokenSchemes.has(scheme), kind == authorizationName && isWordy(scheme) && looksGenerated(after.in(s)):
		return after, false
	}
	return v, false
}

func isSecretValue(s string, n name, how tie, v value) bool {
	text := v.in(s)
	switch {
	case isPlaceholder(text) || isStateWord(text):
		return false
	case n.kind <= maybeSecret && inQuery(s, n):
		return len(text) >= 6
	case (n.kind == bearerScheme || n.kind == authorizationName) && isChallenge(text):
		return false
	case n.kind == passwordName && how == mentioned && !looksGenerated(text):
		return len(text) >= 6 && !isLocation(text) && (v.quoted || !isWordy(text) && alnumBytes[text[0]] && !isCode(text))
	case n.kind <= maybeSecret && how != flagged:
		return looksGenerated(text) && !isLocation(text)
	case n.kind <= maybeSecret || how == mentioned:
		return (looksGenerated(text) || len(text) >= 10 && wordBytes.holdsAll(text) && digitSwitches(text) > 0) && !isLocation(text)
	case how == assigned:
		// Source lines in a traceback pass arguments on: Client(api_key=api_key).
		return v.quoted || !isCode(text) && (text != s[n.start:n.end] || byteAt(s, v.to) != ')')
	case isLocation(text) && (!looksGenerated(text) || strings.Contains(text, "://")):
		return false
	case n.kind != passwordName && !v.quoted && isParticiple(text):
		return false
	case how == flagged:
		inUsage := len(text) <= n.end-n.start && isSecretsName(text) // --token TOKEN
		return len(text) >= 3 && text[0] != '-' && !inUsage
	}
	return isDescribedSecret(s, n, v)
}

// isDescribedSecret tells a setting ("api_key: abc") from prose ("cannot get a token: timeout").
func isDescribedSecret(s string, n name, v value) bool {
	text, word := v.in(s), s[n.start:n.end]
	inSentence := byteAt(s, n.start-1) == ' ' && letterBytes[byteAt(s, n.start-2)]
	setting := !inSentence || n.kind == passwordName || n.kind == bearerScheme || lastPart(word) != word
	switch {
	case isSecretsName(text):
		return false // the name of the variable that is missing
	case v.quoted:
		return setting || len(text) >= 6 && !isWordy(text) && !strings.Contains(text, " ")
	case len(text) < 4 || byteAt(s, v.to) == ':' || isCode(text):
		return false
	case isWordy(text) && text[0] >= utf8.RuneSelf:
		return n.kind == passwordName // stateWords are English, and keys are ASCII
	case isWordy(text):
		return setting && (endsEntry(s, v.to) || strings.ContainsAny(text, "-_") || len(text) >= 8 && s[v.from-1] == ':' || isPassphrase(s, n, v))
	}
	return len(text) >= 6 || n.kind == passwordName || setting && endsEntry(s, v.to)
}

func isSecretsName(text string) bool {
	return isWordy(text) && variableBytes.holdsAll(text) && kindByEnding(text) != notSecret
}

// isParticiple reports whether text is one word such as "refreshing" or "saved".
func isParticiple(text string) bool {
	return letterBytes.holdsAll(text) && isWordy(text) && (strings.HasSuffix(text, "ing") || strings.HasSuffix(text, "ed"))
}

// isPassphrase reports whether the rest of the line is a password of several words, as YAML allows.
func isPassphrase(s string, n name, v value) bool {
	before := strings.TrimRight(s[max(0, n.start-windowSize):n.start], " \t")
	if n.kind != passwordName || before != "" && !strings.HasSuffix(before, "\n") {
		return false
	}
	line := window(s, v.from)
	for word := range strings.FieldsSeq(line[:lineEnds.find(line, 0)]) {
		if isStateWord(word) || !wordBytes.holdsAll(word) {
			return false
		}
	}
	return true
}

// widened takes in the blanks that a password may hold in YAML and in a connection string.
func widened(s string, n name, how tie, v value) value {
	if v.quoted || n.kind != passwordName || byteAt(s, v.to) != ' ' {
		return v
	}
	if how == described && isWordy(v.in(s)) && isPassphrase(s, n, v) {
		return v.toLineEnd(s)
	}
	if how == assigned && byteAt(s, n.start-1) == ';' {
		rest := window(s, v.to)
		if end := strings.IndexAny(rest, ";=\r\n"); end >= 0 && rest[end] == ';' {
			v.to += end
		}
	}
	return v
}
