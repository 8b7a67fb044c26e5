package doctor

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/schema"
)

// Advice writes next steps as commands that can be pasted.
type Advice struct {
	// Program is how the user has started mcpx, and Data their --data flag.
	Program, Data string
	Scope         Scope
	Survey        Survey
}

type step struct{ label, command string }

// steps offers the fixer that has a plan, if one has, and the first thing to do by hand.
func (a Advice) steps(server Server) (steps []step) {
	switch server.Code {
	case schema.QuarantinePendingApproval:
		if !slices.ContainsFunc(a.Survey.Entries, func(e clientconfig.Entry) bool {
			return e.Name == server.Server && e.Proxy == server.Proxy && e.NeedsApproval
		}) {
			return []step{{"If you trust it, approve it in " + clientconfig.Title(server.Client), ""}}
		}
		return []step{{"If you trust it, approve it in its client, or here", a.about(server, "approve", a.configFlag()...)}}
	case schema.QuarantineToolChanged:
		return []step{{"If you trust the change, approve it", a.about(server, "approve", a.configFlag()...)}}
	}
	if i := slices.IndexFunc(server.FixSteps, func(f schema.FixStep) bool { return f.FixerKey != "" && f.FixerKey == server.Fixer }); i >= 0 {
		steps = append(steps, step{server.FixSteps[i].Label, a.about(server, "fix")})
	}
	for _, fix := range server.FixSteps {
		flags, again := strings.CutPrefix(fix.Command, "mcpx doctor")
		switch {
		case fix.Type == schema.FixStepButton, again && flags == "":
		case again:
			return append(steps, step{fix.Label, a.about(server, "doctor", append(strings.Fields(flags), a.configFlag()...)...)})
		case fix.Command == "" || len(steps) == 0:
			return append(steps, step{fix.Label, fix.Command})
		}
	}
	switch {
	case len(steps) > 0:
		return steps
	case server.Code.Domain() == "CONFIG":
		return []step{{"Correct the file at that place, and check again", a.Doctor()}}
	}
	return []step{{"Read more", a.command("explain", string(server.Code))}}
}

func (a Advice) nextSteps(server Server) (lines []string) {
	lead := "Next: "
	for _, step := range a.steps(server) {
		if step.command == "" {
			lines = append(lines, lead+step.label)
		} else {
			lines = append(lines, lead+step.label+":", pasteable+step.command)
		}
		lead = "Or: "
	}
	return lines
}

// about is a command on one server, with its proxy if the name alone could mean another.
func (a Advice) about(server Server, verb string, flags ...string) string {
	twin := func(e clientconfig.Entry) bool { return e.Name == server.Server && e.Proxy != server.Proxy }
	if slices.ContainsFunc(a.Survey.Entries, twin) || server.Server == clientconfig.FileServer && len(a.Survey.Files) > 1 {
		flags = append(flags, "--proxy", server.Proxy)
	}
	if strings.HasPrefix(server.Server, "-") {
		return a.command(verb, append(flags, "--", server.Server)...)
	}
	return a.command(verb, append([]string{server.Server}, flags...)...)
}

func (a Advice) configFlag() (flags []string) {
	if a.Scope.Config != "" {
		flags = append(flags, "--config", a.Scope.Config)
	}
	if a.Scope.Client != "" {
		flags = append(flags, "--client", a.Scope.Client)
	}
	return flags
}

// Doctor is the command of this run, with more flags.
func (a Advice) Doctor(flags ...string) string {
	return a.command("doctor", slices.Concat(flags, a.configFlag(), a.Scope.Names)...)
}

// Approve is the command that approves p.
func (a Advice) Approve(p Pending) string {
	return a.about(Server{Server: p.Server, Proxy: p.Proxy}, "approve", a.configFlag()...)
}

func (a Advice) command(verb string, args ...string) string {
	if a.Data != "" {
		args = append([]string{"--data", a.Data}, args...)
	}
	line := a.Program + " " + verb
	for _, arg := range args {
		line += " " + shellWord(arg)
	}
	return line
}

var plainWord = regexp.MustCompile(`^[\w@+=:,./-]+$`)

func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case runtime.GOOS == "windows": // as PowerShell quotes
		return "'" + strings.ReplaceAll(word, "'", "''") + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
