package clientconfig

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
	"github.com/mcpx-diag/mcpx/internal/dockerrun"
)

// suspects each look for one slip in a command line. They return the index of
// the word at fault, with the command at 0, and what to say; or "".
var suspects = []func(r *entryReader, line []string) (word int, text string){
	nodeForNpx, yesAfterPackage, capitalInPackage, networkFlag, nameForValue,
	silencedStderr, unixPathOnWindows, windowsCommandElsewhere, bareInterpreter, publishedPort, withheldFromContainer,
}

func (r *entryReader) noteSuspects() {
	line := append([]string{r.entry.target.Command}, r.entry.target.Args...)
	for _, suspect := range suspects {
		if word, text := suspect(r, line); text != "" {
			r.entry.Suspects = append(r.entry.Suspects, r.finding(Finding{Level: Info}, r.words[word].Start, "%s", text))
		}
	}
}

func isYes(word string) bool { return word == "-y" || word == "--yes" }

func nodeForNpx(_ *entryReader, line []string) (int, string) {
	if cmdname.Of(line[0]) == "node" && len(line) > 2 && isYes(line[1]) {
		return 0, "these are the arguments of npx, and the command is node"
	}
	return 0, ""
}

// npxPackage is the index of the package that npx runs, or 0.
func npxPackage(line []string) int {
	for i := 1; i < len(line) && cmdname.Of(line[0]) == "npx"; i++ {
		if !strings.HasPrefix(line[i], "-") {
			return i
		} else if !isYes(line[i]) { // it may take a value
			break
		}
	}
	return 0
}

func yesAfterPackage(_ *entryReader, line []string) (int, string) {
	if at := slices.IndexFunc(line, isYes); npxPackage(line) == 1 && at > 1 {
		return at, "-y stands after the package, so it goes to the server and not to npx"
	}
	return 0, ""
}

var capitalisedPackage = regexp.MustCompile(`^(?:@[\w.-]+/)?[\w-]*[A-Z][\w-]*(?:@|$)|^@[\w.-]*[A-Z][\w.-]*/`)

func capitalInPackage(_ *entryReader, line []string) (int, string) {
	if at := npxPackage(line); at > 0 && capitalisedPackage.MatchString(line[at]) {
		return at, "the package's name has capital letters, and npm's names are in lower case"
	}
	return 0, ""
}

var networkTransport = regexp.MustCompile(`(?i)^--transport[= ](?:sse|http|streamable[-_]?http)$`)

func networkFlag(_ *entryReader, line []string) (int, string) {
	if slices.ContainsFunc(line, webAddress.MatchString) { // a bridge, whose flag is about its other side
		return 0, ""
	}
	for i, word := range line {
		if networkTransport.MatchString(word) || i+1 < len(line) && networkTransport.MatchString(word+" "+line[i+1]) {
			return i, "this makes the server listen on a port, while the client waits on its stdout; choose stdio"
		}
	}
	return 0, ""
}

func nameForValue(r *entryReader, line []string) (int, string) {
	for i := 1; i < len(line); i++ {
		takesName := line[i-1] == "-e" || strings.Contains(strings.ToLower(flagName(line[i-1])), "env")
		if _, given := r.entry.Env[line[i]]; given && !takesName {
			return i, "this argument is the name of the variable " + line[i] + ", and nothing replaces it by its value"
		}
	}
	return 0, ""
}

var stderrToNowhere = regexp.MustCompile(`(?i)2> *(?:/dev/null|nul\b|\$null)`)

func silencedStderr(_ *entryReader, line []string) (int, string) {
	if at := slices.IndexFunc(line, stderrToNowhere.MatchString); at > 0 && isShell(line[0]) {
		return at, "stderr is thrown away here, and the server's reason for failing with it"
	}
	return 0, ""
}

func unixPathOnWindows(r *entryReader, line []string) (int, string) {
	if r.env.windows() && strings.HasPrefix(line[0], "/") && !strings.HasPrefix(line[0], "//") {
		return 0, "this is a Linux path, and the client runs on Windows; for a program in WSL, start it through wsl.exe"
	}
	return 0, ""
}

var windowsCommand = regexp.MustCompile(`(?i)^(?:cmd(?:\.exe)?$|[a-z]:[\\/])`)

func windowsCommandElsewhere(r *entryReader, line []string) (int, string) {
	if !r.env.windows() && windowsCommand.MatchString(line[0]) {
		return 0, "this command is written for Windows, and the client does not run there"
	}
	return 0, ""
}

var interpreter = regexp.MustCompile(`^(?:node|npx|deno|bun|python[\d.]*|ruby|php|bash|sh)$`)

func bareInterpreter(_ *entryReader, line []string) (int, string) {
	if len(line) == 1 && interpreter.MatchString(cmdname.Of(line[0])) {
		return 0, cmdname.Of(line[0]) + ` is given nothing to run; name the server in "args"`
	}
	return 0, ""
}

func publishedPort(_ *entryReader, line []string) (int, string) {
	if run, ok := dockerrun.Parse(line[0], line[1:]); ok {
		if at, found := run.Flag("publish"); found {
			return at + 1, "a stdio server needs no published port, and a second container cannot get the same one"
		}
	}
	return 0, ""
}

func withheldFromContainer(r *entryReader, line []string) (int, string) {
	run, ok := dockerrun.Parse(line[0], line[1:])
	if _, fromFile := run.Flag("env-file"); !ok || fromFile {
		return 0, ""
	}
	for _, name := range slices.Sorted(maps.Keys(r.entry.Env)) {
		if secretName.MatchString(name) && !strings.HasPrefix(name, "DOCKER_") && !strings.Contains(strings.Join(r.entry.Args, " "), name) {
			return 0, name + ` reaches docker and not the container; add "-e", "` + name + `" before the image`
		}
	}
	return 0, ""
}
