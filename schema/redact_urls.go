package schema

import "strings"

// urlEnds cannot stand in a URL, not even in a password that nobody escaped.
var urlEnds = setOf(" \t\r\n\"`\x1b")

// secretPaths start the URLs whose path is itself the credential.
var secretPaths = []string{
	"api.telegram.org/bot", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/", "hooks.slack.com/services/",
	"hooks.slack.com/triggers/", "hooks.slack.com/workflows/", "hooks.zapier.com/hooks/", "mcp.zapier.com/api/mcp/s/",
}

var pathBytes = setOf(letters + digits + "_-/:=%")

// url masks the credentials of a URL whose authority starts at i. Those in its
// query are found by their names.
func (r *redactor) url(i int) {
	const longestUserInfo = 4096
	rest := r.text[i:min(len(r.text), i+longestUserInfo)]
	for n := range len(rest) { // stopping at the next URL keeps the time linear
		if urlEnds[rest[n]] || rest[n] == ':' && strings.HasPrefix(rest[n:], "://") {
			rest = rest[:n]
			break
		}
	}
	for _, path := range secretPaths {
		if strings.HasPrefix(rest, path) {
			r.hide(i+len(path), pathBytes.skip(r.text, i+len(path)))
			return
		}
	}
	info := userInfo(rest)
	user, password, hasPassword := strings.Cut(info, ":")
	switch {
	case isPlaceholder(info) || hasPassword && password != "" && isPlaceholder(password):
	case looksGenerated(user):
		r.hide(i, i+len(info))
	case hasPassword:
		r.hide(i+len(user)+1, i+len(info))
	}
}

// userInfo returns what stands before the @ of an authority. A password may hold / # ? and @ unescaped.
func userInfo(url string) string {
	at := strings.IndexByte(url, '@')
	if at < 0 {
		return ""
	}
	if path := strings.IndexAny(url[:at], `/?#\`); path >= 0 {
		host, port, hasColon := strings.Cut(url[:path], ":")
		if !hasColon || len(host) == 1 || strings.HasPrefix(host, "[") || port != "" && (digitBytes.holdsAll(port) || isPlaceholder(port)) {
			return "" // the @ is in the path, as in /@scope/package
		}
	}
	for {
		host, _, more := strings.Cut(url[at+1:], "@")
		// A later @ ends the password too, unless a host and its path come first.
		if path := strings.IndexAny(host, "/?,'"); !more || path >= 0 && (strings.ContainsAny(host[:path], ".:") || strings.HasSuffix(host, "/")) {
			return url[:at]
		}
		at += len(host) + 1
	}
}

// passwordBefore masks the password of user:password@tcp(host), whose @ is at i.
func (r *redactor) passwordBefore(i int) {
	start := i
	for start > max(r.done, i-windowSize) && !urlEnds[r.text[start-1]] {
		start--
	}
	if colon := strings.IndexByte(r.text[start:i], ':'); colon >= 0 && !isPlaceholder(r.text[start+colon+1:i]) {
		r.hide(start+colon+1, i)
	}
}

// shortPasswordFlag masks the value of the -p at i, in the commands where that is a password and no port.
func (r *redactor) shortPasswordFlag(i int) bool {
	before := r.text[max(0, i-windowSize):i]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	at := i + len("-p")
	if byteAt(r.text, at) == ' ' {
		if at++; !strings.Contains(before, " login ") && !strings.Contains(before, "sshpass ") {
			return false
		}
	} else if !strings.Contains(before, "mysql ") && !strings.Contains(before, "mysqldump ") {
		return false
	}
	v := valueAt(r.text, at)
	if text := v.in(r.text); isPlaceholder(text) || digitBytes.holdsAll(text) {
		return false
	}
	r.hideValue(v)
	return true
}

// userAndPassword masks the password of curl's -u user:password, and not the group of docker's -u 1000:1000.
func (r *redactor) userAndPassword(i int) {
	v := valueAt(r.text, i)
	user, password, _ := strings.Cut(v.in(r.text), ":")
	if !isPlaceholder(password) && password != user && !digitBytes.holdsAll(password) && password[0] != '/' && password[0] != '\\' {
		v.from += len(user) + 1
		r.hideValue(v)
	}
}
