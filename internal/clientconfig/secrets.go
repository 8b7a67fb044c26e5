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

func (r *entryReader) collectSecrets() {
	var secrets secretSet
	target := r.entry.target
	for _, value := range r.expanded {
		secrets.add(value)
	}
	for _, variable := range r.entry.variables {
		value := target.Headers[variable.Name]
		if variable.Kind == "env" {
			value = r.child.get(variable.Name)
		}
		isPath := r.isAbs(value) && exists(ancestors(value)[max(0, len(ancestors(value))-2)]) || hasTilde(value)
		if !isPath && (secretName.MatchString(variable.Name) || len(value) >= minValueBytes && !plainName.MatchString(variable.Name)) {
			secrets.add(value)
			secrets.addParts(value)
		}
	}
	// A server that prints its environment shows what it inherited, too.
	for name, value := range r.child.values {
		if secretName.MatchString(name) && len(value) >= minValueBytes && !r.isAbs(value) {
			secrets.add(value)
		}
	}
	secrets.addParts(target.URL)
	for i, arg := range target.Args {
		secrets.addParts(arg)
		if cut := strings.IndexAny(arg, "=:"); cut > 0 && !strings.ContainsAny(arg[:cut], `/\ `) && secretName.MatchString(arg[:cut]) {
			secrets.add(arg[cut+1:])
			secrets.addParts(strings.TrimSpace(arg[cut+1:]))
		} else if i > 0 && secretName.MatchString(flagName(target.Args[i-1])) && !r.isAbs(arg) && !strings.HasPrefix(arg, "-") {
			secrets.add(arg)
		}
	}
	// The longest go first, so that no part of one is left by the removal of another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	r.entry.Secrets = slices.Compact(secrets)
}
