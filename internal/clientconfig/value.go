package clientconfig

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/schema"
)

// field says what a value is for, which decides what a mistake in it means.
type field struct {
	// name is for messages.
	name string
	// key is the name of an env value or header, and flag the word before an argument.
	key, flag string
	// vital is true if nothing starts when the value is wrong.
	vital, path, url, header bool
	// forShell is true for an argument that a shell will expand.
	forShell bool
}

var (
	// anyReference matches a variable in the syntax of any client or shell.
	anyReference = regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_][\w.:-]*)\}|\{env:(\w+)\}|(?:^|Bearer |=)\$([A-Z][A-Z0-9]*_\w+|HOME|PATH|USER|PWD|TOKEN)(?:$|[/:])|(?:^|Bearer |=)%([A-Z][A-Z_]{2,}\w*)%`)

	secretPlaceholder = regexp.MustCompile(`(?i)^(?:bearer |token |[a-z]{2,6}[-_])?(?:<[a-z][\w .-]*>|\{\{ ?[a-z][\w.-]* ?\}\}|\[your[\w -]*\]|(?:your|insert|enter|paste|replace)[-_ ][\w -]*(?:key|token|secret|password|here|id|me|this|pat)|[a-z_ -]*(?:key|token|secret)[-_ ](?:goes[-_ ])?here|change[-_]?me|replaceme|placeholder|x{4,}|\.\.\.|…)$`)
	pathPlaceholder   = regexp.MustCompile(`(?i)(?:^|[=/\\])path[/\\]to[/\\]|[/\\](?:users|home)[/\\](?:your[-_]?)?(?:username|user[-_]name|name)(?:[/\\]|$)|(?:^|[=/\\])<[a-z/~][\w ./\\:~-]*>(?:$|[/\\.&])|^(?:\.\.\.|…)$`)
	urlPlaceholder    = regexp.MustCompile(`(?i)<[a-z][\w .-]*>|[/=]your[-_][a-z_-]*(?:key|token|id|domain|server|host|instance)(?:[-_]here)?(?:$|[/.&])`)
)

// value expands a value as the client would, and notes what is wrong with it.
// It is sound if it has become what its author meant.
func (r *entryReader) value(n *document.Node, about field) (text string, sound bool) {
	x := r.expand(n.Text)
	r.expanded = append(r.expanded, x.secrets...)
	if about.path && r.client.variables.tilde {
		x.text = r.expandTilde(x.text)
	}
	if about.key != "" && !about.header && r.dialect.finishEnv != nil {
		finished := r.dialect.finishEnv(x)
		if finished != x.blanked {
			x.literal = ""
		}
		x.text = finished
	}
	for _, reason := range x.unknown {
		r.cannotKnow("%s", reason)
	}
	switch {
	case len(x.unknown) > 0:
		return x.text, false
	case about.forShell:
		return x.text, true
	}
	return x.text, !r.hasUnset(n, about, x) && !r.hasForeignReference(n, about, x) && !r.hasPlaceholder(n, about, x.text) && r.isUsable(n, about, x.text)
}

// mistake notes that a value is not what was meant. Whether a secret or a path
// is lost follows from the field and from the name of the variable.
func (r *entryReader) mistake(n *document.Node, about field, variable, format string, args ...any) *Finding {
	level := Degraded
	if about.vital {
		level = Fatal
	}
	isSecret := about.header || secretName.MatchString(variable+" "+about.key+" "+flagName(about.flag))
	if !about.vital && (isSecret || about.key != "" && !strings.ContainsAny(n.Text, `/\`)) {
		return r.note(codeSecret, level, n, format, args...).explaining(vagueFailures, credentialFailures)
	}
	finding := r.note(codeUnexpanded, level, n, format, args...).explaining(vagueFailures, pathFailures)
	if about.url {
		finding.explaining(addressFailures, credentialFailures)
	}
	return finding
}

func flagName(word string) string {
	if strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
		return word
	}
	return ""
}

// expandsItself reports whether an argument names one of the entry's own
// variables, which a program such as mcp-remote then expands.
func (r *entryReader) expandsItself(about field, name string) bool {
	_, given := r.entry.Env[name]
	return given && about.flag != ""
}

func (r *entryReader) hasUnset(n *document.Node, about field, x expansion) bool {
	found := false
	for _, unset := range x.unset {
		if r.expandsItself(about, unset.name) && !r.client.variables.blanks {
			continue
		}
		found = true
		r.mistake(n, about, cmp.Or(unset.name, "secret"), "%s is incomplete: %s", about.name, unset.missing)
	}
	return found
}

func (r *entryReader) hasForeignReference(n *document.Node, about field, x expansion) bool {
	match := anyReference.FindStringSubmatch(x.literal)
	if match == nil {
		return false
	}
	name := cmp.Or(match[1:]...)
	if r.expandsItself(about, name) {
		return false
	}
	advice := "write the value itself"
	if name == "userHome" {
		advice = "write the folder itself"
	} else if own := r.client.variables.spelling(name); own != "" && variableName.MatchString(name) && name == strings.ToUpper(name) {
		advice = "it expands " + own
	}
	r.mistake(n, about, name, "%s holds the variable %s in a form that %s does not expand; %s", about.name, name, r.client.title, advice)
	return true
}

func (r *entryReader) hasPlaceholder(n *document.Node, about field, text string) bool {
	name, assigned, _ := strings.Cut(text, "=")
	switch {
	case about.url && urlPlaceholder.MatchString(text), !about.url && !about.header && pathPlaceholder.MatchString(text) && !exists(text):
		name = urlPlaceholder.FindString(text)
	case secretPlaceholder.MatchString(text) && !strings.HasSuffix(strings.ToLower(text), "me"), secretPlaceholder.MatchString(text) && about.key != "":
		name = text
	case about.path && secretPlaceholder.MatchString(assigned):
	default:
		return false
	}
	r.mistake(n, about, name, "%s still holds an example's placeholder; put in the real value", about.name)
	return true
}

var tildeValue = regexp.MustCompile(`^(?:--?[\w-]+=)?~(?:$|[/\\])`)

// isUsable notes the slips that come of pasting, or of expecting a shell.
func (r *entryReader) isUsable(n *document.Node, about field, text string) bool {
	secret := about.key != "" && secretName.MatchString(about.key)
	switch {
	case tildeValue.MatchString(text) && about.vital:
		r.mistake(n, about, "", "%s starts with ~, which %s does not expand", about.name, r.client.title)
		return false
	case strings.HasSuffix(about.key, "PATH") && !about.header && slices.ContainsFunc(filepath.SplitList(text), hasTilde):
		notFound := schema.Code("MCPX_RUNTIME_MODULE_MISSING")
		if about.key == "PATH" {
			notFound = schema.STDIOSpawnENOENT
		}
		r.note(codeUnexpanded, Info, n, "%s has a path that starts with ~, which %s passes on unexpanded", about.name, r.client.title).
			explaining(pathFailures, []schema.Code{notFound})
	case tildeValue.MatchString(text) && !about.header && !about.url:
		// Some servers expand ~ themselves, so it only counts once the server fails.
		causes := pathFailures
		if about.path {
			causes = append([]schema.Code{"MCPX_STDIO_EXIT_NONZERO"}, causes...)
		}
		r.note(codeUnexpanded, Info, n, "%s starts with ~, which %s passes on unexpanded", about.name, r.client.title).explaining(causes)
	case secret && strings.TrimSpace(strings.TrimPrefix(text, "Bearer")) == "":
		r.note(codeSecret, Info, n, "%s is empty", about.name).explaining(credentialFailures, wordlessFailures)
	case secret && !about.header && strings.TrimSpace(text) != text && !strings.Contains(strings.TrimSpace(text), "\n"):
		r.note(codeInvalid, Info, n, "%s starts or ends with white space", about.name).explaining(credentialFailures).
			mendedBy(r.replace(n, strings.TrimSpace(n.Text)))
	case about.flag != "" && strings.TrimSpace(text) != text && isFile(r.inDir(strings.TrimSpace(text))) && !exists(r.inDir(text)):
		r.note(codeInvalid, Info, n, "%s starts or ends with white space", about.name).explaining(vagueFailures, pathFailures).
			mendedBy(r.replace(n, strings.TrimSpace(n.Text)))
	case about.path && len(text) > 2 && (text[0] == '"' || text[0] == '\'') && strings.IndexByte(text[1:], text[0]) == len(text)-2 && strings.ContainsAny(text, `/\`):
		level := Info
		if about.vital {
			level = Fatal
		}
		r.note(codeInvalid, level, n, "%s has quote marks in it, which no shell removes", about.name).explaining(vagueFailures, pathFailures).
			mendedBy(r.replace(n, strings.Trim(n.Text, text[:1])))
		return !about.vital
	}
	return true
}

// replace is a mend that swaps one string of the document that was read.
func (r *entryReader) replace(n *document.Node, text string) func(*document.Editor) {
	return func(e *document.Editor) {
		e.Replace(func(root *document.Node) (found *document.Node) {
			root.Walk(func(candidate *document.Node) {
				if candidate.Span == n.Span && candidate.Is(document.String) {
					found = candidate
				}
			})
			return found
		}, text)
	}
}
