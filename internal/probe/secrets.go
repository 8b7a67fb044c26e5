package probe

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|private|cookie|bearer|authorization|key$|(^|[^a-z])(keys?|auth|pass|creds|pat|dsn|sig)($|[^a-z])|[_-]pwd$`)
	// placeName is a name that says where or how a secret is kept, and holds none.
	placeName = regexp.MustCompile(`(?i)[_-](file|path|dir|sock|url|uri|mode|type|method|enabled)$`)
)

// SecretsIn picks the values that look like secrets out of an environment and
// a command's arguments, for Target.Secrets.
func SecretsIn(env, args []string) []string {
	var secrets []string
	consider := func(name, value string) {
		if address, err := url.Parse(value); err == nil && address.Host != "" {
			if password, ok := address.User.Password(); ok {
				secrets = append(secrets, password)
			}
		}
		// A path such as GOOGLE_APPLICATION_CREDENTIALS is often the very cause of a failure.
		isPath := filepath.IsAbs(value) && filepath.Ext(value) != ""
		if secretName.MatchString(name) && !placeName.MatchString(name) && !isPath {
			secrets = append(secrets, value)
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		consider(name, value)
	}
	flag := ""
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			flag = ""
		}
		consider(flag, arg)
		// As in --token=…, -e API_KEY=… and --header "Authorization: …".
		for rest := arg; strings.ContainsAny(rest, "=:"); {
			at := strings.IndexAny(rest, "=:")
			consider(rest[:at], strings.TrimSpace(rest[at+1:]))
			rest = rest[at+1:]
		}
		if flag = ""; strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			flag = arg
		}
	}
	return secrets
}
