package schema

import "strings"

// nameKind is what a name says about the value that follows it.
type nameKind int

const (
	notSecret     nameKind = iota
	secretInQuery          // in a URL's query only: ?code=…
	maybeSecret            // in a query, or if the value looks generated: key: …
	tokenName
	passwordName
	authorizationName
	cookieName
	bearerScheme
	basicScheme
	pemLastLine // announces the secret before it
)

// ending is how the names of one kind end. A glued one needs no boundary before it (PGPASSWORD).
type ending struct {
	text  string
	kind  nameKind
	glued bool
}

// endings is indexed by endingHash, so that most words are ruled out by one look.
var endings = func() (table [1024][]ending) {
	add := func(kind nameKind, glued bool, list string) {
		for text := range strings.FieldsSeq(list) {
			table[endingHash(text)] = append(table[endingHash(text)], ending{text, kind, glued})
		}
	}
	add(passwordName, true, "password passwd passphrase passcode")
	add(passwordName, false, "pass pwd")
	add(tokenName, true, "token secret apikey accesskey secretkey privatekey authkey credential credentials secret_key_base key-data code_verifier")
	add(tokenName, false, "auth pat jwt creds client_assertion")
	add(authorizationName, true, "authorization")
	add(cookieName, false, "cookie cookies")
	add(maybeSecret, false, "key keys tokens secrets signature sig hmac")
	add(secretInQuery, false, "code session sessionid session_id sid ticket")
	add(bearerScheme, false, "bearer")
	add(basicScheme, false, "basic")
	add(pemLastLine, true, "-----end")
	return table
}()

func endingHash(word string) uint {
	last := word[len(word)-3:]
	return (uint(last[0]|0x20)*961 + uint(last[1]|0x20)*31 + uint(last[2]|0x20)) % 1024
}

func mayNameSecret(word string) bool { return len(word) >= 3 && endings[endingHash(word)] != nil }

var (
	// secretKeys are the words before "key" that make it a secret.
	secretKeys = wordsOf(`access account admin anon api app application auth client consumer decryption deploy
		developer encryption functions integration license licence master private role secret security service
		session shared signing ssh storage subscription webhook write`)
	// openQualifiers are the words before "key", "token" and the like that make it none.
	openQualifiers = wordsOf(`bad cache cancellation continuation expired foreign has idempotency invalid is max missing
		next no page partition primary progress project public require skip sort unexpected use with without`)
	// openSuffixes end the names that tell about a secret and do not hold it: TOKEN_URL.
	openSuffixes = wordsOf(`audience cmd command count dir disabled domain enabled endpoint env error expired expires
		expiry failed file format found header host id invalid issuer length lifetime limit method missing mode ms name
		path policy port prefix provider region required scheme scope scopes seconds server set size store timeout ttl
		type uri url user username var version`)
)

// kindOfName reads a name by its ending. With anyPart, a variable may also
// have its telling word further in, as API_KEY_STAGING does.
func kindOfName(name string, anyPart bool) nameKind {
	for name != "" && isDigit(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	kind := kindByEnding(name)
	if kind != notSecret || !anyPart || !variableBytes.holdsAll(name) {
		return kind
	}
	for range 3 {
		cut := strings.LastIndexByte(name, '_')
		if cut < 0 || openSuffixes.has(name[cut+1:]) {
			break
		}
		name = name[:cut]
		if kind := kindByEnding(name); kind == tokenName || kind == passwordName {
			return kind
		}
	}
	return notSecret
}

func kindByEnding(name string) nameKind {
	if len(name) < 3 {
		return notSecret
	}
	for _, e := range endings[endingHash(name)] {
		at := len(name) - len(e.text)
		if at < 0 || !strings.EqualFold(name[at:], e.text) || !e.glued && !startsPart(name, at) {
			continue
		}
		qualifier := lastPart(name[:at])
		switch {
		case name == "PWD" || name == "PASS" || name == "pass": // the working folder, and a test's result
			return maybeSecret
		case e.kind > maybeSecret && e.kind < bearerScheme && openQualifiers.has(qualifier):
			return maybeSecret
		case e.text == "key" && !openQualifiers.has(qualifier) && (secretKeys.has(qualifier) || variableBytes.holdsAll(name)):
			return tokenName
		}
		return e.kind
	}
	return notSecret
}

// startsPart reports whether a word of a snake_case, kebab-case or camelCase name starts at i.
func startsPart(name string, i int) bool {
	return i == 0 || !letterBytes[name[i-1]] || isUpper(name[i]) && (isLower(name[i-1]) || isLower(byteAt(name, i+1)))
}

func lastPart(name string) string {
	name = strings.TrimRight(name, "_-. ")
	start := max(0, len(name)-1)
	for !startsPart(name, start) {
		start--
	}
	return name[start:]
}

// labelHoldsSecret reports whether a label's key says that its value is a secret.
func labelHoldsSecret(key, value string) bool {
	switch kindOfName(key, true) {
	case tokenName, passwordName, authorizationName, cookieName, bearerScheme:
		return !isPlaceholder(value) && !isStateWord(value)
	case maybeSecret:
		return looksGenerated(value)
	}
	return false
}
