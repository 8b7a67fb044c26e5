package remedy

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

func init() { declare(Remedy{Key: "config_split_command", Plan: splitCommand}) }

var (
	variableSetting = regexp.MustCompile(`^([A-Za-z_]\w*)=(.*)$`)
	// gluedArguments starts with an option or a package's name, and goes on after a space.
	gluedArguments = regexp.MustCompile(`^(--?[\w-]+|[\w@./-]+) +\S`)
	// takesText lists the options whose value has spaces by right.
	takesText = regexp.MustCompile(`(?i)^(-\w*c|/c|-e|-H|--eval|--header|--call|-command)$`)
	escaped   = regexp.MustCompile(`\\(.)`)
	// escapedInQuotes is the little that a backslash escapes between double quotes.
	escapedInQuotes = regexp.MustCompile("\\\\([\"\\\\$`])")
)

func splitCommand(_ context.Context, c Case) (Plan, error) {
	shellOnly := needsYou("the line holds shell syntax, which no client runs; put it in a script, and name that as the command in %s", c.File.Path)
	if !c.lacks(c.Entry.Expand(c.Entry.Command)) || !strings.ContainsAny(c.Entry.Command, " \t") {
		args, ok := c.splitArguments()
		if !ok {
			return Plan{}, shellOnly
		}
		plan, err := c.Edit("give each argument an element of its own", clientconfig.SetCommand(c.Entry.Command, args))
		plan.MustAnswer = true
		return plan, err
	}
	words, ok := c.words(c.Entry.Command)
	var changes []clientconfig.Change
	for ok && len(words) > 1 && variableSetting.MatchString(words[0]) {
		name, value, _ := strings.Cut(words[0], "=")
		changes, words = append(changes, clientconfig.SetEnv(name, value)), words[1:]
	}
	if !ok || len(words) == 0 {
		return Plan{}, shellOnly
	}
	words = c.rejoinPaths(words)
	changes = append(changes, clientconfig.SetCommand(words[0], slices.Concat(words[1:], c.Entry.Args)))
	return c.Edit("split the command line into the program and its arguments", changes...)
}

// rejoinPaths makes one word again of each path that exists, and has spaces that nobody quoted.
func (c Case) rejoinPaths(words []string) (joined []string) {
	for len(words) > 0 {
		length := 1
		for n := 2; n <= len(words); n++ {
			path := fromHome(c.Env.Home, c.Entry.Expand(strings.Join(words[:n], " ")))
			if !filepath.IsAbs(path) {
				path = filepath.Join(cmp.Or(c.Entry.Launch().Dir, c.Env.WorkDir), path)
			}
			if exists(path) || !c.lacks(path) {
				length = n
			}
		}
		joined, words = append(joined, strings.Join(words[:length], " ")), words[length:]
	}
	return joined
}

func (c Case) splitArguments() (args []string, ok bool) {
	previous := ""
	for _, arg := range c.Entry.Args {
		words := []string{arg}
		isValue := takesText.MatchString(previous) || strings.HasPrefix(previous, "--") && previous != "--yes" && !strings.HasPrefix(arg, "-")
		if gluedArguments.MatchString(arg) && !isValue && !exists(c.Entry.Expand(arg)) {
			if words, ok = c.words(arg); !ok {
				return nil, false
			}
		}
		args, previous = append(args, words...), arg
	}
	return args, true
}

// words splits a line as a shell would, but expands nothing. It refuses all
// that only a shell can do: pipes, lists, redirections and substitutions.
func (c Case) words(line string) (words []string, ok bool) {
	if c.Env.GOOS == "windows" {
		line = strings.ReplaceAll(line, `\`, `\\`)
	}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			return nil, false
		}
		text, ok := literal(line, word.Parts, escaped)
		if !ok {
			return nil, false
		}
		words = append(words, text)
	}
	return words, true
}

func literal(line string, parts []syntax.WordPart, escape *regexp.Regexp) (text string, ok bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += escape.ReplaceAllString(part.Value, "$1")
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.ParamExp: // the client's to expand
			text += line[part.Pos().Offset():part.End().Offset()]
		case *syntax.DblQuoted:
			quoted, ok := literal(line, part.Parts, escapedInQuotes)
			if !ok {
				return "", false
			}
			text += quoted
		default:
			return "", false
		}
	}
	return text, true
}
