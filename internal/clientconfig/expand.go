package clientconfig

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// variables is a client's syntax for variables.
type variables struct {
	// pattern matches one reference; nil if the client expands nothing.
	pattern *regexp.Regexp
	// resolve gets the reference without its delimiters.
	resolve func(s *source, inner string) resolution
	// blanks is true if an unset variable becomes empty; otherwise its text stays.
	blanks bool
	// format spells a reference to an environment variable, and home one to the home folder.
	format, home string
	// tilde is true if a leading ~ is expanded in the command, its arguments and cwd.
	tilde bool
}

func (v variables) spelling(name string) string {
	if v.format == "" {
		return ""
	}
	return fmt.Sprintf(v.format, name)
}

// resolution is what became of a reference. The zero value means that it is none of this client's.
type resolution struct {
	value string
	found bool
	// name is the environment variable, if it refers to one.
	name string
	// missing says what is not there, where that is no variable.
	missing string
	// unknown says why only the client can know the value.
	unknown string
	secret  bool
}

func known(value string) resolution { return resolution{value: value, found: true} }

func (s *source) fromEnvironment(name string) resolution {
	value, found := s.vars.lookup(name)
	return resolution{value: value, found: found, name: name, secret: secretName.MatchString(name)}
}

func (s *source) fromFile(path string) resolution {
	if path = s.expandTilde(path); !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.path), path)
	}
	content, err := readFile(path)
	if err != nil {
		return resolution{missing: "the file " + path + " cannot be read"}
	}
	return resolution{value: strings.TrimSpace(string(content)), found: true, secret: true}
}

var (
	braced         = regexp.MustCompile(`\$\{[^{}]+\}`)
	editorVariable = regexp.MustCompile(`^(?:workspace(?:Folder|Root|FolderBasename)|userHome)$`)
	variableName   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// shellStyle resolves NAME and NAME:-default.
func shellStyle(s *source, inner string) resolution {
	name, fallback, hasFallback := strings.Cut(inner, ":-")
	if !variableName.MatchString(name) {
		return resolution{}
	}
	if resolved := s.fromEnvironment(name); resolved.found || !hasFallback {
		return resolved
	}
	return known(fallback)
}

// prefixed resolves env:NAME.
func prefixed(s *source, inner string) resolution {
	if name, ok := strings.CutPrefix(inner, "env:"); ok {
		return s.fromEnvironment(name)
	}
	return resolution{}
}

// prefixedOrFile also resolves file:PATH.
func prefixedOrFile(s *source, inner string) resolution {
	if path, ok := strings.CutPrefix(inner, "file:"); ok {
		return s.fromFile(path)
	}
	return prefixed(s, inner)
}

// editorStyle resolves the variables of VS Code and its forks.
func editorStyle(s *source, inner string) resolution {
	separator := "/"
	if s.env.windows() {
		separator = `\`
	}
	switch inner {
	case "userHome":
		return known(s.env.Home)
	case "pathSeparator", "/":
		return known(separator)
	case "workspaceFolder", "workspaceRoot", "workspaceFolderBasename":
		if s.project == "" {
			return resolution{unknown: "${" + inner + "} depends on the folder that is open in the editor"}
		} else if inner == "workspaceFolderBasename" {
			return known(filepath.Base(s.project))
		}
		return known(s.project)
	}
	return prefixed(s, inner)
}

// expansion is a value with its variables replaced.
type expansion struct {
	text string
	// blanked is text with every unset variable made empty.
	blanked string
	// literal is what was written outside the client's references.
	literal string
	unset   []resolution
	unknown []string
	secrets []string
}

func (s *source) expand(text string) expansion {
	syntax := s.client.variables
	if syntax.pattern == nil {
		return expansion{text: text, blanked: text, literal: text}
	}
	var x expansion
	done := 0
	for _, at := range syntax.pattern.FindAllStringIndex(text, -1) {
		reference := text[at[0]:at[1]]
		resolved := syntax.resolve(s, strings.Trim(reference, "${}"))
		if resolved == (resolution{}) {
			continue
		}
		kept := resolved.value
		switch {
		case resolved.unknown != "":
			x.unknown, kept = append(x.unknown, resolved.unknown), reference
		case resolved.found && resolved.secret:
			x.secrets = append(x.secrets, resolved.value)
		case !resolved.found:
			if !strings.Contains(reference, "{") && resolved.name != strings.ToUpper(resolved.name) {
				// This may be the end of a password that holds a dollar sign.
				resolved.missing = "a $ in it is taken for a variable, which is not set"
			}
			if editorVariable.MatchString(resolved.name) {
				resolved.missing = reference + " is an editor's variable, which " + s.client.title + " does not know"
			}
			resolved.missing = cmp.Or(resolved.missing, "the variable "+resolved.name+" is not set")
			if x.unset = append(x.unset, resolved); !syntax.blanks {
				kept = reference
			}
		}
		before := text[done:at[0]]
		x.text, x.blanked, x.literal, done = x.text+before+kept, x.blanked+before+resolved.value, x.literal+before+"\x00", at[1]
	}
	x.text, x.blanked, x.literal = x.text+text[done:], x.blanked+text[done:], x.literal+text[done:]
	return x
}

func hasTilde(path string) bool {
	return path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`)
}

func (s *source) expandTilde(path string) string {
	if hasTilde(path) {
		return s.env.Home + path[1:]
	}
	return path
}
