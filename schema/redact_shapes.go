package schema

import (
	"encoding/base64"
	"strings"
)

// minKeyLength is the least that a word must have to be a key by its shape.
const minKeyLength = 10

// keyPrefix starts a vendor's keys. An ambiguous one starts ordinary names too.
type keyPrefix struct {
	text      string
	ambiguous bool
}

// keyPrefixes is indexed by pairIndex.
var keyPrefixes = func() (table [1024][]keyPrefix) {
	add := func(ambiguous bool, list string) {
		for text := range strings.FieldsSeq(list) {
			table[pairIndex(text)] = append(table[pairIndex(text)], keyPrefix{text, ambiguous})
		}
	}
	add(false, `AGE-SECRET-KEY-1 AIza AKIA ATATT GOCSPX- NRAK- PMAK- dckr_pat_ doo_v1_ dop_v1_ dor_v1_ eyJ gho_ ghp_ ghr_
		ghs_ ghu_ github_pat_ gldt- glpat- glptt- glrt- glsa_ lin_api_ lin_oauth_ lsv2_pt_ lsv2_sk_ pypi-Ag rk_live_ rk_test_
		sb_secret_ shpat_ shpca_ shppa_ shpss_ sk-ant- sk-or- sk-proj- sk-svcacct- sk_live_ sk_test_ sntrys_ sntryu_ sq0atp-
		sq0csp- tskey- whsec_ xapp-1- xkeysib- xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs-`)
	add(true, `ASIA SK apify_api_ ctx7sk- dapi fc- figd_ glc_ gsk_ hf_ jina_ key- mcpx_ napi_ nfp_ npm_ ntn_ nvapi- pat-na1- pcsk_
		phx_ pplx- pscale_pw_ pscale_tkn_ pul- pypi- r8_ re_ rubygems_ sbp_ secret_ sk- sk_ tvly- xai-`)
	return table
}()

func pairIndex(word string) int { return int(word[0]&31)<<5 | int(word[1]&31) }

var (
	// dottedPrefixes start keys whose first word ends at a dot.
	dottedPrefixes = wordsOf("dp hvb hvs sg sl ya29")
	keyBytes       = setOf(letters + digits + "_-.+/~=")
	base64Bytes    = setOf(letters + digits + "+/=")
)

// shapedSecret masks a secret that starts in the word text[start:end] and shows by its shape alone.
func (r *redactor) shapedSecret(start, end int) {
	s := r.text
	word := s[start:end]
	if len(word) < minKeyLength {
		if len(word) <= 4 && dottedPrefixes.has(word) {
			if ahead := window(s, end); looksGenerated(ahead[:keyBytes.skip(ahead, 0)]) {
				r.hideKey(start)
			}
		}
		return
	}
	if strings.HasSuffix(word, "-----BEGIN") {
		r.privateKey(start, end)
		return
	}
	for at := 0; at < len(word); at = alnumBytes.skip(word, at) + 1 {
		if hasKeyPrefix(word[at:], at == 0) {
			r.hideKey(start + at)
			return
		}
	}
	inPath := byteAt(s, start-1) == '/' || byteAt(s, start-1) == '\\'
	if googleRefresh := strings.HasSuffix(s[:start+1], "1//0"); googleRefresh || !inPath && isRandom(word) {
		r.hideKey(start)
	}
}

func (r *redactor) hideKey(start int) {
	key := r.text[start:keyBytes.skip(r.text, start)]
	r.hide(start, start+len(strings.TrimRight(key, ".")))
}

func hasKeyPrefix(word string, startsWord bool) bool {
	if len(word) < minKeyLength {
		return false
	}
	for _, prefix := range keyPrefixes[pairIndex(word)] {
		body, found := strings.CutPrefix(word, prefix.text)
		switch {
		case !found || len(body) < 7:
		case !prefix.ambiguous:
			return true
		case startsWord && longestRun(body) >= 16 && !isWordy(body):
			return true
		case startsWord && prefix.text == "sk-" && (len(body) >= 15 || !isWordy(body)):
			return true
		}
	}
	return false
}

// isRandom recognises the key of an unknown vendor: it changes between
// capitals, small letters and digits more often than a name, a hash or a UUID.
func isRandom(word string) bool {
	if len(word) < 32 || len(word) > windowSize || strings.HasPrefix(word, "sha") || strings.HasPrefix(word, "_") {
		return false
	}
	var upper, lower, digit, changes int
	for i := range len(word) {
		switch c, before := word[i], byteAt(word, i-1); {
		case isUpper(c):
			upper++
			changes += count(isLower(before) || isDigit(before))
		case isLower(c):
			lower++
			changes += count(isUpper(before) || isDigit(before))
		case isDigit(c):
			digit++
			changes += count(letterBytes[before])
		}
	}
	return digit > 0 && min(upper, lower) >= len(word)/5 && changes >= len(word)/2
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// isBasicCredential reports whether text is "user:password" in base64.
func isBasicCredential(text string) bool {
	if len(text) < 8 || !base64Bytes.holdsAll(text) || isWordy(text) && len(text)%4 != 0 {
		return false
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	printable := !strings.ContainsFunc(string(decoded), func(r rune) bool { return r < ' ' || r > '~' })
	return err == nil && printable && strings.Contains(string(decoded), ":") || looksGenerated(text)
}

const pemBegin, pemEnd, pemDashes = "-----BEGIN ", "-----END ", "-----"

// privateKey masks a PEM block whose first or last line starts in the word
// text[start:wordEnd]. Output is often cut, so either end may be missing.
func (r *redactor) privateKey(start, wordEnd int) {
	s := r.text
	at := start + max(0, strings.LastIndex(s[start:wordEnd], pemDashes))
	body, ok := pastPrivateMarker(s, at)
	switch {
	case !ok:
	case strings.HasPrefix(s[at:], pemEnd):
		if from := r.base64LinesBefore(at); from < at {
			r.hide(from, body)
		}
	default:
		end := base64LinesAfter(s, body)
		if next := strings.Index(s[body:], pemDashes); next >= 0 && strings.HasPrefix(s[body+next:], pemEnd) {
			if past, ok := pastPrivateMarker(s, body+next); ok {
				end = past
			}
		}
		if end > body {
			r.hide(at, end)
		}
	}
}

// pastPrivateMarker returns the end of the BEGIN or END line at i, unless its block is public.
func pastPrivateMarker(s string, i int) (int, bool) {
	if !strings.HasPrefix(s[i:], pemBegin) && !strings.HasPrefix(s[i:], pemEnd) {
		return 0, false
	}
	label, _, closed := strings.Cut(window(s, i+len(pemDashes)), pemDashes)
	private := strings.Contains(label, "PRIVATE") || strings.Contains(label, "SECRET") || strings.Contains(label, "SEED")
	return i + len(label) + 2*len(pemDashes), closed && private
}

// minPEMLine tells a line of a key from a word of the message around it.
const minPEMLine = 16

func base64LinesAfter(s string, end int) int {
	for {
		start := skipSpace(s, end)
		lineEnd := base64Bytes.skip(s, start)
		if lineEnd-start < minPEMLine && (lineEnd < len(s) || lineEnd == start) {
			return end
		}
		end = lineEnd
	}
}

func (r *redactor) base64LinesBefore(from int) int {
	for last := true; ; last = false {
		before := strings.TrimSuffix(strings.TrimRight(r.text[min(r.done, from):from], " \t\r\n"), `\n`)
		end := min(r.done, from) + len(before)
		start := end
		for start > r.done && base64Bytes[r.text[start-1]] {
			start--
		}
		if start == end || end-start < minPEMLine && !last && start > r.done {
			return from
		}
		if from = start; byteAt(r.text, start-1) == '\\' && r.text[start] == 'n' {
			from++
		}
	}
}
