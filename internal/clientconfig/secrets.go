package clientconfig

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|key|auth(?:$|[^o]|oriz)|credential|private|cookie|bearer|(?:^|[^a-z])(?:pat|pass|dsn|sig)(?:$|[^a-z])`)
	// plainName lists settings of runtimes and of HTTP, whose values a diagnosis depends on.
	plainName = regexp.MustCompile(`(?i)^(?:PATH|HOME|LANG|LC_\w+|TZ|PYTHON\w*|NODE_(?:ENV|OPTIONS|PATH)|(?:\w+_)?LOG_?LEVEL|Accept|Content-Type)$`)
)

// Shorter values are ordinary words and numbers too often to be removed from a server's output.
const (
	minSecretBytes = 5
	minValueBytes  = 8
)

type secretSet []string

func (s *secretSet) add(value string) {
	if value = strings.TrimSpace(value); len(value) >= minSecretBytes && value != "false" && !braced.MatchString(value) {
		*s = append(*s, value)
	}
}

// addParts adds what a server may print without the rest: the token of a
// header, the password and keys of a URL.
func (s *secretSet) addParts(value string) {
	if scheme, token, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		s.add(token)
	}
	address, err := url.Parse(value)
	if err != nil || address.Host == "" {
		return
	}
	password, _ := address.User.Password()
	s.add(password)
	for name, values := range address.Query() {
		if secretName.MatchString(name) {
			s.add(values[0])
		}
	}
}

// addArguments adds the values of options such as --token.
func (s *secretSet) addArguments(args []string, isPath func(string) bool) {
	for i, arg := range args {
		s.addParts(arg)
		if cut := strings.IndexAny(arg, "=:"); cut > 0 && !strings.ContainsAny(arg[:cut], `/\ `) && secretName.MatchString(arg[:cut]) {
			s.add(arg[cut+1:])
			s.addParts(strings.TrimSpace(arg[cut+1:]))
		} else if i > 0 && secretName.MatchString(flagName(args[i-1])) && !isPath(arg) && !strings.HasPrefix(arg, "-") {
			s.add(arg)
		}
	}
}

func (r *entryReader) collectSecrets() {
	var secrets secretSet
	target := r.entry.target
	for _, value := range r.expanded {
		secrets.add(value)
	}
	addNamed := func(name, value string) {
		isPath := r.isAbs(value) && exists(ancestors(value)[max(0, len(ancestors(value))-2)]) || hasTilde(value)
		if !isPath && (secretName.MatchString(name) || len(value) >= minValueBytes && !plainName.MatchString(name)) {
			secrets.add(value)
			secrets.addParts(value)
		}
	}
	for _, variable := range r.entry.variables {
		if variable.Kind == "env" {
			addNamed(variable.Name, r.child.get(variable.Name))
		} else {
			addNamed(variable.Name, target.Headers[variable.Name])
		}
	}
	// What the client refuses or overlooks is never launched, and still shows in the diff of its repair.
	for _, member := range r.body.Members() {
		switch of := roleOf(member.Key); {
		case of == roleEnv || of == roleHeaders:
			for _, value := range member.Members() {
				addNamed(value.Key, value.Text)
			}
		case of == roleURL:
			secrets.addParts(member.Text)
		case of == roleCommand || of == roleArgs:
			secrets.addArguments(append(splitWords(member.Text), member.Strings()...), r.isAbs)
		case squash(member.Key) == "bearertoken":
			secrets.add(member.Text)
		}
	}
	// A server that prints its environment shows what it inherited, too.
	for name, value := range r.child.values {
		if secretName.MatchString(name) && len(value) >= minValueBytes && !r.isAbs(value) {
			secrets.add(value)
		}
	}
	secrets.addParts(target.URL)
	secrets.addArguments(target.Args, r.isAbs)
	// The longest go first, so that no part of one is left by the removal of another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	r.entry.Secrets = slices.Compact(secrets)
}
