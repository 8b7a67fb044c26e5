package clientconfig

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() {
	register(&client{
		id: "gemini-cli", title: "Gemini CLI",
		places: func(l *loader) []place {
			return []place{{path: geminiSystem(l.env), scope: ScopeManaged, variant: "system"}, userFile(geminiFile(l.env, "settings.json"))}
		},
		projectPlaces: []place{{path: ".gemini/settings.json"}},
		tolerates:     document.Comment,
		serversKey:    "mcpServers",
		dialect: dialect{
			typeKey: "type", types: []typeName{{"stdio", probe.Stdio}, {"http", probe.HTTP}, {"sse", probe.SSE}},
			envKey: "env", dirKey: "cwd", urlKeys: []string{"url", "httpUrl"}, headersKey: "headers", bareURL: probe.HTTP, fallsBack: true,
			timeoutKey: "timeout", timeoutUnit: time.Millisecond, timeout: 10 * time.Minute,
		},
		variables: variables{pattern: regexp.MustCompile(`\$\{[^{}]+\}|\$\w+`), resolve: shellStyle, format: "${%s}"},
		environment: func(r *entryReader) environment {
			return r.vars.filter(func(name string) bool { return !geminiWithholds.MatchString(name) })
		},
		startsIn: func(r *entryReader) string { return r.env.WorkDir },
		reshape:  reshapeGeminiEntry,
		finish:   finishGeminiEntry,
	})
}

var (
	geminiWithholds = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT`)
	percentVariable = regexp.MustCompile(`%\w+%`)
)

func geminiFile(e Env, name string) string {
	return filepath.Join(cmp.Or(e.Getenv("GEMINI_CLI_HOME"), e.Home), ".gemini", name)
}

func geminiSystem(e Env) string {
	return filepath.Join(e.system("/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`), "settings.json")
}

func reshapeGeminiEntry(r *entryReader) {
	body := r.entry.layout.body
	// A URL wins over a command, and only a bare "url" falls back to SSE.
	r.dialect.urlWins = true
	r.dialect.fallsBack = r.get("type") == nil && r.get("httpUrl") == nil
	r.dialect.finishEnv = func(x expansion) string {
		if !r.env.windows() {
			return x.blanked
		}
		return percentVariable.ReplaceAllStringFunc(x.blanked, func(reference string) string { return r.vars.get(strings.Trim(reference, "%")) })
	}
	if old := r.get("httpUrl"); old != nil {
		r.dialect.types = []typeName{{"http", probe.HTTP}, {"sse", probe.HTTP}}
		r.note(codeDeprecated, Degraded, keyOf(old), `"httpUrl" is deprecated; use "url" with "type": "http"`).
			mendedBy(func(e *document.Editor) {
				e.Delete(body, "url")
				e.Rename(body, "httpUrl", "url")
				e.Set(body, "type", "http", "url")
			})
	}
	if foreign := r.get("transport"); foreign.Is(document.String) {
		r.note(codeInvalid, Degraded, keyOf(foreign), `Gemini CLI's schema has no "transport"; its key is "type"`).
			mendedBy(func(e *document.Editor) {
				if e.Node(body.In("type")) == nil {
					e.Rename(body, "transport", "type")
				}
				e.Delete(body, "transport")
			})
	}
}

func finishGeminiEntry(r *entryReader) {
	trusted, decided := geminiTrust(r)
	if trusted {
		r.entry.NeedsApproval = false
	} else if decided && r.isStdio() {
		r.disable("Gemini CLI starts no command in a folder that is marked as untrusted")
	}
	name := r.entry.Name
	if r.settings(geminiFile(r.env, "mcp-server-enablement.json"), document.JSON).Get(strings.ToLower(name), "enabled").Equals(false) {
		r.disable("switched off with 'gemini mcp disable'")
	}
	for _, path := range []string{geminiSystem(r.env), geminiFile(r.env, "settings.json"), filepath.Join(r.env.WorkDir, ".gemini", "settings.json")} {
		rules := r.settings(path, document.JSON).Get("mcp")
		switch barred := lists(rules, "excluded", name) || len(rules.Get("allowed").Elements()) > 0 && !lists(rules, "allowed", name); {
		case barred && path == geminiSystem(r.env):
			r.note(codePolicy, Fatal, r.key, "mcp.allowed or mcp.excluded in %s forbids this server", path)
		case barred:
			r.disable("left out by mcp.allowed or mcp.excluded in %s", path)
		}
	}
}

// geminiTrust applies the user's rule for the nearest folder.
func geminiTrust(r *entryReader) (trusted, decided bool) {
	longest := -1
	for _, rule := range r.settings(geminiFile(r.env, "trustedFolders.json"), document.JSON).Members() {
		folder := rule.Key
		if rule.Str() == "TRUST_PARENT" {
			folder = filepath.Dir(folder)
		}
		if filepath.IsAbs(folder) && len(rule.Key) > longest && within(cmp.Or(r.entry.Project, r.env.WorkDir), folder) {
			longest, trusted = len(rule.Key), strings.HasPrefix(rule.Str(), "TRUST_")
		}
	}
	return trusted, longest >= 0
}
