package clientconfig

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/textfile"
)

// prepareLaunch works out what the client would start or reach, and checks each value on the way.
func (r *entryReader) prepareLaunch() {
	r.entry.target = probe.Target{Transport: r.entry.Transport, NoShims: r.client.noShims && r.env.windows()}
	r.child = r.vars.filter(func(string) bool { return true })
	switch r.entry.Transport {
	case probe.Stdio:
		if r.client.environment != nil {
			r.child = r.client.environment(r)
		}
		r.prepareDir()
		r.prepareEnv()
		r.prepareCommand()
	case probe.HTTP, probe.SSE:
		r.entry.target.SSEFallback = r.dialect.fallsBack && r.entry.Transport == probe.HTTP
		r.prepareURL()
		r.prepareHeaders()
	}
}

func (r *entryReader) prepareDir() {
	dir := cmp.Or(r.entry.Project, r.env.WorkDir)
	if r.client.startsIn != nil {
		dir = r.client.startsIn(r)
	}
	r.entry.target.Dir = dir
	n := r.get(r.dialect.dirKey)
	if n.Str() == "" {
		return
	}
	named, sound := r.value(n, field{name: fmt.Sprintf("%q", n.Key), vital: true, path: true})
	if !r.isAbs(named) {
		named = filepath.Join(dir, named)
	}
	r.entry.target.Dir = named
	if info, err := os.Stat(named); sound && (err != nil || !info.IsDir()) {
		r.note(codeCwd, Fatal, n, "the working directory %s does not exist", cmp.Or(r.showable(named), "that it names"))
	}
}

// showable is text, unless a secret was expanded into it.
func (r *entryReader) showable(text string) string {
	for _, secret := range r.expanded {
		if secret != "" && strings.Contains(text, secret) {
			return ""
		}
	}
	return text
}

func (r *entryReader) isAbs(path string) bool {
	return filepath.IsAbs(path) || r.env.windows() && (len(path) > 2 && path[1] == ':' || strings.HasPrefix(path, `\\`))
}

func (r *entryReader) prepareEnv() {
	if n := r.readString(r.dialect.envFileKey); n.Str() != "" {
		r.readEnvFile(n)
	}
	for _, member := range r.get(r.dialect.envKey).Members() {
		if !isScalar(member) {
			r.child.unset(member.Key)
			continue
		}
		value, sound := r.value(member, field{name: "the env value " + member.Key, key: member.Key})
		r.child.set(member.Key, value)
		r.entry.variables = append(r.entry.variables, Variable{Kind: "env", Name: member.Key, Set: sound && value != ""})
	}
}

func (r *entryReader) readEnvFile(n *document.Node) {
	r.entry.indirect[n.Key] = n.Text
	path, sound := r.value(n, field{name: fmt.Sprintf("%q", n.Key), vital: true, path: true})
	if !r.isAbs(path) {
		path = filepath.Join(cmp.Or(r.entry.Project, r.entry.target.Dir), path)
	}
	content, err := readFile(path)
	if err != nil {
		if sound {
			r.note(codeSecret, Fatal, n, "%s does not start the server, since its %s %s cannot be read", r.client.title, n.Key, r.showable(path))
		}
		return
	}
	text, _ := textfile.Decode(content)
	for line := range strings.Lines(string(text)) {
		// Editors skip a line that they cannot read, and expand nothing in the others.
		values, _ := godotenv.Unmarshal(strings.ReplaceAll(line, "$", "\x00"))
		for name, value := range values {
			if value = strings.ReplaceAll(value, "\x00", "$"); name != "" {
				r.child.set(name, value)
				r.entry.variables = append(r.entry.variables, Variable{Kind: "env", Name: name, Set: value != ""})
			}
		}
	}
}

func (r *entryReader) prepareCommand() {
	target := &r.entry.target
	command, sound := r.value(r.words[0], field{name: "the command", vital: true, path: true})
	target.Command = command
	for i, word := range r.words[1:] {
		about := field{name: fmt.Sprintf("argument %d", i+1), path: true, flag: r.words[i].Text, forShell: isShell(command)}
		arg, _ := r.value(word, about)
		target.Args = append(target.Args, arg)
	}
	if r.entry.Wrapped == nil {
		r.entry.asWritten = nil
	} else {
		wrapper := r.entry.asWritten[:len(r.entry.asWritten)-len(r.words)]
		r.entry.asWritten = append(append(wrapper, target.Command), target.Args...)
		r.checkWrapper(wrapper[0])
	}
	if sound {
		r.checkCommand()
		r.checkArguments()
		r.noteSuspects()
	}
}

var bareLoopback = regexp.MustCompile(`^(?:localhost|127\.0\.0\.1|\[::1\]):\d+(?:$|/)`)

func (r *entryReader) prepareURL() {
	if r.url.Text == "" {
		r.disable("not configured: its URL is empty")
		return
	}
	address, sound := r.value(r.url, field{name: "the URL", url: true})
	address = strings.TrimSpace(address)
	r.entry.target.URL = address
	parsed, err := url.Parse(address)
	switch {
	case err == nil && (parsed.Scheme == "unix" || parsed.Scheme == "pipe"):
		r.cannotKnow("mcpx does not reach servers through %s:// addresses", parsed.Scheme)
	case err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != "":
	case sound:
		finding := r.refuse(r.url, "%q is not a valid http:// or https:// address", r.url.Key)
		if bareLoopback.MatchString(r.url.Text) { // elsewhere, the scheme would be a guess
			finding.mendedBy(r.replace(r.url, "http://"+r.url.Text))
		}
	case len(r.entry.NotChecked) == 0:
		r.entry.Findings[len(r.entry.Findings)-1].Level = Fatal // the finding that made it unsound
	}
}

func (r *entryReader) prepareHeaders() {
	for _, member := range r.get(r.dialect.headersKey).Members() {
		if isScalar(member) {
			value, sound := r.value(member, field{name: "the header " + member.Key, key: member.Key, header: true})
			r.setHeader(member.Key, value, sound)
		}
	}
}

func (r *entryReader) setHeader(name, value string, sound bool) {
	if r.entry.target.Headers == nil {
		r.entry.target.Headers = map[string]string{}
	}
	// Clients' HTTP libraries trim a header; Go's would refuse it.
	r.entry.target.Headers[name] = strings.TrimSpace(value)
	r.entry.variables = append(r.entry.variables, Variable{Kind: "header", Name: name, Set: sound && value != ""})
}
