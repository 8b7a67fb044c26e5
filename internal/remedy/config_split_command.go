package remedy

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/probe"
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
	if c.Probe.Hints.Path != "" || !strings.ContainsAny(c.Entry.Command, " \t") {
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
	// The program's own path may have spaces that nobody quoted.
	launch, length := c.Entry.Launch(), 1
	for n := 2; n <= len(words); n++ {
		if _, err := probe.LookPath(c.Entry.Expand(strings.Join(words[:n], " ")), launch.Env, launch.Dir); err == nil {
			length = n
		}
	}
	changes = append(changes, clientconfig.SetCommand(strings.Join(words[:length], " "), slices.Concat(words[length:], c.Entry.Args)))
	return c.Edit("split the command line into the program and its arguments", changes...)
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
