package clientconfig

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() {
	register(&client{
		id: "codex", title: "Codex",
		places:        func(l *loader) []place { return []place{userFile(codexConfig(l.env))} },
		projectPlaces: []place{{path: ".codex/config.toml"}},
		format:        document.TOML,
		tolerates:     document.ByteOrderMark,
		serversKey:    "mcp_servers",
		allOrNothing:  true,
		dialect: dialect{
			envKey: "env", dirKey: "cwd", urlKeys: []string{"url"}, headersKey: "http_headers", bareURL: probe.HTTP, offKey: "enabled",
			timeoutKey: "startup_timeout_sec", timeoutUnit: time.Second, timeout: 30 * time.Second,
		},
		environment: codexEnvironment,
		startsIn:    func(r *entryReader) string { return r.env.WorkDir },
		reshape: func(r *entryReader) {
			if r.get("startup_timeout_sec") == nil && r.get("startup_timeout_ms") != nil {
				r.dialect.timeoutKey, r.dialect.timeoutUnit = "startup_timeout_ms", time.Millisecond
				r.entry.layout.timeoutKey, r.entry.layout.timeoutUnit = r.dialect.timeoutKey, r.dialect.timeoutUnit
			}
		},
		finish: finishCodexEntry,
	})
}

func codexConfig(e Env) string { return filepath.Join(e.Folder("CODEX_HOME", ".codex"), "config.toml") }

func codexEnvironment(r *entryReader) environment {
	child := r.vars.only("HOME LOGNAME PATH SHELL USER LANG LC_ALL TERM TMPDIR TZ __CF_USER_TEXT_ENCODING")
	if r.env.windows() {
		child = r.vars.only("PATH PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE USERNAME USERDOMAIN USERPROFILE APPDATA LOCALAPPDATA TEMP TMP")
	}
	var names []string
	for _, passed := range r.get("env_vars").Elements() {
		name := cmp.Or(passed.Get("name").Str(), passed.Str())
		value, set := r.vars.lookup(name)
		if names = append(names, name); set {
			child.set(name, value)
		} else if variableName.MatchString(name) {
			r.note(codeSecret, Info, passed, "the variable %s, which env_vars passes on, is not set", name).explaining(vagueFailures, credentialFailures)
		}
		r.entry.variables = append(r.entry.variables, Variable{Kind: "env", Name: name, Set: value != ""})
	}
	r.entry.indirect["env_vars"] = names
	return child
}

func finishCodexEntry(r *entryReader) {
	misfits, kind := []string{"args", "env", "env_vars", "cwd"}, "url"
	if r.isStdio() {
		misfits, kind = []string{"url", "bearer_token_env_var", "http_headers", "env_http_headers"}, "command"
	}
	for _, key := range misfits {
		if n := r.get(key); n != nil && r.entry.Transport != "" {
			r.refuse(keyOf(n), "Codex does not accept %q in an entry with %q", key, kind)
		}
	}
	if n := r.get("bearer_token"); n != nil {
		r.refuse(keyOf(n), `Codex does not accept "bearer_token"; put the token in a variable, and name that in "bearer_token_env_var"`)
	}
	if r.entry.Transport == probe.HTTP {
		addCodexHeaders(r)
	}
	for _, folder := range []string{r.entry.Project, repositoryOf(r.entry.Project)} {
		for _, record := range r.settings(codexConfig(r.env), document.TOML).Get("projects").Members() {
			if r.entry.NeedsApproval && filepath.IsAbs(record.Key) && sameFolder(record.Key, folder) {
				r.entry.NeedsApproval = record.Get("trust_level").Str() != "trusted"
				return
			}
		}
	}
}

func addCodexHeaders(r *entryReader) {
	fromVariable := func(n *document.Node, header, prefix string, level Level) {
		r.entry.indirect["header "+header] = n.Text
		if value := r.vars.get(n.Text); value != "" {
			r.setHeader(header, prefix+value, true)
			return
		}
		r.entry.variables = append(r.entry.variables, Variable{Kind: "header", Name: header})
		variable := "the variable " + n.Text
		if !variableName.MatchString(n.Text) || n.Text != strings.ToUpper(n.Text) {
			variable = "the variable that it names" // this may be the token itself
		}
		r.note(codeSecret, level, n, "%q takes the name of a variable, and %s is not set", n.Key, variable).explaining(credentialFailures)
	}
	if n := r.readString("bearer_token_env_var"); n != nil {
		fromVariable(n, "Authorization", "Bearer ", Fatal)
	}
	for _, n := range r.get("env_http_headers").Members() {
		fromVariable(n, n.Key, "", Degraded)
	}
}
