// Package dockerrun reads a 'docker run' command line, and tells whether its
// flags suit a server that speaks on stdin and stdout.
package dockerrun

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
)

// Run is a parsed 'docker run' command line.
type Run struct {
	args []string
	// verb is the index of "run", and image that of the first word after the flags.
	verb, image int
	flags       []flag
}

type flag struct {
	// name is the long one, for the flags that matter here.
	name string
	// arg is the index of the word that holds the flag; letter is its offset there, for a short one.
	arg, letter int
	// words is 2 if the value is the next word.
	words int
	on    bool
}

// switches take no value. Every other flag does.
var (
	switches      = strings.Fields("detach interactive tty rm init privileged publish-all quiet read-only no-healthcheck oom-kill-disable sig-proxy disable-content-trust use-api-socket help replace rmi env-host http-proxy no-hosts tls-verify debug tls tlsverify")
	shortSwitches = map[byte]string{'d': "detach", 'i': "interactive", 't': "tty", 'P': "publish-all", 'q': "quiet", 'D': "debug"}
)

var flagWord = regexp.MustCompile(`^--?[A-Za-z]`)

// Parse reports whether a command line runs a container with docker or podman.
func Parse(command string, args []string) (Run, bool) {
	if !cmdname.RunsContainers(command) {
		return Run{}, false
	}
	_, verb := readFlags(args, 0)
	if verb < len(args) && args[verb] == "container" {
		verb++
	}
	if verb >= len(args) || args[verb] != "run" {
		return Run{}, false
	}
	run := Run{args: args, verb: verb}
	run.flags, run.image = readFlags(args, verb+1)
	return run, true
}

func readFlags(args []string, i int) (flags []flag, end int) {
	for i < len(args) && len(args[i]) > 1 && args[i][0] == '-' && args[i] != "--" {
		names, value, joined := strings.Cut(args[i], "=")
		found := flag{arg: i, words: 1, on: value != "false" && value != "0"}
		if long, ok := strings.CutPrefix(names, "--"); ok {
			if found.name = long; !joined && !slices.Contains(switches, long) {
				found.words = 2
			}
			// A switch that is newer than the list must not swallow the flag behind it.
			if found.words == 2 && i+1 < len(args) && flagWord.MatchString(args[i+1]) {
				found.words = 1
			}
			flags = append(flags, found)
		} else {
			for found.letter = 1; found.letter < len(names); found.letter++ {
				if found.name = shortSwitches[names[found.letter]]; found.name == "" {
					if !joined && found.letter == len(names)-1 {
						found.words = 2
					}
					if names[found.letter] == 'p' {
						found.name = "publish"
						flags = append(flags, found)
					}
					break
				}
				letter := found
				letter.on = found.on || found.letter < len(names)-1
				flags = append(flags, letter)
			}
		}
		i += found.words
	}
	return flags, min(i, len(args))
}

func (r Run) find(name string) (flag, bool) {
	for _, f := range slices.Backward(r.flags) {
		if f.name == name {
			return f, f.on
		}
	}
	return flag{}, false
}

// Fault is a flag that keeps a stdio session from working.
type Fault struct {
	// Arg is the index of the argument at fault.
	Arg  int
	Text string
}

// Faults lists what is certain to fail.
func (r Run) Faults() (faults []Fault) {
	if r.verbTwice() {
		return []Fault{{r.image, `"run" stands twice, so docker takes the second for the image`}}
	}
	if f, on := r.find("detach"); on {
		faults = append(faults, Fault{f.arg, "docker run has -d, which leaves the container in the background with nobody on its stdin"})
	}
	if f, on := r.find("tty"); on {
		faults = append(faults, Fault{f.arg, "docker run has -t, which needs a terminal; a stdio server takes -i alone"})
	}
	if _, on := r.find("interactive"); !on {
		faults = append(faults, Fault{r.verb, "docker run lacks -i before the image, so the server's stdin is closed at once"})
	}
	return faults
}

func (r Run) verbTwice() bool { return r.image < len(r.args)-1 && r.args[r.image] == "run" }

// Flag finds a flag by its long name, and returns the index of its argument.
func (r Run) Flag(name string) (arg int, found bool) {
	f, _ := r.find(name)
	return f.arg, f.name == name
}

// Repaired returns the arguments without Faults. With unnamed it also drops
// --name, and adds --rm so that containers with made-up names do not pile up.
func (r Run) Repaired(unnamed bool) []string {
	if r.verbTwice() {
		once, _ := Parse("docker", slices.Delete(slices.Clone(r.args), r.image, r.image+1))
		return once.Repaired(unnamed)
	}
	args := slices.Clone(r.args)
	for _, f := range slices.Backward(r.flags) {
		unwanted := f.on && (f.name == "detach" || f.name == "tty") || !f.on && f.name == "interactive" || unnamed && f.name == "name"
		switch word := args[f.arg]; {
		case !unwanted:
		case f.letter == 0 || len(word) == 2 || word[2] == '=':
			args = slices.Delete(args, f.arg, min(f.arg+f.words, len(args)))
		case strings.HasPrefix(word[f.letter+1:], "="):
			args[f.arg] = word[:f.letter]
		default:
			args[f.arg] = word[:f.letter] + word[f.letter+1:]
		}
	}
	_, removed := r.find("rm")
	_, named := r.Flag("name")
	_, restarts := r.Flag("restart") // docker refuses it beside --rm
	if unnamed && named && !removed && !restarts {
		args = slices.Insert(args, r.verb+1, "--rm")
	}
	if _, on := r.find("interactive"); !on {
		args = slices.Insert(args, r.verb+1, "-i")
	}
	return args
}
